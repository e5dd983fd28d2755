package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

var secrets = []string{
	"proxy http://user:MARKER@proxy:3128 refused",
	"HTTPS_PROXY=user:MARKER@proxy:3128",
	"-----BEGIN EC PRIVATE KEY-----\nMARKER\r\nMARKER\n-----END EC PRIVATE KEY-----",
	"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\nMARKER\n-----END RSA PRIVATE KEY-----",
	"cut short: -----BEGIN OPENSSH PRIVATE KEY-----\nMARKER",
	"hash $6$salt$MARKERMARKER",
	`{"auths":{"r":{"auth":"ab\/MARKER=="}}}`,
	`{"auths":{"r":{"username":"u", "password" : "p-MARKER!"}}}`,
	"-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: GnuPG v2\nComment: a key\n\nMARKER\n-----END PGP PRIVATE KEY BLOCK-----",
	"proxy_password=MARKER\n",
	"https_proxy=http://user:a/MARKER@proxy:3128",
	"password_pbkdf2 root grub.pbkdf2.sha512.10000.MARKER.MARKER",
	"    token: MARKERMARKER\n",
	"[wifi-security]\npsk=MARKER\n",
	"    client-key-data: MARKER\n",
}

func TestSecretsAreMaskedInTextAndInJSON(t *testing.T) {
	for _, text := range secrets {
		document, _ := json.Marshal(text)
		if masked := Text(text) + Text(string(document)); strings.Contains(masked, "MARKER") {
			t.Errorf("leaks: %s", masked)
		}
		if !json.Valid([]byte(Text(string(document)))) {
			t.Errorf("masking broke the JSON of %q", text)
		}
		if once := Text(text); Text(once) != once {
			t.Errorf("masking %q twice gave %q", once, Text(once))
		}
	}
	if plain := `https://api-int:22623/config/worker registry:5000/os@sha256:11 {"auth":""}`; Holds(plain) {
		t.Errorf("masked as %q", Text(plain))
	}
}

func TestAChangedSecretStillDiffers(t *testing.T) {
	for _, text := range secrets {
		if old, next := Pair(text, text); old != next {
			t.Errorf("the same secret gave %q and %q", old, next)
		}
		if old, next := Pair(text, strings.ReplaceAll(text, "MARKER", "MARKER2")); old == next || strings.Contains(next, "MARKER") {
			t.Errorf("a changed secret gave %q and %q", old, next)
		}
	}
}
