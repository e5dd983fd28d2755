package printer

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Style is a colour or a weight.
type Style = color.Attribute

// The values of Style.
const (
	Plain  = color.Reset
	Bold   = color.Bold
	Faint  = color.Faint
	Red    = color.FgRed
	Yellow = color.FgYellow
	Green  = color.FgGreen
)

// Page is a text that a view lays out. Off a terminal it has no colour and no
// width, so that each fact stays on one line for grep.
type Page struct {
	// Advice spells the commands that the text suggests.
	Advice        advice.Client
	Width, Height int
	// Wide asks for a table's further columns, and Whole for each of its rows.
	Wide, Whole bool

	text strings.Builder
	// rows holds those of the tables, with noHeaders.
	rows      strings.Builder
	noHeaders bool
	notices   []string
	out       io.Writer
	safe      func(string) string
	colour    bool
}

// NewPage starts a text for a stream.
func (p *Printer) NewPage(out io.Writer) *Page {
	page := &Page{Advice: p.Advice(), out: out, safe: p.Safe, colour: TakesEscapes(out) && os.Getenv("NO_COLOR") == ""}
	page.Wide, page.Whole, page.noHeaders = p.Wide, p.Wide || p.NoHeaders, p.NoHeaders
	if terminal := Terminal(out); terminal != nil {
		page.Width, page.Height, _ = term.GetSize(int(terminal.Fd()))
	}
	return page
}

func (p *Page) String() string { return p.text.String() }

// Notice goes to stderr, since stdout may be a file's contents or a patch.
func (p *Page) Notice(text string) { p.notices = append(p.notices, text) }

// Warn adds a Notice for each warning.
func (p *Page) Warn(warnings ...string) {
	for _, warning := range warnings {
		p.Notice("warning: " + warning)
	}
}

// Blank separates what follows from what came before, if anything did.
func (p *Page) Blank() {
	if p.text.Len() > 0 {
		p.text.WriteString("\n")
	}
}

// Linef adds one line. It is never wrapped, so it may hold a command.
func (p *Page) Linef(format string, args ...any) { p.Styledf(Plain, format, args...) }

// Styledf is Linef with a style.
func (p *Page) Styledf(style Style, format string, args ...any) {
	p.text.WriteString(p.paint(style, p.oneLine(fmt.Sprintf(format, args...))) + "\n")
}

// Linesf is Linef for a message that may have several lines.
func (p *Page) Linesf(format string, args ...any) {
	p.text.WriteString(p.safe(fmt.Sprintf(format, args...)) + "\n")
}

// Paragraph wraps text, with later lines indented past the lead. Only the lead takes the style.
func (p *Page) Paragraph(style Style, lead, text string) { p.Excerpt(style, lead, text, 0) }

// Excerpt is a Paragraph of at most maxLines.
func (p *Page) Excerpt(style Style, lead, text string, maxLines int) {
	lead = p.oneLine(lead)
	p.text.WriteString(p.paint(style, lead) + p.fold(p.oneLine(text), len(lead), maxLines))
}

// File adds contents that need no masking. Off a terminal they are byte-exact, so that they can be saved.
func (p *Page) File(contents string) {
	if Terminal(p.out) != nil && contents != "" {
		contents = strings.TrimSuffix(printable(contents), "\n") + "\n"
	}
	p.text.WriteString(contents)
}

// Unmasked adds lines that masking would damage.
func (p *Page) Unmasked(text string) { p.text.WriteString(printable(text) + "\n") }

// Unread says what a report had to do without.
func (p *Page) Unread(gaps []ops.Gap) {
	if len(gaps) > 0 {
		p.Blank()
	}
	var things []string
	for i, gap := range gaps {
		things = append(things, gap.What)
		if i+1 == len(gaps) || gaps[i+1].Why != gap.Why {
			p.Paragraph(Yellow, "Not read: ", strings.Join(things, ", ")+" ("+gap.Why+")")
			things = nil
		}
	}
}

// WithDetails puts the details of a name behind it, if it has any.
func WithDetails(name string, details []string, separator string) string {
	if len(details) == 0 {
		return name
	}
	return name + " (" + strings.Join(details, separator) + ")"
}

func (p *Page) paint(style Style, text string) string {
	if !p.colour || style == Plain || text == "" {
		return text
	}
	paint := color.New(style)
	paint.EnableColor()
	return paint.Sprint(text)
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", " ")

// oneLine keeps a name or a reason from posing as further lines of the report.
func (p *Page) oneLine(text string) string { return lineBreaks.Replace(p.safe(text)) }

// fold wraps text that starts at a column. Past maxLines, unless that is 0,
// it cuts from the middle, since an error tends to end with its cause.
func (p *Page) fold(text string, indent, maxLines int) string {
	const cut = "... "
	lines := p.wrap(text, indent)
	if maxLines > 0 && len(lines) > maxLines {
		lines = p.wrap(text, indent+len(cut))
		kept := maxLines / 2
		lines = slices.Delete(lines, kept, len(lines)-maxLines+kept)
		lines[kept] = cut + lines[kept]
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", indent)) + "\n"
}

func (p *Page) wrap(text string, indent int) []string {
	if p.Width == 0 {
		return []string{text}
	}
	room := max(p.Width-indent, 20)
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

// roomForProse is the narrowest column in which prose is wrapped.
const roomForProse = 60

// Table lines up all columns but the last. That one is prose, and moves below
// its row if the terminal is too narrow for it.
type Table struct {
	Header []string
	// Styled is the column that takes each row's style.
	Styled int
	// MaxLines, unless 0, cuts prose that would take more lines.
	MaxLines int

	rows []row
}

type row struct {
	style Style
	cells []string
}

// Add appends a row, with a cell for each column.
func (t *Table) Add(style Style, cells ...string) { t.rows = append(t.rows, row{style, cells}) }

// Empty reports whether there is no row.
func (t *Table) Empty() bool { return len(t.rows) == 0 }

// Table adds a table, unless it is empty.
func (p *Page) Table(t Table) {
	switch {
	case t.Empty():
	case p.noHeaders:
		p.plainTable(t, &p.rows)
	case p.Wide:
		p.plainTable(t, &p.text)
	default:
		p.fittedTable(t)
	}
}

func (p *Page) fittedTable(t Table) {
	last := len(t.Header) - 1
	widths := make([]int, last)
	header := row{Plain, slices.Clone(t.Header)}
	if !slices.ContainsFunc(t.rows, func(r row) bool { return r.cells[last] != "" }) {
		header.cells[last] = ""
	}
	rows := append([]row{header}, t.rows...)
	for _, r := range rows {
		for i := range r.cells {
			r.cells[i] = p.oneLine(r.cells[i])
		}
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(r.cells[i]))
		}
	}
	for n, r := range rows {
		var line string
		used := 0
		for i, width := range widths {
			cell := r.cells[i]
			if i == t.Styled {
				cell = p.paint(r.style, cell)
			}
			line += cell + strings.Repeat(" ", width-utf8.RuneCountInString(r.cells[i])+2)
			used += width + 2
		}
		switch prose := r.cells[last]; {
		case p.Width == 0 || used+utf8.RuneCountInString(prose) <= p.Width || prose == "":
			line = strings.TrimRight(line+prose, " ") + "\n"
		case p.Width-used >= roomForProse:
			line += p.fold(prose, used, t.MaxLines)
		case n == 0:
			line = strings.TrimRight(line, " ") + "\n"
		default:
			line = strings.TrimRight(line, " ") + "\n    " + p.fold(prose, 4, t.MaxLines)
		}
		p.text.WriteString(line)
	}
}
