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
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

const (
	kubeletCA = "/etc/kubernetes/kubelet-ca.crt"
	unitDir   = "/etc/systemd/system/"
	keysFile  = "/home/core/.ssh/authorized_keys.d/ignition"
)

func origPath(path string) string   { return "/etc/machine-config-daemon/orig" + path + ".mcdorig" }
func noOrigPath(path string) string { return "/etc/machine-config-daemon/noorig" + path + ".mcdnoorig" }

// WriteFiles rewrites every file, but only changed units unless forced.
func (host) WriteFiles(old, next *mco.Config, forced bool) error {
	before, after, err := ignitions(old, next)
	if err != nil {
		return err
	}
	for _, file := range after.Files() {
		if err := writeConfigFile(file); err != nil {
			return err
		}
	}
	changed := ignition.Compare(before, after).Units
	units := slices.DeleteFunc(after.Units(), func(unit ignition.Unit) bool { return !forced && !slices.Contains(changed, unit.Name) })
	if err := writeUnits(units); err != nil {
		return err
	}
	return removeStale(before, after)
}

func (host) WriteLogins(old, next *mco.Config) error {
	before, after, err := ignitions(old, next)
	if err != nil || !ignition.Compare(before, after).Passwd {
		return err
	}
	if err := writeFile(keysFile, []byte(strings.Join(after.SSHKeys(), "\n")+"\n"), 0o600); err != nil {
		return err
	}
	if err := command("chown", "-R", "core:core", "/home/core/.ssh"); err != nil {
		return err
	}
	return command("usermod", "-p", cmp.Or(after.PasswordHash(), "*"), "core")
}

func ignitions(old, next *mco.Config) (before, after *ignition.Config, err error) {
	before, beforeErr := old.Ignition()
	after, afterErr := next.Ignition()
	return before, after, errors.Join(beforeErr, afterErr)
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
	} else if err := stampNoOrig(file.Path); err != nil {
		return err
	}
	if err := writeFile(file.Path, contents, file.Mode); err != nil || file.User+file.Group == "" {
		return err
	}
	return command("chown", cmp.Or(file.User, "0")+":"+cmp.Or(file.Group, "0"), file.Path)
}

// stampNoOrig takes whatever is at the stamp's path for the stamp.
func stampNoOrig(path string) error {
	stamp := noOrigPath(path)
	if _, err := os.Stat(stamp); err == nil {
		return nil
	} else if err := os.MkdirAll(filepath.Dir(stamp), 0o755); err != nil {
		return fmt.Errorf("creating no orig parent dir: %w", err)
	}
	return writeFile(stamp, nil, 0o644)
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
	for _, unit := range before.Units() {
		if !slices.ContainsFunc(after.Units(), func(u ignition.Unit) bool { return u.Name == unit.Name }) {
			preset(unit.Name)
		}
	}
	for _, entry := range old {
		if entry.Skipped || slices.ContainsFunc(kept, func(k ondisk.Entry) bool { return k.Path == entry.Path }) {
			continue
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

// StageOS changes kernel arguments only where the two configs differ, so forcing corrects
// a wrong image but not a lost argument. It drops whatever was staged by hand.
func (host) StageOS(old, next *mco.Config, forced bool) error {
	newImage, newArguments := forced || old.Spec.OSImageURL != next.Spec.OSImageURL, !slices.Equal(old.Spec.KernelArguments, next.Spec.KernelArguments)
	if !newImage && !newArguments {
		return nil
	}
	booted, err := ReadJSON[Deployment](BootedDeploymentFile)
	if booted == nil {
		return errors.Join(errors.New("no booted deployment"), err)
	}
	if err := command("rpm-ostree", "cleanup", "-p"); err != nil {
		return fmt.Errorf("failed to remove pending deployment: %w", err)
	}
	if newImage && booted.Image != next.Spec.OSImageURL {
		if err = command("rpm-ostree", "rebase", "--experimental", imagePrefix+next.Spec.OSImageURL); err != nil {
			err = fmt.Errorf("failed to update OS to %s after retries: %w: timed out waiting for the condition", next.Spec.OSImageURL, err)
		}
	}
	if newArguments && err == nil {
		line := []string{"kargs"}
		for _, argument := range ondisk.KernelArguments(old.Spec.KernelArguments...) {
			line = append(line, "--delete-if-present="+argument)
		}
		for _, argument := range ondisk.KernelArguments(next.Spec.KernelArguments...) {
			line = append(line, "--append="+argument)
		}
		err = command("rpm-ostree", line...)
	}
	if err != nil {
		return errors.Join(err, command("rpm-ostree", "cleanup", "-p"))
	}
	return nil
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
