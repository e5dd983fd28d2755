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
	return f.fromDebian(ctx, "prometheus", "apt-get download prometheus")
}

// Promtool gives that program from PATH or Debian, since conda-forge's Prometheus lacks it.
func Promtool(ctx context.Context, log io.Writer) (string, error) {
	if found, err := exec.LookPath("promtool"); err == nil {
		return found, nil
	}
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	// It has a package of its own only after Debian 12.
	return fetcher{cache, log}.fromDebian(ctx, "promtool", "apt-get download promtool || apt-get download prometheus")
}

// fromDebian only unpacks the package, since to install it would start a service.
func (f fetcher) fromDebian(ctx context.Context, program, download string) (string, error) {
	dir, err := f.once(program+"-debian", "unpacking Debian's "+program, func(dir string) error {
		_, err := run(ctx, dir, nil, "sh", "-c", "apt-get update; "+download+" && dpkg --extract ./*.deb .")
		return err
	})
	return filepath.Join(dir, "usr", "bin", program), err
}
