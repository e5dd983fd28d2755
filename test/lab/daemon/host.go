package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Deployment stands in for ostree: the image and kernel arguments of a boot.
type Deployment struct {
	Image           string
	KernelArguments []string
}

// Where a node keeps the Deployment of its next boot and of this one.
const (
	NextDeploymentFile   = "/var/lib/lab/deployment.json"
	BootedDeploymentFile = "/run/ostree-booted"
)

// host is a real node, seen from inside its root.
type host struct{}

// ReadJSON returns nil for a file that does not exist.
func ReadJSON[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, err
	}
	return value, nil
}

// WriteJSON replaces a file at once.
func WriteJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(path, data, 0o644)
}

func (host) InitialAnnotations() (map[string]string, error) {
	annotations, err := ReadJSON[map[string]string](kube.InitialAnnotationsFile)
	if annotations == nil {
		return nil, err
	}
	return *annotations, nil
}

func (host) FinishBootstrap() error {
	return os.Rename(kube.InitialAnnotationsFile, "/etc/machine-config-daemon/node-annotation.json.bak")
}

// RemoveRollback only takes the time that rpm-ostree would.
func (host) RemoveRollback() { time.Sleep(time.Second) }

func (host) CurrentConfig() (*mco.Config, error) { return ReadJSON[mco.Config](kube.CurrentConfigFile) }

// StoreCurrentConfig keeps the server's metadata and has no apiVersion or kind.
func (host) StoreCurrentConfig(config *mco.Config) error {
	return WriteJSON(kube.CurrentConfigFile, &mcfgv1.MachineConfig{ObjectMeta: config.ObjectMeta, Spec: config.Spec})
}

func (host) Forced() bool { return exists(kube.ForceFile) }

func (host) RemoveForceFile() error { return os.Remove(kube.ForceFile) }

func (host) ValidateOS(config *mco.Config) error {
	booted, err := ReadJSON[Deployment](BootedDeploymentFile)
	if booted == nil {
		return errors.Join(errors.New("no booted deployment"), err)
	}
	if booted.Image != config.Spec.OSImageURL {
		return fmt.Errorf("expected target osImageURL %q, have %q", config.Spec.OSImageURL, booted.Image)
	}
	if missing := ondisk.MissingKernelArguments(config.Spec.KernelArguments, strings.Join(booted.KernelArguments, " ")); len(missing) > 0 {
		return fmt.Errorf("missing expected kernel arguments: %v", missing)
	}
	return nil
}

func (host) ValidateFiles(config *mco.Config) error {
	entries, err := config.Entries()
	if err != nil {
		return err
	}
	disk := ondisk.Disk{Files: map[string]ondisk.FileState{}, Units: map[string]string{}}
	for _, entry := range entries {
		if info, err := os.Lstat(entry.Path); err == nil {
			contents, _ := os.ReadFile(entry.Path)
			resolved, _ := filepath.EvalSymlinks(entry.Path)
			disk.Files[entry.Path] = ondisk.FileState{Mode: info.Mode(), Checksum: ondisk.Checksum(contents), Resolved: resolved}
		}
		if entry.Enabled != nil {
			// It exits non-zero for a disabled unit.
			state, _ := exec.Command("systemctl", "is-enabled", entry.Unit).Output()
			disk.Units[entry.Unit] = strings.TrimSpace(string(state))
		}
	}
	for _, difference := range ondisk.Compare(entries, disk) {
		if difference.Degrades {
			return errors.New(difference.Reason)
		}
	}
	return nil
}

// WatchFiles polls where the real daemon uses inotify, because the host's
// inotify limits are shared by every node.
func (host) WatchFiles(ctx context.Context, config *mco.Config) <-chan struct{} {
	entries, _ := config.Entries()
	fingerprint := func() string {
		var text strings.Builder
		for _, entry := range entries {
			if info, err := os.Lstat(entry.Path); err == nil {
				fmt.Fprintln(&text, entry.Path, info.Mode(), info.Size(), info.ModTime())
			}
		}
		return text.String()
	}
	touched, last := kube.NewSignal(), fingerprint()
	go func() {
		for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
			if now := fingerprint(); now != last {
				last = now
				touched.Wake()
			}
		}
	}()
	return touched
}

func (host) Act(action mco.Action) error {
	switch action.Type {
	case operatorv1.RebootStatusAction:
		return command("systemd-run", "--unit", "machine-config-daemon-reboot", "systemctl", "reboot")
	case operatorv1.ReloadStatusAction:
		return command("systemctl", "reload", string(action.Reload.ServiceName))
	case operatorv1.RestartStatusAction:
		return command("systemctl", "restart", string(action.Restart.ServiceName))
	case operatorv1.SpecialStatusAction:
		return command("systemctl", "reload", "crio.service")
	case operatorv1.DaemonReloadStatusAction:
		return command("systemctl", "daemon-reload")
	}
	return nil
}

func command(program string, arguments ...string) error {
	if output, err := exec.Command(program, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("error running %s %s: %s: %w", program, strings.Join(arguments, " "), output, err)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
