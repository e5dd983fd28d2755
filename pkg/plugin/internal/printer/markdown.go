package printer

import (
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Markdown is the Format of a comment on a pull request.
const Markdown = "markdown"

const (
	// MaxComment is what GitHub takes. It counts characters, so bytes are on the safe side.
	MaxComment = 65536
	// reserve is left for the line that says what was cut, and for whoever adds a line of their own.
	reserve = 1000
	// maxInline keeps one long name or line from taking the room of all else.
	maxInline, maxLine = 300, 2000
)

// Comment is Markdown within MaxComment, which what comes first gets the most of.
// Text from a config or a cluster goes only into code, where GitHub and GitLab make nothing of it: no link, image, mention or command.
type Comment struct {
	text strings.Builder
	safe func(string) string
	// omitted counts the parts that had no room.
	omitted int
}

// PrintComment prints what a view writes.
func (p *Printer) PrintComment(view func(*Comment)) error {
	c := &Comment{safe: p.Safe}
	view(c)
	if c.omitted > 0 {
		fmt.Fprintf(&c.text, "\n**%s did not fit into this comment.** The same command without `-o markdown` prints everything.\n",
			mco.Count(c.omitted, "more part"))
	}
	p.StopProgress()
	_, err := io.WriteString(p.Out, c.text.String())
	return err
}

// Room is how much may still be added.
func (c *Comment) Room() int { return MaxComment - reserve - c.text.Len() }

// Add takes one part, of our own words and of Code.
func (c *Comment) Add(markdown string) {
	if len(markdown) > c.Room() {
		c.omitted++
		return
	}
	c.text.WriteString(markdown)
}

var backticks = regexp.MustCompile("`+")

// fence is longer than any run of backticks in the text.
func fence(text string, length int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}

func shortened(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

func (c *Comment) inline(text string) string {
	return shortened(lineBreaks.Replace(c.safe(text)), maxInline)
}

// Code makes a text safe within a line or a cell of a table.
func (c *Comment) Code(text string) string {
	// A bar ends a cell even within code, and parsers disagree on one that is escaped.
	text = strings.ReplaceAll(c.inline(text), "|", "¦")
	if strings.Contains(text, "`") || text == "" {
		text = " " + text + " "
	}
	return fence(text, 1) + text + fence(text, 1)
}

// Lines adds messages as one block, of at most some size.
func (c *Comment) Lines(messages []string, most int) {
	var text strings.Builder
	for _, message := range messages {
		text.WriteString(lineBreaks.Replace(c.safe(message)) + "\n")
	}
	c.Add("\n" + block("text", text.String(), min(most, c.Room())))
}

// FoldedDiff adds a diff, which comes masked, under a summary. It takes at most some size.
func (c *Comment) FoldedDiff(summary, diff string, most int) {
	start, end := "\n<details><summary><code>"+html.EscapeString(c.inline(summary))+"</code></summary>\n\n", "\n</details>\n"
	c.Add(start + block("diff", printable(diff), min(most, c.Room())-len(start)-len(end)) + end)
}

// block cuts lines from the end until it fits, and says so.
func block(language, text string, most int) string {
	const overhead = 80
	var kept strings.Builder
	left, longestFence := strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "```"
	for line := range strings.Lines(text) {
		line = shortened(strings.TrimSuffix(line, "\n"), maxLine) + "\n"
		needed := fence(line, len(longestFence))
		if kept.Len()+len(line)+2*len(needed)+overhead > most {
			fmt.Fprintf(&kept, "... %s cut\n", mco.Count(left, "more line"))
			break
		}
		kept.WriteString(line)
		left, longestFence = left-1, needed
	}
	return longestFence + language + "\n" + kept.String() + longestFence + "\n"
}
