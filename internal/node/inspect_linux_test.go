package node

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path string, contents []byte, mode fs.FileMode) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, contents, mode))
	check(t, os.Chmod(path, mode))
}

// answer runs the script that nodes run, here.
func answer(t *testing.T, query Query) []byte {
	t.Helper()
	questions, err := query.encode()
	check(t, err)
	script := exec.Command("bash", "-c", inspectScript)
	script.Stdin = bytes.NewReader(questions)
	output, err := script.Output()
	check(t, err)
	return output
}

func edit(t *testing.T, root string, words []string) {
	t.Helper()
	switch path := root + words[1]; words[0] {
	case "write":
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(words[2]), 0o644))
	case "chmod":
		mode, err := strconv.ParseUint(words[2], 8, 32)
		check(t, err)
		check(t, os.Chmod(path, fs.FileMode(mode)))
	case "remove":
		check(t, os.Remove(path))
	case "symlink":
		check(t, os.Symlink(root+words[2], path))
	case "chown":
		if os.Geteuid() != 0 {
			t.Skip("changing a file's owner needs root")
		}
		check(t, os.Chown(path, 1000, 1000))
	default:
		t.Fatal("unknown edit", words)
	}
}

func TestReadingADiskGivesTheDaemonsVerdict(t *testing.T) {
	var vectors struct {
		Config *mco.Config
		Cases  []struct {
			Name, UpstreamMessage string
			Edits                 [][]string
			Degrades              bool
		}
	}
	data, err := os.ReadFile(fixtures.Vector("on-disk.json"))
	check(t, err)
	check(t, json.Unmarshal(data, &vectors))
	for _, c := range vectors.Cases {
		t.Run(c.Name, func(t *testing.T) {
			root := t.TempDir()
			entries, err := vectors.Config.Entries()
			check(t, err)
			for i := range entries {
				entry := &entries[i]
				if entry.Path = root + entry.Path; entry.Masked {
					check(t, os.Symlink("/dev/null", entry.Path))
				} else if !entry.Optional {
					put(t, entry.Path, entry.Contents, entry.Mode)
				}
			}
			for _, words := range c.Edits {
				edit(t, root, words)
			}
			var query Query
			query.Add(entries)
			reading, err := parseReading(answer(t, query))
			check(t, err)
			differences, reason := ondisk.Compare(entries, reading.Disk), ""
			if first := slices.IndexFunc(differences, func(d ondisk.Difference) bool { return d.Degrades }); first >= 0 {
				reason = strings.ReplaceAll(differences[first].Reason, root, "")
			}
			if reason != c.UpstreamMessage || (reason != "") != c.Degrades {
				t.Errorf("got %q, want %q", reason, c.UpstreamMessage)
			}
		})
	}
}

func TestNamesAreNeverCode(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	path := root + "/a b'\"\n\\$(touch ran)`touch ran`%s"
	put(t, path, []byte("x\x00y"), 0o600)
	reading, err := parseReading(answer(t, Query{Paths: []string{path}, Contents: []string{path}}))
	check(t, err)
	if file := reading.Files[path]; file.Mode != 0o600 || file.Checksum != ondisk.Checksum([]byte("x\x00y")) || string(reading.Contents[path]) != "x\x00y" {
		t.Errorf("got %+v", reading)
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("a file name was run")
	}
}

func TestEveryCutAnswerIsRejected(t *testing.T) {
	output := answer(t, Query{Paths: []string{t.TempDir()}})
	for length := range len(output) {
		if _, err := parseReading(output[:length]); err == nil {
			t.Fatalf("accepted the first %d of %d bytes", length, len(output))
		}
	}
}
