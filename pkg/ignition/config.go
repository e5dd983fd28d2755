// Package ignition reads, merges and edits Ignition configs the way the
// Machine Config Operator does. It does no I/O and never fetches a remote source.
package ignition

import (
	"errors"
	"fmt"
	"io/fs"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	v35 "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// Config is a valid Ignition config of spec 2.0 to 3.5. The zero value is empty.
type Config struct {
	version  string
	lifted   types.Config
	warnings []Problem
}

// Parse reads and validates a config. Empty input is an empty config, as in a
// MachineConfig that only sets kernel arguments.
func Parse(raw []byte) (*Config, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return &Config{}, nil
	}
	version, problems, err := util.GetConfigVersion(raw)
	if errors.Is(err, ignerrors.ErrInvalidVersion) {
		return nil, invalid("ignition.version", "it is missing or is not a version such as 3.2.0")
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
	return newConfig(version.String(), lifted, problemsIn(problems, false))
}

func newConfig(version string, lifted types.Config, warnings []Problem) (*Config, error) {
	for i, file := range lifted.Storage.Files {
		if file.Mode != nil && *file.Mode > int(fs.ModePerm) {
			return nil, invalid(fmt.Sprintf("storage.files[%d].mode", i),
				"%s has mode %d, which is %#[2]o, and the operator allows at most 0777 (decimal 511)", file.Path, *file.Mode)
		}
	}
	config := &Config{version: version, lifted: lifted, warnings: warnings}
	if err := config.checkTotalSize(); err != nil {
		return nil, err
	}
	return config, nil
}

// Version is the spec that the config was written in, or "" for an empty one.
func (c *Config) Version() string { return c.version }

func unsupportedSpec(version string) error {
	return invalid("ignition.version", "%s is not supported: use 2.2.0, or 3.0.0 to %s", version, types.MaxVersion)
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
