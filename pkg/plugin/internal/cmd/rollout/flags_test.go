package rollout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWebhookFileAsEditorsSaveIt(t *testing.T) {
	const address = "https://hooks.example.com/a"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(address+"\r\n", ""), "\x00") + "\x00"
	for contents, want := range map[string]string{
		address: address, address + "\r\n\r\n": address, "\ufeff " + address + "\n": address, utf16: address,
		"\n": "", strings.Repeat("a", maxWebhookFile+1): "",
	} {
		name := filepath.Join(t.TempDir(), "url")
		if err := os.WriteFile(name, []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readWebhook(name); got != want || (err == nil) != (want != "") {
			t.Errorf("%.40q: got %q, %v", contents, got, err)
		}
	}
	if _, err := readWebhook(address); err == nil || strings.Contains(err.Error(), address) {
		t.Errorf("a URL in place of the file: %v", err)
	}
}
