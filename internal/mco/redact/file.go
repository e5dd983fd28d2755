package redact

import (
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
