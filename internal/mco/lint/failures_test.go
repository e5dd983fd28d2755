package lint

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func configOf(sections string) *mco.Config {
	config := &mco.Config{}
	config.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.2.0"},` + sections + `}`)
	return config
}

// withFiles takes pairs of path and source.
func withFiles(pairs ...string) *mco.Config {
	var files []string
	for i := 0; i < len(pairs); i += 2 {
		files = append(files, fmt.Sprintf(`{"path":%q,"contents":{"source":%q}}`, pairs[i], pairs[i+1]))
	}
	return configOf(`"storage":{"files":[` + strings.Join(files, ",") + `]}`)
}

func idsOf(warnings []Warning) string {
	var ids []string
	for _, warning := range warnings {
		ids = append(ids, warning.ID)
	}
	return strings.Join(ids, " ")
}

func TestWhatFailsOnEveryNode(t *testing.T) {
	extended := withFiles()
	extended.Spec.Extensions = []string{"usbguard", "emacs"}
	for want, next := range map[string]*mco.Config{
		"":                  withFiles("/usr/local/bin/a", "data:,a", "/etc/a", "data:,a"),
		"read-only-path":    withFiles("/usr/bin/a", "data:,a"),
		"volatile-path":     withFiles("/run/a", "data:,a"),
		"unwritable-path":   withFiles("/etc/a", "data:,a", "/etc/a/b/c", "data:,a"),
		"remote-source":     withFiles("/etc/a", "https://example.com/a"),
		"undecodable-file":  configOf(`"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a","compression":"gzip"}}]}`),
		"unknown-extension": extended,
		"vital-unit":        configOf(`"systemd":{"units":[{"name":"kubelet.service","mask":true}]}`),
		"append":            configOf(`"storage":{"files":[{"path":"/etc/a","append":[{"source":"data:,a"}]}]}`),
	} {
		if got := idsOf(Failures(nil, next)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := Failures(next, next); len(got) > 0 {
			t.Errorf("what nodes have already counts: %v", got)
		}
	}
}

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func TestANewSSHKeyMustParse(t *testing.T) {
	public, err := ssh.NewPublicKey(testKey.Public())
	if err != nil {
		t.Fatal(err)
	}
	good := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
	withKeys := func(keys ...string) *mco.Config {
		list, _ := json.Marshal(keys)
		return configOf(`"passwd":{"users":[{"name":"core","sshAuthorizedKeys":` + string(list) + `}]}`)
	}
	const old = "ssh-rsa broken long ago"
	for key, want := range map[string]string{
		good + " a@b\n":                      "",
		`from="10.0.0.0/8",no-pty ` + good:   "",
		"# ops\n" + good + "\n\n" + good:     "",
		good[:40] + " " + good[40:]:          "bad-ssh-key",
		good[:len(good)-4]:                   "bad-ssh-key",
		good + "\n" + good[:40]:              "bad-ssh-key",
		"ssh-rsa " + strings.Fields(good)[1]: "bad-ssh-key",
		strings.Fields(good)[1]:              "bad-ssh-key",
	} {
		if got := idsOf(BadCredentials(withKeys(old), withKeys(old, key))); got != want {
			t.Errorf("%q: got %q", key, got)
		}
		if got := idsOf(BadCredentials(nil, withFiles("/home/core/.ssh/authorized_keys.d/ops", dataURL(key)))); got != want {
			t.Errorf("%q in a file: got %q", key, got)
		}
	}
}

func dataURL(contents string) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(contents))
}

func TestANewCertificateMustParse(t *testing.T) {
	der, err := x509.CreateCertificate(strings.NewReader(strings.Repeat("a", 64)), &x509.Certificate{SerialNumber: big.NewInt(0x7a7b)}, &x509.Certificate{},
		testKey.Public(), testKey)
	if err != nil {
		t.Fatal(err)
	}
	good := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	lines := strings.SplitAfter(good, "\n")
	negativeSerial := strings.Replace(string(der), "\x7a\x7b", "\xfa\x7b", 1)
	const anchor, broken = "/etc/pki/ca-trust/source/anchors/corp", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	for contents, bad := range map[string]bool{
		"":                                     false,
		negativeSerial:                         false,
		string(der):                            false,
		"# corp\n" + good + good:               false,
		strings.ReplaceAll(good, "\n", "\r\n"): false,
		strings.TrimSpace(good):                false,
		broken + good:                          false,
		good[:100]:                             true,
		good[:100] + "\n" + good:               true,
		good + strings.Join(lines[1:], ""):     true,
		strings.Replace(good, lines[2], "", 1): true,
		strings.TrimSpace(good) + good:         true,
		"  " + good:                            true,
		"<html>404</html>":                     true,
	} {
		if got := BadCredentials(withFiles(anchor, dataURL(broken)), withFiles(anchor, dataURL(contents))); (len(got) > 0) != bad {
			t.Errorf("%q: got %v", contents, got)
		}
	}
	if got := BadCredentials(nil, withFiles("/etc/a.sh", dataURL(good[:100]), "/etc/dh.pem", dataURL("other"))); len(got) > 0 {
		t.Errorf("files that are no certificates: %v", got)
	}
}
