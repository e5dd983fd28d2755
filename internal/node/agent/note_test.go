//go:build linux

package agent

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestANoteReachesTheJournalAsOneLine(t *testing.T) {
	// A socket's path must be short.
	t.Chdir(t.TempDir())
	if err := os.MkdirAll(filepath.Dir("."+journalSocket), 0o700); err != nil {
		t.Fatal(err)
	}
	journal, err := net.ListenPacket("unixgram", "."+journalSocket)
	if err != nil {
		t.Fatal(err)
	}
	defer journal.Close()
	host{"."}.noteChanges("repair-1", []string{"/etc/a\nMESSAGE=b", ondisk.CurrentConfigPath}, map[string]bool{"c.service": true})
	_ = journal.SetReadDeadline(time.Now().Add(time.Minute))
	datagram := make([]byte, 1024)
	size, _, err := journal.ReadFrom(datagram)
	const want = "\nMESSAGE=" + `{"formatVersion":1,"saved":"repair-1","changed":["/etc/a\nMESSAGE=b","c.service"]}` + "\n"
	if got := string(datagram[:size]); err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
