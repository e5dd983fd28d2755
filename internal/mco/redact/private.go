package redact

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	jsonToken = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"(\s*:)?|\d[\d.eE+-]*`)
	// outline is the part of a line that says what is set: a heading, the mark of a comment, or a key with a value.
	outline = regexp.MustCompile(`^\s*(\[[a-z0-9]?[A-Za-z0-9]?[A-Za-z ._-]{1,40}\]\s*$|#+ |#!/[a-z/]+( (ba)?sh)?\s*$|` +
		`-----(BEGIN|END) [A-Z0-9 ]+-----\s*$|(- |export )?[A-Za-z_][A-Za-z_.-]{0,40}\d?(\s*=[ \t]*|:\s+))`)
	// switchedTo is the rest of a line that holds no secret.
	switchedTo  = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|\d{1,2})\s*$`)
	publicBlock = regexp.MustCompile(`(?m)^-----BEGIN (?:[A-Z ]*CERTIFICATE|[A-Z ]*PUBLIC KEY[A-Z ]*)-----\r?\n[A-Za-z0-9+/=\r\n]*-----END [A-Z ]+-----`)
	word        = regexp.MustCompile(`[A-Za-z0-9+=]{16,}`)
)

// valuesIn finds all that may be secret in a private file. That leaves its keys, its headings and its certificates.
func valuesIn(contents string) (secrets []span) {
	trimmed := strings.TrimSpace(contents)
	switch {
	case strings.HasPrefix(trimmed, "{") && json.Valid([]byte(trimmed)):
		for _, match := range jsonToken.FindAllStringSubmatchIndex(contents, -1) {
			if isNumber, isKey := match[2] < 0, match[4] >= 0; isNumber {
				secrets = append(secrets, span{match[0], match[1]})
			} else if !isKey {
				secrets = append(secrets, span{match[2], match[3]})
			}
		}
		return secrets
	case !strings.Contains(trimmed, "\n"):
		// A password may look like a key and its value.
		return []span{{0, len(contents)}}
	}
	return outsideCertificates(contents, valuesOfLines)
}

func valuesOfLines(text string) (secrets []span) {
	start := 0
	for line := range strings.Lines(text) {
		kept := outline.FindString(line)
		// What ends in = may be base64.
		if value := strings.TrimSpace(line[len(kept):]); strings.HasSuffix(kept, "=") && strings.Trim(value, "=") == "" {
			kept = ""
		}
		if kept == "" || !switchedTo.MatchString(line[len(kept):]) {
			secrets = append(secrets, span{start + len(kept), start + len(line)})
		}
		start += len(line)
	}
	return secrets
}

func randomWordsIn(text string) (secrets []span) {
	for _, match := range word.FindAllStringIndex(text, -1) {
		for part := range strings.SplitSeq(text[match[0]:match[1]], "=") {
			if looksRandom(part) && !strings.HasSuffix(text[:match[0]], "sha256:") {
				secrets = append(secrets, span{match[0], match[1]})
			}
		}
	}
	return secrets
}

// outsideCertificates searches all of a text but its certificates and public keys.
func outsideCertificates(text string, search func(string) []span) (secrets []span) {
	start := 0
	for _, block := range append(publicBlock.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		for _, found := range search(text[start:block[0]]) {
			secrets = append(secrets, span{start + found.start, start + found.end})
		}
		start = block[1]
	}
	return secrets
}
