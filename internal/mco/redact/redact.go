// Package redact masks secrets in messages, and in the files of a config.
//
// A secret is known by where it stands: in a private file, or after a key that names it. Scanners such as
// gitleaks go by a value's length and entropy, to raise few alarms, and so pass the passwords that people choose.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// What stands in for a secret, and for one that differs from the old side's.
const (
	Mask        = "xxxxx"
	MaskChanged = Mask + "-changed"
)

// Text masks the secrets in a message or a command. Masking twice changes nothing more.
func Text(text string) string {
	return replace(text, slices.Concat(shapesIn(text), assignmentsIn(text, inMessage)), plainMask)
}

// Holds reports whether Text would mask anything.
func Holds(text string) bool { return Text(text) != text }

// span is where a secret stands in a text.
type span struct{ start, end int }

func plainMask(string) string { return Mask }

// harmless matches what is left of a secret, and the marks that a diff puts around that.
var harmless = regexp.MustCompile(`^([-+]?\s*(` + Mask + `(-changed)?\W*)?|@@ [-+\d, ]+ @@)$`)

// replace keeps every line in its place, so that a diff can show which of them changed.
func replace(text string, secrets []span, mask func(secret string) string) string {
	if len(secrets) == 0 {
		return text
	}
	var masked strings.Builder
	kept := 0
	for _, at := range merged(secrets) {
		masked.WriteString(text[kept:at.start])
		for line := range strings.Lines(text[at.start:at.end]) {
			if secret := strings.TrimSpace(line); !harmless.MatchString(secret) {
				line = strings.Replace(line, secret, mask(secret), 1)
			}
			masked.WriteString(line)
		}
		kept = at.end
	}
	return masked.String() + text[kept:]
}

// merged sorts spans, and joins those that overlap.
func merged(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := spans[:1]
	for _, next := range spans[1:] {
		if last := &joined[len(joined)-1]; next.start <= last.end {
			last.end = max(last.end, next.end)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}
