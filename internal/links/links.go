// Package links gives the plugin the further names under which oc and kubectl look for it.
package links

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// names has the plugin and its completion helper, for each client.
var names = []string{"oc-mco", "kubectl-mco", "oc_complete-mco", "kubectl_complete-mco"}

// IsHelper reports whether a program was started under the name of a completion helper.
func IsHelper(program string) bool { return strings.Contains(filepath.Base(program), "_complete-") }

// Program finds the running plugin. It keeps the path that it was started by, since krew's link outlives an upgrade and its target does not.
func Program(started string) (string, error) {
	self, err := os.Executable()
	candidates := []string{started}
	if filepath.Base(started) == started {
		candidates = nil
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			candidates = append(candidates, filepath.Join(dir, started))
		}
	}
	if i := slices.IndexFunc(candidates, func(path string) bool { return sameFile(path, self) }); i >= 0 {
		return filepath.Abs(candidates[i])
	}
	return self, err
}

// Make gives the program all names in dir, and returns those that it had to make. It replaces nothing but an older oc-mco.
func Make(program, dir string) (made []string, err error) {
	var missing []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		if runtime.GOOS == "windows" {
			path += ".exe"
		}
		if sameFile(path, program) {
			continue
		} else if _, err := os.Stat(path); err == nil && !isPlugin(path) {
			return nil, fmt.Errorf("%s is another program; move it away, or choose another folder with --dir", path)
		}
		missing = append(missing, path)
	}
	for _, path := range missing {
		if err := link(program, path); err != nil {
			return made, fmt.Errorf("%w; choose a folder on PATH that you may write to, with --dir", err)
		}
		made = append(made, path)
	}
	return made, nil
}

func link(program, path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target := program
	if filepath.Dir(program) == filepath.Dir(path) {
		target = filepath.Base(program)
	}
	err := os.Symlink(target, path)
	if err != nil && runtime.GOOS == "windows" {
		// There, only some users may make a symbolic link.
		return os.Link(program, path)
	}
	return err
}

// OnPath reports whether the clients would look in dir.
func OnPath(dir string) bool {
	return slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool { return sameFile(entry, dir) })
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func isPlugin(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && strings.HasSuffix(info.Path, "/cmd/oc-mco")
}
