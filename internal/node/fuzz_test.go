package node

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func FuzzNodeReplies(f *testing.F) {
	reading := strings.Join([]string{
		"mode", "/", "41ed", "sum", "/dev/null", ondisk.Checksum(nil), "link", "/a", "/b", "contents", "/a", "YQ==",
		"fact", "labels", "xfs boot 1 part\nlisted",
		"fact", "status", `{"deployments":[{"booted":true,"custom-origin":["pivot://a"]}]}`, "fact", "xfs", "agcount=4", "end", "", "", "",
	}, "\x00")
	fixtures.Seed(f, reading, `{"version":1,"changed":["/a"],"rebooted":false}`+"\n")
	f.Fuzz(func(t *testing.T, reply []byte) {
		if response, err := parseResponse(reply); err == nil && (response.Version == 0 || !json.Valid(reply)) {
			t.Errorf("%q passes for the agent's success", reply)
		}
		r, err := parseReading(reply)
		if err != nil {
			return
		}
		if disks := r.Facts.Disks; disks.RootGroups < -1 || !bytes.Contains(reply, []byte("\x00end\x00")) {
			t.Errorf("%q passes for a whole reading, with %+v", reply, disks)
		}
	})
}
