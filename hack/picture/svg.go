package main

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"
)

// In pixels.
const (
	cellWidth, lineHeight = 8, 18
	margin                = 16
)

var (
	// styledText is a colour sequence, if any, and the text up to the next.
	styledText = regexp.MustCompile(`(?:\x1b\[([0-9;]*)m)?([^\x1b]*)`)
	styles     = map[string]string{
		"1": ` font-weight="bold"`, "2": ` fill="#8b949e"`,
		"31": ` fill="#ff7b72"`, "32": ` fill="#7ee787"`, "33": ` fill="#e3b341"`, "36": ` fill="#79c0ff"`,
	}
)

// draw puts each run of text at its column, whatever the width of the reader's font.
func draw(screen string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(screen, "\r", "")), "\n")
	var body strings.Builder
	widest := 0
	for row, line := range lines {
		column := 0
		for _, run := range styledText.FindAllStringSubmatch(line, -1) {
			length := utf8.RuneCountInString(run[2])
			if strings.TrimSpace(run[2]) != "" {
				fmt.Fprintf(&body, `<text x="%d" y="%d" textLength="%d" xml:space="preserve"%s>%s</text>`+"\n",
					margin+column*cellWidth, margin+(row+1)*lineHeight-4, length*cellWidth, styles[run[1]], html.EscapeString(run[2]))
			}
			column += length
		}
		widest = max(widest, column)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="monospace" font-size="13.3" fill="#e6edf3">
<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>
%s</svg>
`, 2*margin+widest*cellWidth, 2*margin+len(lines)*lineHeight, &body)
}
