package redact

import (
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// File is where some contents stand on a node. With a mode of 0 they are private.
type File struct {
	Path string
	Mode fs.FileMode
}

// Readable is for contents that every user of a node may read, such as a unit or the kernel arguments.
var Readable = File{Mode: 0o644}

// Mask keeps every line in its place. Masking twice changes nothing more.
func (f File) Mask(contents string) string {
	return replace(contents, f.secretsIn(contents), plainMask)
}

// Holds reports whether Mask would hide anything. It suits binary contents too.
func (f File) Holds(contents string) bool {
	// Without its zeros, UTF-16 reads as text.
	text := strings.ReplaceAll(contents, "\x00", "")
	return f.Mask(text) != text
}

// MaskPair masks the two sides of a diff, and marks each secret that the old side lacks.
func (f File) MaskPair(old, next string) (maskedOld, maskedNext string) {
	known := map[string]bool{}
	maskedOld = replace(old, f.secretsIn(old), func(secret string) string {
		known[secret] = true
		return Mask
	})
	return maskedOld, replace(next, f.secretsIn(next), func(secret string) string {
		if known[secret] || len(known) == 0 {
			return Mask
		}
		return MaskChanged
	})
}

func (f File) secretsIn(contents string) []span {
	named := slices.Concat(shapesIn(contents), assignmentsIn(contents, inFile))
	isScript := f.Mode&0o100 != 0 && strings.HasPrefix(contents, "#!")
	switch clean := path.Clean(f.Path); {
	case isSecretPath(clean) && !isScript:
	case f.Mode&0o004 != 0:
		return named
	case privateByHabit.MatchString(clean) && !strings.Contains(contents, "[vpn-secrets]"):
		return append(named, outsideCertificates(contents, randomWordsIn)...)
	}
	return append(named, valuesIn(contents)...)
}

var (
	// privateByHabit matches the settings that a program or a hardening guide wants private, with or without a secret,
	// and the scripts of a PerformanceProfile.
	privateByHabit = regexp.MustCompile(`^/etc/(NetworkManager/|sysconfig/network-scripts/(ifcfg|route|rule)-|ssh/sshd?_config|sudoers|audit/|usbguard/|` +
		`auto\.master|crio/crio\.conf|sysctl\.|modprobe\.d/|chrony\.conf$|pki/ca-trust/)|` +
		`^/usr/local/bin/(clear-irqbalance-banned-cpus|cpuset-configure|hugepages-allocation|set-cpus-offline)\.sh$`)
	secretFolder = regexp.MustCompile(`/(secrets?|private|credstore|[\w-]*(luks|cryptsetup)[\w-]*keys(\.d)?)/`)
	secretFile   = regexp.MustCompile(`(?i)((^|[._-])(key|keyfile|keytab|secrets?|token|pass|passwd|password|passphrase|psk|creds|credentials?)` +
		`(\.(txt|bin|json|env|ya?ml))?|` +
		`\.(keys|p12|pfx|jks)|^(\.?(netrc|pgpass|htpasswd|dockercfg|dockerconfigjson)|g?shadow-?|auth\.json|id_(rsa|dsa|ecdsa|ed25519)|keys-.*))$`)
)

func isSecretPath(file string) bool {
	switch {
	case file == "/etc/passwd" || strings.HasPrefix(file, "/etc/pam.d/"):
		return false
	case file == ondisk.PullSecretPath:
		return true
	}
	return secretFolder.MatchString(file) || secretFile.MatchString(path.Base(file))
}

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
