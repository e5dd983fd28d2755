// Package sshkeys compares the keys of user core on a node with a config's. The daemon
// never does, and writes them only when they change from one config to the next.
package sshkeys

import (
	"crypto/sha256"
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// Where sshd looks for the keys of user core.
const (
	plainKeysPath = "/home/core/.ssh/authorized_keys"
	keysFolder    = plainKeysPath + ".d"
)

// LoginPaths are the files that the daemon writes when a config's keys or password change.
var LoginPaths = []string{plainKeysPath, keysFolder + "/ignition", "/etc/shadow"}

// IsFile reports a path in which sshd looks.
func IsFile(name string) bool { return name == plainKeysPath || path.Dir(name) == keysFolder }

// keysPathOn is the file in which Ignition and the daemon put the config's keys.
func keysPathOn(kernel string) string {
	if strings.Contains(kernel, ".el8") {
		return plainKeysPath
	}
	return keysFolder + "/ignition"
}

// Keyring is what a config says of the keys of user core.
type Keyring struct {
	// path is the file that is to hold the keys.
	path string
	Keys []string
	// managed lists the config's files. Any key file among them is compared as a file.
	managed []string
}

// Compare lists the files that differ, in a reading that asked for Logins.
func Compare(node mco.Node, config *mco.Config, reading *node.Reading) (Keyring, []File, error) {
	parsed, err := config.Ignition()
	if err != nil || !reading.Facts.Logins.UserExists {
		return Keyring{}, nil, err
	}
	ring := Keyring{path: keysPathOn(node.Status.NodeInfo.KernelVersion), Keys: parsed.SSHKeys()}
	for _, file := range parsed.Files() {
		ring.managed = append(ring.managed, file.Path)
	}
	return ring, ring.compare(reading.Disk, reading.Contents), nil
}

// File is a key file that differs from the config.
type File struct {
	Path string
	// Extra has the lines that the config does not.
	Extra   []string
	lacking []string
	// writable is set if others than its owner may add to it.
	writable bool
	// oversized is set if only its start was read.
	oversized bool
}

// compare goes by lines, since Ignition and the daemon space them differently.
// A line's options count, as they limit what its key may do.
func (k Keyring) compare(disk ondisk.Disk, contents map[string][]byte) (found []File) {
	wanted := keyLines(strings.Join(k.Keys, "\n"))
	for _, name := range sets.List(sets.KeySet(contents).Insert(k.path)) {
		if !IsFile(name) || slices.ContainsFunc(k.managed, func(file string) bool { return diff.SamePath(file, name) }) {
			continue
		}
		held, mode := keyLines(string(contents[name])), disk.Files[name].Mode
		file := File{Path: name, Extra: sets.List(held.Difference(wanted)), writable: mode.IsRegular() && mode&0o022 != 0}
		file.oversized = len(contents[name]) > node.MaxDiffering
		if name == k.path {
			file.lacking = sets.List(wanted.Difference(held))
		}
		if len(file.Extra)+len(file.lacking) > 0 || file.writable || file.oversized {
			found = append(found, file)
		}
	}
	return found
}

// Repair adds to a request. Like the daemon, it keeps the keys in one file.
func (k Keyring) Repair(request *ondisk.Request, file File) {
	if file.Path != k.path {
		request.Remove = append(request.Remove, file.Path)
		return
	}
	var contents []byte
	for _, key := range k.Keys {
		contents = append(contents, key+"\n"...)
	}
	request.Write = append(request.Write, ondisk.Write{Path: k.path, Mode: 0o600, Contents: contents, User: "core", Group: "core"})
}

func keyLines(text string) sets.Set[string] {
	lines := sets.New[string]()
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines.Insert(line)
		}
	}
	return lines
}

// String says how it differs.
func (f File) String() string {
	var parts []string
	if len(f.Extra) > 0 {
		parts = append(parts, "it has "+describeKeys(f.Extra)+", which the config does not")
	}
	if len(f.lacking) > 0 {
		parts = append(parts, "it lacks "+describeKeys(f.lacking))
	}
	if f.writable {
		parts = append(parts, "users other than its owner may write to it")
	}
	if f.oversized {
		parts = append(parts, "it is too large to read whole")
	}
	return strings.Join(parts, "; ")
}

// describeKeys never quotes a line, which may be part of a private key that was pasted by mistake.
func describeKeys(lines []string) string {
	var names []string
	for _, line := range lines {
		names = append(names, fingerprint(line))
	}
	return mco.ListNames(names)
}

// fingerprint is as ssh-keygen -l and sshd's log give it. A key starts with its own type, after four bytes of length.
func fingerprint(line string) string {
	words := strings.Fields(line)
	for i := 1; i < len(words); i++ {
		key, err := base64.StdEncoding.DecodeString(words[i])
		if err == nil && len(key) > 4 && strings.HasPrefix(string(key[4:]), words[i-1]) {
			sum := sha256.Sum256(key)
			return "key SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
		}
	}
	return "a line that is no key"
}
