// Package tools fetches what the lab runs, once, into a cache outside the checkout.
package tools

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Tools says where everything is. Ignition and Rootfs are set only for real nodes.
type Tools struct {
	// Kubernetes is the folder of kube-apiserver, kubectl and the rest.
	Kubernetes string
	// OC is empty if no oc was found.
	OC       string
	Etcd     string
	CRDs     string
	Ignition string
	Rootfs   string
}

type fetcher struct {
	cache string
	log   io.Writer
}

// CacheDir is $OC_MCO_CACHE, or oc-mco in the user's cache folder.
func CacheDir() (string, error) {
	if dir := os.Getenv("OC_MCO_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "oc-mco"), err
}

// Fetch finds or builds the tools. It must run inside the checkout.
func Fetch(ctx context.Context, realNodes bool, log io.Writer) (Tools, error) {
	var t Tools
	cache, err := CacheDir()
	if err != nil {
		return t, err
	}
	f := fetcher{cache, log}
	if t.CRDs, err = moduleDir(ctx, "github.com/openshift/api"); err != nil {
		return t, err
	}
	if t.Kubernetes, err = f.kubernetes(ctx, realNodes); err != nil {
		return t, err
	}
	if t.OC, err = f.oc(ctx, t.Kubernetes); err != nil {
		return t, err
	}
	if t.Etcd, err = f.etcd(ctx); err != nil || !realNodes {
		return t, err
	}
	if err := f.hostPackages(ctx, "ip", "nsenter", "ssh"); err != nil {
		return t, err
	}
	if t.Ignition, err = f.ignition(ctx); err != nil {
		return t, err
	}
	t.Rootfs, err = f.rootfs(ctx)
	return t, err
}

// once fills a cache folder unless an earlier run finished it.
func (f fetcher) once(name, what string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(f.cache, name)
	done := dir + ".done"
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	fmt.Fprintf(f.log, "lab: %s, once, in %s\n", what, dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

// run returns a command's stdout, or an error with the end of its stderr.
func run(ctx context.Context, dir string, env []string, command ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, stderr.String()[max(0, stderr.Len()-3000):])
	}
	return strings.TrimSpace(string(stdout)), nil
}

func moduleDir(ctx context.Context, module string) (string, error) {
	if _, err := run(ctx, "", nil, "go", "mod", "download", module); err != nil {
		return "", err
	}
	return run(ctx, "", nil, "go", "list", "-m", "-f", "{{.Dir}}", module)
}

// inWrapperModule runs go commands in a throwaway module, so that the tools'
// dependencies stay out of the project's go.mod.
func inWrapperModule(ctx context.Context, dir string, env []string, commands ...[]string) error {
	for _, arguments := range append([][]string{{"mod", "init", "wrapper"}}, commands...) {
		if _, err := run(ctx, dir, append([]string{"GOWORK=off"}, env...), append([]string{"go"}, arguments...)...); err != nil {
			return err
		}
	}
	return nil
}

// etcd is built because packaged 3.4 lacks what WatchList needs.
func (f fetcher) etcd(ctx context.Context) (string, error) {
	const module, version = "go.etcd.io/etcd/server/v3", "v3.6.5"
	dir, err := f.once("etcd-"+version, "building etcd", func(dir string) error {
		return inWrapperModule(ctx, dir, []string{"CGO_ENABLED=0"},
			[]string{"get", "-tool", module + "@" + version}, []string{"build", "-o", "etcd", module})
	})
	return filepath.Join(dir, "etcd"), err
}
