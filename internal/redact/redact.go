// Package redact hides private keys, proxy passwords, password hashes and
// registry credentials in text, and in JSON that holds such text.
package redact

import (
	"regexp"
	"strings"
)

// What stands in for a secret, and for one that differs from the old side's.
const (
	Mask        = "xxxxx"
	MaskChanged = Mask + "-changed"
)

const (
	blank   = `(?:\s|\\+[nrt])`
	keyPart = `(?:Proc-Type: 4,ENCRYPTED|(?:Version|Comment): [^\n\\"]*|DEK-Info: [A-Z0-9,-]+|[A-Za-z0-9+/=]|\\+/)`
)

// patterns hold the secret in their one group.
var patterns = []*regexp.Regexp{
	regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----` + blank + `*(` + keyPart + `(?:` + blank + `*` + keyPart + `)*)`),
	regexp.MustCompile(`://[^/:@\s"]*:([^/\s"]+)@`),
	regexp.MustCompile(`\$(?:1|2[aby]|5|6|7|g?y)\$([./A-Za-z0-9$=]{8,})`),
	regexp.MustCompile(`"(?:auth|password|identitytoken|registrytoken|passwordHash|client-key-data)\\*"\s*:\s*\\*"((?:[^"\\\n]|\\+[/u])+)`),
	regexp.MustCompile(`client-key-data: +([A-Za-z0-9+/=]+)`),
	regexp.MustCompile(`(?i)\b[a-z]*_?proxy ?= ?\\*["']?(?:[a-z0-9]+://)?[^/:@\s"]*:([^/\s"][^\s"]*)@`),
	regexp.MustCompile(`(?:proxy_password|psk) ?= ?([^\s"\\]+)`),
	regexp.MustCompile(`grub\.pbkdf2\.([A-Za-z0-9.]+)`),
	regexp.MustCompile(` token: +([A-Za-z0-9._~+/=-]{12,})`),
}

// Text masks every secret. Masking twice changes nothing more.
func Text(text string) string { return replace(text, func(string) string { return Mask }) }

// Holds reports whether Text would mask anything.
func Holds(text string) bool { return Text(text) != text }

// Pair masks the two sides of a diff, so that a changed secret still shows as a change.
func Pair(old, next string) (maskedOld, maskedNext string) {
	known := map[string]bool{}
	maskedOld = replace(old, func(secret string) string {
		known[secret] = true
		return Mask
	})
	return maskedOld, replace(next, func(secret string) string {
		if known[secret] || len(known) == 0 {
			return Mask
		}
		return MaskChanged
	})
}

func replace(text string, mask func(secret string) string) string {
	for _, pattern := range patterns {
		var masked strings.Builder
		kept := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if secret := text[match[2]:match[3]]; secret != Mask && secret != MaskChanged {
				masked.WriteString(text[kept:match[2]] + mask(secret))
				kept = match[3]
			}
		}
		if kept > 0 {
			text = masked.String() + text[kept:]
		}
	}
	return text
}
