// Package ignition reads, merges and edits Ignition configs the way the
// Machine Config Operator does. It does no I/O and never fetches a remote source.
package ignition

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	v35 "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
)

// Config is a valid Ignition config of spec 2.0 to 3.5. The zero value is empty.
type Config struct {
	version string
	lifted  types.Config
}

// Parse reads and validates a config. Empty input is an empty config, as in a
// MachineConfig that only sets kernel arguments.
func Parse(raw []byte) (*Config, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return &Config{}, nil
	}
	version, problems, err := util.GetConfigVersion(raw)
	if errors.Is(err, ignerrors.ErrInvalidVersion) {
		return nil, errors.New("ignition.version is missing or is not a version such as 3.2.0")
	} else if err != nil {
		return nil, explain(err, problems)
	}
	if version.Major == 2 {
		return parseSpec2(raw, version.String())
	}
	lifted, problems, err := v35.ParseCompatibleVersion(raw)
	if errors.Is(err, ignerrors.ErrUnknownVersion) {
		return nil, unsupportedSpec(version.String())
	} else if err != nil {
		return nil, explain(err, problems)
	}
	return newConfig(version.String(), lifted)
}

func newConfig(version string, lifted types.Config) (*Config, error) {
	for _, file := range lifted.Storage.Files {
		if file.Mode != nil && *file.Mode > int(fs.ModePerm) {
			return nil, fmt.Errorf("file %s has mode %#o, and the operator allows at most 0777 (decimal 511)", file.Path, *file.Mode)
		}
	}
	return &Config{version: version, lifted: lifted}, nil
}

// Version is the spec that the config was written in, or "" for an empty one.
func (c *Config) Version() string { return c.version }

func unsupportedSpec(version string) error {
	return fmt.Errorf("ignition.version %s is not supported: use 2.2.0, or 3.0.0 to %s", version, types.MaxVersion)
}

func explain(err error, problems report.Report) error {
	var causes []string
	for _, entry := range problems.Entries {
		if entry.Kind.IsFatal() {
			causes = append(causes, strings.TrimPrefix(entry.Context.String(), "$.")+": "+entry.Message)
		}
	}
	if len(causes) == 0 {
		return err
	}
	return fmt.Errorf("%w: %s", err, strings.Join(causes, "; "))
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
