package plugin

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

func (a *app) masked(text string) string {
	if a.showSecrets {
		return text
	}
	return redact.Text(text)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// maskedJSON masks each string as the text that it stands for. So the document stays whole, and a field may be called "secret".
func (a *app) maskedJSON(document []byte) []byte {
	return jsonString.ReplaceAllFunc(document, func(literal []byte) []byte {
		var text string
		// Both come from the encoder, and so cannot fail.
		_ = json.Unmarshal(literal, &text)
		masked, _ := json.Marshal(a.masked(text))
		return masked
	})
}

// safe prepares text that may come from a node or an object for a terminal.
func (a *app) safe(text string) string {
	return printable(a.masked(text))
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
