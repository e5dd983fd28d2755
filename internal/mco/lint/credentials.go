package lint

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// BadCredentials lists the SSH keys and certificates that are new in a rendered config and do not parse.
// A node takes them and reports success, so nothing else shows the mistake. Old may be nil.
func BadCredentials(old, next *mco.Config) []Warning {
	before, after := ParsedOrEmpty(old), ParsedOrEmpty(next)
	bad := append([]Warning{}, badKeys("sshAuthorizedKeys", strings.Join(before.SSHKeys(), "\n"), strings.Join(after.SSHKeys(), "\n"))...)
	earlier := map[string]ignition.File{}
	for _, file := range before.Files() {
		earlier[file.Path] = file
	}
	for _, file := range after.Files() {
		check := badCertificates
		if authorizedKeysPath.MatchString(file.Path) {
			check = badKeys
		} else if !holdsAuthorities(file.Path) && path.Ext(file.Path) != ".pem" {
			continue
		}
		// Failures has the files that do not decode.
		was, _ := earlier[file.Path].Contents()
		if is, err := file.Contents(); err == nil && !bytes.Equal(was, is) {
			bad = append(bad, check(file.Path, string(was), string(is))...)
		}
	}
	return bad
}

var authorizedKeysPath = regexp.MustCompile(`/authorized_keys(2|\.d/[^/]+)?$`)

// badKeys gives a key by its place and not its text, which may be a private key.
func badKeys(place, old, next string) (bad []Warning) {
	known := sets.New(keyLines(old)...)
	for i, line := range keyLines(next) {
		if !known.Has(line) && !IsAuthorizedKey(line) {
			bad = append(bad, warningf("bad-ssh-key", "key %d of %s%s is not an SSH public key, so nobody could log in with it; "+
				"copy the whole line of the .pub file again", i+1, place, ownerOf(line)))
		}
	}
	return bad
}

func keyLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// IsAuthorizedKey reports whether sshd would take the line for a key.
func IsAuthorizedKey(line string) bool {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	// sshd also wants the line to name the type that the key has.
	return err == nil && slices.Contains(strings.Fields(line), key.Type())
}

var keyComment = regexp.MustCompile(` ([\w.-]{1,64}@[\w.-]{1,64})$`)

func ownerOf(line string) string {
	if match := keyComment.FindStringSubmatch(line); match != nil {
		return " (" + match[1] + ")"
	}
	return ""
}

// holdsAuthorities reports a path that is for certificates and nothing else.
func holdsAuthorities(file string) bool {
	return !strings.HasPrefix(path.Base(file), ".") &&
		(Within(file, "/etc/pki/ca-trust/source/anchors") || slices.Contains([]string{".crt", ".cert", ".cer"}, path.Ext(file)))
}

const certificateHeader = "-----BEGIN CERTIFICATE-----"

// badCertificates splits the file itself, since a PEM reader passes over a damaged block in silence.
func badCertificates(file, old, next string) (bad []Warning) {
	report := func(format string, args ...any) {
		bad = append(bad, warningf("bad-certificate", format+"; copy it whole again", args...))
	}
	blocks := certificatesIn(next)
	if len(blocks) == 0 && strings.TrimSpace(next) != "" && holdsAuthorities(file) {
		block, _ := pem.Decode([]byte(next))
		if block == nil && !isCertificate([]byte(next)) {
			report("%s holds no certificate, in PEM or DER", file)
		}
	} else if strings.Count(next, certificateFooter)-len(blocks) > max(strings.Count(old, certificateFooter)-len(certificatesIn(old)), 0) {
		report("a certificate of %s lacks its first line, so no node would trust it", file)
	}
	known := sets.New(certificatesIn(old)...)
	for i, block := range blocks {
		if err := parseCertificate(block); err != nil && !known.Has(block) {
			report("certificate %d of %s does not parse (%v), so no node would trust it", i+1, file, err)
		}
	}
	return bad
}

const certificateFooter = "-----END CERTIFICATE-----"

// certificatesIn keeps the character before each header, which has to start a line.
func certificatesIn(text string) (blocks []string) {
	parts := strings.Split("\n"+text, certificateHeader)
	for i, part := range parts[1:] {
		body, after, closed := strings.Cut(part, certificateFooter)
		block := parts[i][max(len(parts[i])-1, 0):] + certificateHeader + body
		if closed {
			rest, _, _ := strings.Cut(after, "\n")
			block += certificateFooter + strings.TrimSpace(rest)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func parseCertificate(text string) error {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return errors.New("it is cut short, indented or not base64")
	} else if !isCertificate(block.Bytes) {
		return errors.New("part of it is missing or damaged")
	}
	return nil
}

// isCertificate checks only the structure. Go's own parser refuses old CAs that a node's OpenSSL takes, such as one with a negative serial number.
func isCertificate(der []byte) bool {
	var certificate struct {
		Signed    asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}
	rest, err := asn1.Unmarshal(der, &certificate)
	return err == nil && len(rest) == 0
}
