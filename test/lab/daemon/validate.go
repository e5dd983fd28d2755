package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// ValidateOS takes the image from this boot, but the kernel arguments from the next, as `rpm-ostree kargs` does.
func (host) ValidateOS(config *mco.Config) error {
	booted, bootedErr := ReadJSON[Deployment](BootedDeploymentFile)
	next, nextErr := ReadJSON[Deployment](NextDeploymentFile)
	if booted == nil || next == nil {
		return errors.Join(errors.New("no deployment"), bootedErr, nextErr)
	}
	if booted.Image != config.Spec.OSImageURL {
		return fmt.Errorf("expected target osImageURL %q, have %q", config.Spec.OSImageURL, booted.Image)
	}
	if missing := ondisk.MissingKernelArguments(config.Spec.KernelArguments, strings.Join(next.KernelArguments, " ")); len(missing) > 0 {
		return fmt.Errorf("missing expected kernel arguments: %v", missing)
	}
	return nil
}

// ValidateFiles stops at the first difference. It does not use the product's comparison, which it is there to test.
func (host) ValidateFiles(config *mco.Config) error {
	parsed, err := config.Ignition()
	if err != nil {
		return err
	}
	for _, file := range parsed.Files() {
		if ondisk.Skipped(file.Path) {
			continue
		}
		contents, err := file.Contents()
		if err != nil {
			return err
		}
		if err := validateFile(file.Path, contents, file.Mode); err != nil {
			return err
		}
	}
	for _, unit := range parsed.Units() {
		if err := validateUnit(unit); err != nil {
			return err
		}
	}
	return nil
}

func validateUnit(unit ignition.Unit) error {
	for _, dropin := range unit.Dropins {
		if path := dropinPath(unit, dropin); dropin.Contents != "" || exists(path) {
			if err := validateFile(path, []byte(dropin.Contents), 0o644); err != nil {
				return err
			}
		}
	}
	if unit.Contents == "" {
		return nil
	}
	path := unitDir + unit.Name
	if masked(unit) {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return fmt.Errorf("state validation: error while evaluation symlink for path %q: %w", path, err)
		}
		if target != "/dev/null" {
			return fmt.Errorf("state validation: invalid unit masked setting. path: %q; expected: /dev/null; received: %s", path, target)
		}
		return nil
	}
	if err := validateFile(path, []byte(unit.Contents), 0o644); err != nil || unit.Enabled == nil || *unit.Enabled {
		return err
	}
	if state := isEnabled(unit.Name); strings.HasPrefix(state, "enabled") {
		return fmt.Errorf("unit %q expected enabled=false, but systemd reports %q", unit.Name, state)
	}
	return nil
}

func validateFile(path string, wanted []byte, mode fs.FileMode) error {
	info, err := os.Lstat(path)
	if err != nil {
		return fmt.Errorf("could not stat file %q: %w", path, err)
	}
	if info.Mode() != mode {
		describe := func(mode fs.FileMode) string { return fmt.Sprintf("%v/%d/%#o", mode, uint32(mode), uint32(mode)) }
		return fmt.Errorf("mode mismatch for file: %q; expected: %s; received: %s", path, describe(mode), describe(info.Mode()))
	}
	contents, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("could not read file %q: %w", path, err)
	}
	if !bytes.Equal(contents, wanted) {
		return fmt.Errorf("content mismatch for file %q", path)
	}
	return nil
}
