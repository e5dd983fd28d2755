package sshkeys

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	adminKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB admin"
	revokedKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC revoked"
	// These are as ssh-keygen -l prints them.
	admin    = "key SHA256:RXm/ruZ0eTzRXKwi1AQEDynB0VgHQ2ac9KPSFdf/YnA"
	revoked  = "key SHA256:baqJQcVDEweKmw1OiZxGooCG2MGxYtwsQQzzOstxmiA"
	fragment = keysFolder + "/ignition"
)

func TestKeysAreComparedAndRepaired(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		kernel       string
		files        files
		mode         fs.FileMode
		managed      []string
		want, repair string
	}{
		"spacing and comments": {files: files{fragment: "# keys\r\n\n" + adminKey + " \r\n" + adminKey}},
		"a second copy":        {files: files{fragment: adminKey, plainKeysPath: adminKey}},
		"RHEL 8":               {kernel: "4.18.0-372.el8_6.x86_64", files: files{plainKeysPath: adminKey}},
		"a file of the config": {files: files{fragment: adminKey, plainKeysPath: revokedKey}, managed: []string{"/var" + plainKeysPath}},
		"an added key": {files: files{fragment: adminKey + "\n" + revokedKey},
			want: "it has " + revoked + ", which the config does not", repair: "write " + fragment},
		"another file": {files: files{fragment: adminKey, keysFolder + "/x": revokedKey},
			want: "it has " + revoked, repair: "remove " + keysFolder + "/x"},
		"other options": {files: files{fragment: `from="a b" ` + adminKey},
			want: "it has " + admin + ", which the config does not; it lacks " + admin, repair: "write " + fragment},
		"no file": {want: "it lacks " + admin, repair: "write " + fragment},
		"a private key": {files: files{fragment: adminKey + "\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU="},
			want: "it has a line that is no key,", repair: "write " + fragment},
		"too large":      {files: files{fragment: adminKey + strings.Repeat("\n", 2<<20)}, want: "it is too large", repair: "write " + fragment},
		"open to others": {files: files{fragment: adminKey}, mode: 0o666, want: "users other than its owner", repair: "write " + fragment},
	} {
		disk, contents := ondisk.Disk{Files: map[string]ondisk.FileState{}}, map[string][]byte{ondisk.CmdlinePath: []byte("quiet")}
		for path, text := range c.files {
			disk.Files[path], contents[path] = ondisk.FileState{Mode: c.mode}, []byte(text)
		}
		ring := Keyring{path: keysPathOn(c.kernel), Keys: []string{adminKey + "\n"}, managed: c.managed}
		var got string
		var request ondisk.Request
		for _, file := range ring.compare(disk, contents) {
			got += file.String()
			ring.Repair(&request, file)
		}
		if repair := strings.Join(request.Describe(), ", "); !strings.HasPrefix(got, c.want) || repair != c.repair {
			t.Errorf("%s: got %q, and the repair %q", name, got, repair)
		}
	}
}
