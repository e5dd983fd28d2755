package plugin

import "testing"

func TestControlCodesNeverReachTheTerminal(t *testing.T) {
	if got, want := new(app).safe("a\x1b[2J\r\u009b\u202e\x9b\nb"), `a\u001b[2J\u000d\u009b\u202e`+"\ufffd\nb"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
