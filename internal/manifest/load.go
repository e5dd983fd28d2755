package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads files, the manifests at any depth in folders, and stdin for "-".
func Load(paths []string, stdin io.Reader) (*Manifest, error) {
	m := &Manifest{}
	for _, path := range paths {
		before := len(m.Objects) + len(m.Lists)
		if err := m.load(path, stdin); err != nil {
			return nil, err
		}
		if len(m.Objects)+len(m.Lists) == before {
			return nil, fmt.Errorf("%s holds no Kubernetes object; give the output of `oc get -o yaml` or `-o json`", path)
		}
	}
	return m, nil
}

func (m *Manifest) load(path string, stdin io.Reader) error {
	if path == "-" {
		if stdin == nil {
			return errors.New("standard input cannot be read here; name a file")
		}
		return m.Read("standard input", stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return m.readFile(path)
	}
	// The trailing separator makes the walk follow a link to the folder itself.
	return filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !looksLikeManifest(entry.Name()) {
			return err
		}
		if err := m.readFile(file); err != nil && mayHoldObjects(file) {
			return err
		}
		return nil
	})
}

// mayHoldObjects tells a broken manifest from the other data in a must-gather.
func mayHoldObjects(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 64<<10))
	return bytes.Contains(start, []byte("apiVersion")) || bytes.Contains(start, []byte("metadata"))
}

func looksLikeManifest(name string) bool {
	return name == "currentconfig" || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (m *Manifest) readFile(path string) error {
	if slices.Contains([]string{".tar", ".gz", ".tgz", ".zip"}, strings.ToLower(filepath.Ext(path))) {
		return fmt.Errorf("%s is an archive; unpack it and name the folder", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return m.Read(path, file)
}
