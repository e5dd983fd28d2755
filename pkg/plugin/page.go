package plugin

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"

	"github.com/oc-mco/oc-mco/pkg/ops"
)

// page is a report being laid out. Off a terminal it has no colour and no
// width, so that each fact stays on one line for grep.
type page struct {
	strings.Builder
	safe          func(string) string
	width, height int
	colour        bool
}

// takesEscapes is false of the classic Windows console, which prints them as text.
func takesEscapes(out io.Writer) bool {
	return terminalOf(out) != nil && os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

func (a *app) newPage() *page { return a.pageFor(a.streams.Out) }

func (a *app) pageFor(out io.Writer) *page {
	p := &page{safe: a.safe, colour: takesEscapes(out) && os.Getenv("NO_COLOR") == ""}
	if terminal := terminalOf(out); terminal != nil {
		p.width, p.height, _ = term.GetSize(int(terminal.Fd()))
	}
	return p
}

func (a *app) print(p *page) error {
	a.progress.stop()
	_, err := io.WriteString(a.streams.Out, p.String())
	return err
}

// plain is the absence of a style.
const plain = color.Reset

func (p *page) paint(style color.Attribute, text string) string {
	if !p.colour || style == plain || text == "" {
		return text
	}
	paint := color.New(style)
	paint.EnableColor()
	return paint.Sprint(text)
}

// oneLine keeps a name or a reason from posing as further lines of the report.
func (p *page) oneLine(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(p.safe(text))
}

func (p *page) blank() {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
}

// line is never wrapped, which suits a command.
func (p *page) line(style color.Attribute, format string, args ...any) {
	p.WriteString(p.paint(style, p.oneLine(fmt.Sprintf(format, args...))) + "\n")
}

// paragraph wraps text, with later lines indented past the lead.
func (p *page) paragraph(style color.Attribute, lead, text string) {
	p.WriteString(p.paint(style, lead) + p.excerpt(p.oneLine(text), len(lead), 0))
}

// excerpt wraps text that starts at a column. Past mostLines, unless that is 0,
// it cuts from the middle, since an error tends to end with its cause.
func (p *page) excerpt(text string, indent, mostLines int) string {
	const cut = "... "
	lines := p.wrap(text, indent)
	if mostLines > 0 && len(lines) > mostLines {
		lines = p.wrap(text, indent+len(cut))
		kept := mostLines / 2
		lines = slices.Delete(lines, kept, len(lines)-mostLines+kept)
		lines[kept] = cut + lines[kept]
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", indent)) + "\n"
}

func (p *page) wrap(text string, indent int) []string {
	if p.width == 0 {
		return []string{text}
	}
	room := max(p.width-indent, 20)
	var lines []string
	for line := range strings.SplitSeq(wordwrap.WrapString(text, uint(room)), "\n") {
		// An image's name can be longer than a line.
		runes := []rune(line)
		for ; len(runes) > room; runes = runes[room:] {
			lines = append(lines, string(runes[:room]))
		}
		lines = append(lines, string(runes))
	}
	return lines
}

// unread says what a report had to do without.
func (p *page) unread(gaps []ops.Gap) {
	if len(gaps) > 0 {
		p.blank()
	}
	var things []string
	for i, gap := range gaps {
		if things = append(things, gap.What); i+1 == len(gaps) || gaps[i+1].Why != gap.Why {
			p.paragraph(color.FgYellow, "Not read: ", strings.Join(things, ", ")+" ("+gap.Why+")")
			things = nil
		}
	}
}

func columns(text string) int { return utf8.RuneCountInString(text) }

// warn goes to stderr, for a command whose stdout may be a file's contents or a patch.
func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.streams.ErrOut, "warning:", a.safe(warning))
	}
}
