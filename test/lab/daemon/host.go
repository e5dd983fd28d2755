package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/klog/v2"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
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
	// A Decoder words its errors as the real daemon's do.
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(value); err != nil {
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

func (host) CleanUpAfterBoot() error {
	return errors.Join(remove("/etc/systemd/system-preset/20-ignition.preset"), command("rpm-ostree", "cleanup", "-r"))
}

func (host) Infof(format string, arguments ...any)  { klog.InfofDepth(1, format, arguments...) }
func (host) Errorf(format string, arguments ...any) { klog.ErrorfDepth(1, format, arguments...) }

func (host) Announce(message string) {
	klog.InfofDepth(1, "%q", message)
	logger := exec.Command("logger")
	logger.Stdin = strings.NewReader(fmt.Sprintf("machine-config-daemon[%d]: %q", os.Getpid(), message))
	if err := logger.Run(); err != nil {
		klog.Errorf("failed to invoke logger: %v", err)
	}
}

// logBoots is part of what the real daemon logs at each start.
func logBoots() {
	boots, err := exec.Command("journalctl", "--list-boots").Output()
	if err != nil {
		klog.Errorf("Listing boots: %v", err)
	}
	klog.Info("journalctl --list-boots:\n" + string(boots))
}

func (host) CurrentConfig() (*mco.Config, error) { return ReadJSON[mco.Config](kube.CurrentConfigFile) }

// StoreCurrentConfig keeps the server's metadata and has no apiVersion or kind.
func (host) StoreCurrentConfig(config *mco.Config) error {
	return WriteJSON(kube.CurrentConfigFile, &mcfgv1.MachineConfig{ObjectMeta: config.ObjectMeta, Spec: config.Spec})
}

func (host) Forced() bool { return exists(kube.ForceFile) }

func (host) RemoveForceFile() error { return os.Remove(kube.ForceFile) }

// WatchFiles polls where the real daemon uses inotify, because the host's
// inotify limits are shared by every node.
func (host) WatchFiles(ctx context.Context, config *mco.Config) <-chan struct{} {
	entries, _ := config.Entries()
	fingerprint := func() string {
		var text strings.Builder
		for _, entry := range entries {
			if info, err := os.Lstat(entry.Path); err == nil {
				// A replacement may keep the size and the time.
				contents, _ := os.ReadFile(entry.Path)
				fmt.Fprintln(&text, entry.Path, info.Mode(), info.ModTime(), crc32.ChecksumIEEE(contents))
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
		return reload(string(action.Reload.ServiceName), "reload", string(action.Reload.ServiceName))
	case operatorv1.RestartStatusAction:
		if err := command("systemctl", "restart", string(action.Restart.ServiceName)); err != nil {
			return fmt.Errorf("could not apply update: restarting %s service failed. Error: %w", action.Restart.ServiceName, err)
		}
	case operatorv1.SpecialStatusAction:
		return reload("crio", "reload", "crio")
	case operatorv1.DaemonReloadStatusAction:
		return reload("daemon-reload", "daemon-reload")
	}
	return nil
}

func reload(what string, arguments ...string) error {
	if err := command("systemctl", arguments...); err != nil {
		return fmt.Errorf("could not apply update: reloading %s configuration failed. Error: %w", what, err)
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
