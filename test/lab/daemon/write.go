package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const (
	kubeletCA = "/etc/kubernetes/kubelet-ca.crt"
	unitDir   = "/etc/systemd/system/"
	keysFile  = "/home/core/.ssh/authorized_keys.d/ignition"
)

func origPath(path string) string   { return "/etc/machine-config-daemon/orig" + path + ".mcdorig" }
func noOrigPath(path string) string { return "/etc/machine-config-daemon/noorig" + path + ".mcdnoorig" }

// Write rewrites every file, but only changed units unless forced.
func (host) Write(old, next *mco.Config, forced bool) error {
	before, err := old.Ignition()
	if err != nil {
		return err
	}
	after, err := next.Ignition()
	if err != nil {
		return err
	}
	for _, file := range after.Files() {
		if err := writeConfigFile(file); err != nil {
			return err
		}
	}
	changes := ignition.Compare(before, after)
	for _, unit := range after.Units() {
		if forced || slices.Contains(changes.Units, unit.Name) {
			if err := writeUnit(unit); err != nil {
				return fmt.Errorf("daemon could not write systemd unit: %w", err)
			}
		}
	}
	if err := removeStale(before, after); err != nil {
		return err
	}
	if changes.Passwd {
		if err := writeFile(keysFile, []byte(strings.Join(after.SSHKeys(), "\n")+"\n"), 0o600); err != nil {
			return err
		}
		if err := command("chown", "-R", "core:core", "/home/core/.ssh"); err != nil {
			return err
		}
		if err := command("usermod", "-p", cmp.Or(after.PasswordHash(), "*"), "core"); err != nil {
			return err
		}
	}
	return stageDeployment(old, next, forced)
}

func writeConfigFile(file ignition.File) error {
	if file.Path == kubeletCA {
		return nil
	}
	contents, err := file.Contents()
	if err != nil {
		return err
	}
	// /usr/etc holds the OS's own /etc.
	if original, err := os.ReadFile("/usr" + file.Path); err == nil && strings.HasPrefix(file.Path, "/etc/") {
		err = writeFile(origPath(file.Path), original, 0o644)
		if err != nil {
			return err
		}
	} else if err := writeFile(noOrigPath(file.Path), nil, 0o644); err != nil {
		return err
	}
	if err := writeFile(file.Path, contents, file.Mode); err != nil || file.User+file.Group == "" {
		return err
	}
	return command("chown", cmp.Or(file.User, "0")+":"+cmp.Or(file.Group, "0"), file.Path)
}

func writeUnit(unit ignition.Unit) error {
	for _, dropin := range unit.Dropins {
		path := unitDir + unit.Name + ".d/" + dropin.Name
		err := remove(path)
		if dropin.Contents != "" {
			err = writeFile(path, []byte(dropin.Contents), 0o644)
		}
		if err != nil {
			return err
		}
	}
	path := unitDir + unit.Name
	var err error
	switch {
	case unit.Mask != nil && *unit.Mask:
		return errors.Join(remove(path), os.Symlink("/dev/null", path))
	case unit.Contents != "":
		err = writeFile(path, []byte(unit.Contents), 0o644)
	case unit.Mask != nil:
		err = remove(path)
	}
	known := exists(path) || exists("/usr/lib/systemd/system/"+unit.Name)
	switch {
	case err != nil || unit.Enabled == nil || !known:
		return err
	case *unit.Enabled:
		return command("systemctl", "enable", "--no-reload", unit.Name)
	}
	return command("systemctl", "disable", "--no-reload", unit.Name)
}

func removeStale(before, after *ignition.Config) error {
	old, err := ondisk.Expected(before)
	if err != nil {
		return err
	}
	kept, err := ondisk.Expected(after)
	if err != nil {
		return err
	}
	for _, entry := range old {
		if entry.Skipped || slices.ContainsFunc(kept, func(k ondisk.Entry) bool { return k.Path == entry.Path }) {
			continue
		}
		if entry.Unit != "" {
			// The real daemon only logs a unit that it cannot preset.
			_ = command("systemctl", "preset", "--no-reload", entry.Unit)
		}
		if exists(origPath(entry.Path)) {
			err = os.Rename(origPath(entry.Path), entry.Path)
		} else {
			err = errors.Join(remove(noOrigPath(entry.Path)), remove(entry.Path))
		}
		if err != nil {
			return fmt.Errorf("unable to delete %s: %w", entry.Path, err)
		}
	}
	return nil
}

// stageDeployment changes kernel arguments only where the two configs differ,
// so forcing corrects a wrong image but not a lost argument.
func stageDeployment(old, next *mco.Config, forced bool) error {
	deployment, err := ReadJSON[Deployment](BootedDeploymentFile)
	if deployment == nil {
		return errors.Join(errors.New("no booted deployment"), err)
	}
	if forced || old.Spec.OSImageURL != next.Spec.OSImageURL {
		deployment.Image = next.Spec.OSImageURL
	}
	if !slices.Equal(old.Spec.KernelArguments, next.Spec.KernelArguments) {
		dropped := ondisk.KernelArguments(old.Spec.KernelArguments...)
		others := slices.DeleteFunc(deployment.KernelArguments, func(argument string) bool { return slices.Contains(dropped, argument) })
		deployment.KernelArguments = append(others, ondisk.KernelArguments(next.Spec.KernelArguments...)...)
	}
	return WriteJSON(NextDeploymentFile, deployment)
}

func writeFile(path string, contents []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("failed to create directory %q: %w", dir, err)
	}
	temporary := filepath.Join(dir, "."+filepath.Base(path)+".tmp")
	if err := os.WriteFile(temporary, contents, mode); err != nil {
		return err
	}
	return errors.Join(os.Chmod(temporary, mode), os.Rename(temporary, path))
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
