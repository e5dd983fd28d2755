package tools

import (
	"context"
	"io"
	"path/filepath"
)

// Krew gives a folder with kubectl-krew and validate-krew-manifest.
func Krew(ctx context.Context, log io.Writer) (string, error) {
	const module, version = "sigs.k8s.io/krew", "v0.4.3"
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir, err := fetcher{cache, log}.once("krew-"+version, "building krew", func(dir string) error {
		krew, validator := module+"/cmd/krew", module+"/cmd/validate-krew-manifest"
		return inWrapperModule(ctx, dir, []string{"CGO_ENABLED=0"}, []string{"get", "-tool", krew + "@" + version, validator + "@" + version},
			[]string{"build", "-o", "bin/kubectl-krew", krew}, []string{"build", "-o", "bin/", validator})
	})
	return filepath.Join(dir, "bin"), err
}
