package plugin

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// secretPatterns find private keys, proxy passwords, password hashes and
// registry credentials. Group 1 of each is kept.
var secretPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\+n)*`),
	regexp.MustCompile(`([a-z]+://[^/:@\s"]*:)[^/\s"]+@`),
	regexp.MustCompile(`(\$(?:1|2[aby]|5|6|y)\$)[./A-Za-z0-9$=]{8,}`),
	regexp.MustCompile(`(\\*"auth\\*": *\\*")[A-Za-z0-9+/=]+`),
}

func holdsSecrets(text string) bool { return maskSecrets(text) != text }

func maskSecrets(text string) string {
	for _, pattern := range secretPatterns {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			masked := pattern.FindStringSubmatch(match)[1] + "xxxxx"
			if strings.HasSuffix(match, "@") {
				masked += "@"
			}
			return masked
		})
	}
	return text
}

func (a *app) masked(text string) string {
	if a.showSecrets {
		return text
	}
	return maskSecrets(text)
}

// safe prepares text that may come from a node or an object for a terminal.
func (a *app) safe(text string) string {
	return escapeControls(a.masked(strings.ToValidUTF8(text, "\ufffd")))
}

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
