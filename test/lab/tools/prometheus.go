package tools

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
)

// Prometheus gives the server's program, from PATH, conda-forge or Debian.
func Prometheus(ctx context.Context, log io.Writer) (string, error) {
	if found, err := exec.LookPath("prometheus"); err == nil {
		return found, nil
	}
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	f := fetcher{cache, log}
	if conda() != "" {
		dir, err := f.fromConda(ctx, "prometheus", "prometheus")
		return filepath.Join(dir, "prometheus"), err
	}
	// To install the package would start a service.
	dir, err := f.once("prometheus-debian", "unpacking Debian's Prometheus", func(dir string) error {
		_, err := run(ctx, dir, nil, "sh", "-c", "apt-get update; apt-get download prometheus && dpkg --extract prometheus_*.deb .")
		return err
	})
	return filepath.Join(dir, "usr", "bin", "prometheus"), err
}
