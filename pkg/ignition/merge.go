package ignition

import (
	"slices"

	"github.com/clarketm/json"
	v35 "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// MergeOptions holds what differs between releases of the operator.
type MergeOptions struct {
	// Spec is the version of the result, such as "3.5.0".
	Spec string
	// ResetCompression keeps a plain file from inheriting the compression of
	// the file it replaces, as from OpenShift 4.20.
	ResetCompression bool
}

// Merge folds configs together, later ones winning, and returns the JSON that
// the operator would store in a rendered MachineConfig.
func Merge(configs []*Config, options MergeOptions) ([]byte, error) {
	var merged types.Config
	for i, config := range configs {
		if err := config.FitsSpec(options.Spec); err != nil {
			return nil, err
		}
		next := config.lifted
		next.Storage.Files = slices.Clone(next.Storage.Files)
		switch {
		case i == 0:
			merged = next
		case config.version == "":
		case options.ResetCompression:
			merged = mergeResettingCompression(merged, next)
		default:
			merged = v35.Merge(merged, next)
		}
	}
	merged.Ignition.Version = options.Spec
	for i := range merged.Storage.Files {
		if file := &merged.Storage.Files[i]; file.Overwrite == nil {
			file.Overwrite = new(true)
		}
	}
	// Unlike encoding/json, this encoder leaves out empty structs.
	return json.Marshal(merged)
}

// FitsSpec fails if the config is newer than spec.
func (c *Config) FitsSpec(spec string) error {
	// Parse admits only single-digit versions, so text order is version order.
	if c.version > spec {
		return invalid("ignition.version", "%s is newer than %s, the newest that this release reads", c.version, spec)
	}
	return nil
}

func mergeResettingCompression(parent, child types.Config) types.Config {
	for i := range child.Storage.Files {
		if contents := &child.Storage.Files[i].Contents; contents.Compression == nil {
			contents.Compression = new("")
		}
	}
	merged := v35.Merge(parent, child)
	for i := range merged.Storage.Files {
		if contents := &merged.Storage.Files[i].Contents; valueOf(contents.Compression) == "" {
			contents.Compression = nil
		}
	}
	return merged
}
