package plugin

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSecretsAreMaskedInTextAndInJSON(t *testing.T) {
	for _, text := range []string{
		"proxy http://user:MARKER@proxy:3128 refused",
		"-----BEGIN EC PRIVATE KEY-----\nMARKER\n-----END EC PRIVATE KEY-----",
		"hash $6$salt$MARKERMARKER",
		`{"auths":{"r":{"auth":"MARKER=="}}}`,
	} {
		document, _ := json.Marshal(text)
		if masked := maskSecrets(text) + maskSecrets(string(document)); strings.Contains(masked, "MARKER") {
			t.Errorf("leaks: %s", masked)
		}
		if !json.Valid([]byte(maskSecrets(string(document)))) {
			t.Errorf("masking broke the JSON of %q", text)
		}
		if shown := (&app{showSecrets: true}).safe(text); shown != text {
			t.Errorf("--show-secrets gave %q", shown)
		}
	}
	if plain := "https://api-int:22623/config/worker registry:5000/os@sha256:11"; holdsSecrets(plain) {
		t.Errorf("masked as %q", maskSecrets(plain))
	}
}

func TestControlCodesNeverReachTheTerminal(t *testing.T) {
	if got, want := new(app).safe("a\x1b[2J\r\u009b\u202e\x9b\nb"), `a\u001b[2J\u000d\u009b\u202e`+"\ufffd\nb"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
