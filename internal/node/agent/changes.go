//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// changesFor leaves out what is as requested already, so that a repeated
// request does not save the new files as if they were the old.
func (h host) changesFor(request ondisk.Request) (changes []change, err error) {
	wanted, err := h.wantedBy(request)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, c := range wanted {
		location, err := h.locate(c.path)
		if err != nil {
			return nil, err
		} else if forceFile, _ := h.locate(ondisk.ForceFilePath); location == forceFile {
			return nil, errors.New("the force file cannot be written as a plain file")
		}
		found, err := h.read(c.path)
		if err != nil {
			return nil, err
		}
		// /usr/local/x and /var/usrlocal/x are one file, and writes come before removals.
		c.was = found.fingerprint()
		if c.was != c.content.fingerprint() && !seen[location] {
			changes = append(changes, c)
		}
		seen[location] = true
	}
	return changes, nil
}

func (h host) wantedBy(request ondisk.Request) (changes []change, err error) {
	for _, write := range request.Write {
		content, err := itemOf(write)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", write.Path, err)
		}
		if write.Claim {
			marker, err := h.claim(write.Path)
			if err != nil {
				return nil, err
			}
			changes = append(changes, marker...)
		}
		changes = append(changes, change{path: write.Path, content: &content})
	}
	for _, name := range request.Remove {
		changes = append(changes, change{path: name})
	}
	for _, name := range request.Withdraw {
		original, _, err := h.markers(name)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change{path: name, content: original})
	}
	for _, name := range request.Retire {
		original, marked, err := h.markers(name)
		if err != nil {
			return nil, err
		}
		// The daemon leaves no marker for units. Any other file without one it never wrote.
		if marked || strings.HasPrefix(name, ondisk.UnitDir+"/") {
			changes = append(changes, change{path: name, content: original}, change{path: ondisk.OriginalPath(name)}, change{path: ondisk.NoOriginalPath(name)})
		}
	}
	return changes, nil
}

// markers gives the OS's own version of a file, and whether the daemon has noted if there is one.
func (h host) markers(name string) (original *item, marked bool, err error) {
	if none, err := h.read(ondisk.NoOriginalPath(name)); none != nil || err != nil {
		return nil, true, err
	}
	original, err = h.read(ondisk.OriginalPath(name))
	return original, original != nil, err
}

// claim keeps the OS's version of a file, which the daemon could no longer do once we have replaced it.
func (h host) claim(name string) ([]change, error) {
	if _, marked, err := h.markers(name); marked || err != nil || strings.HasPrefix(name, ondisk.UnitDir+"/") {
		return nil, err
	}
	found, err := h.read(name)
	if found == nil {
		return []change{{path: ondisk.NoOriginalPath(name), content: new(ownFile(0o644, nil))}}, err
	}
	return []change{{path: ondisk.OriginalPath(name), content: found}}, err
}

func itemOf(write ondisk.Write) (content item, err error) {
	content = ownFile(write.Mode, write.Contents)
	switch {
	case write.Mode&^ondisk.Permissions(0o7777) != 0:
		return content, fmt.Errorf("mode %#o is more than permissions", uint32(write.Mode))
	case write.Link != "":
		content.Mode, content.Data = fs.ModeSymlink|fs.ModePerm, []byte(write.Link)
	case write.Self:
		content.Data, err = os.ReadFile("/proc/self/exe")
	}
	if err == nil && write.User != "" {
		content.UID, err = idOf("passwd", write.User)
	}
	if err == nil && write.Group != "" {
		content.GID, err = idOf("group", write.Group)
	}
	return content, err
}

// idOf asks the host, since RHCOS keeps most of its users outside /etc/passwd.
func idOf(database, name string) (int, error) {
	if id, err := strconv.Atoi(name); err == nil {
		return id, nil
	}
	line, err := run("getent", "--", database, name)
	if fields := strings.Split(line, ":"); err == nil && len(fields) > 2 {
		return strconv.Atoi(fields[2])
	}
	return 0, fmt.Errorf("the node has no %q in its %s database", name, database)
}
