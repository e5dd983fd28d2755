package plugin

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/oc-mco/oc-mco/internal/redact"
)

func (a *app) masked(text string) string {
	if a.showSecrets {
		return text
	}
	return redact.Text(text)
}

// safe prepares text that may come from a node or an object for a terminal.
func (a *app) safe(text string) string {
	return printable(a.masked(text))
}

// advice is safe for a text that may name our commands, which the workflows spell with oc.
func (a *app) advice(text string) string {
	return strings.NewReplacer("`oc mco ", "`"+a.prefix+" ", "| oc mco ", "| "+a.prefix+" ").Replace(a.safe(text))
}

// printable is safe without the masking, for text that is masked already.
func printable(text string) string { return escapeControls(strings.ToValidUTF8(text, "\ufffd")) }

// escapeControls spells them as JSON does, so it suits JSON documents too.
func escapeControls(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
