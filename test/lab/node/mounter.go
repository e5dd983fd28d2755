//go:build linux

package node

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// mounter builds a tree below root, and does nothing more after its first error.
type mounter struct {
	root string
	err  error
}

func (m *mounter) do(path string, step func(path string) error) {
	if m.err != nil {
		return
	}
	if err := step(filepath.Join(m.root, path)); err != nil {
		m.err = fmt.Errorf("setting up %s: %w", path, err)
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	m.do(target, func(path string) error {
		if _, err := os.Stat(path); err != nil {
			if err := os.MkdirAll(path, 0o755); err != nil {
				return err
			}
		}
		return unix.Mount(source, path, kind, flags, options)
	})
}

func (m *mounter) bind(source, target string) { m.mount(source, target, "", unix.MS_BIND, "") }

func (m *mounter) bindReadOnly(source, target string) {
	m.bind(source, target)
	m.mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

func (m *mounter) write(path, contents string) {
	m.do(path, func(path string) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, []byte(contents), 0o644)
	})
}
