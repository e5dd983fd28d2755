package ondisk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Rendered is a rendered config, as far as a node needs to know one.
type Rendered struct {
	Name     string
	Origin   Origin
	OS       OS
	Ignition *ignition.Config
	Entries  []Entry
	// Intact says whether the content hashes to the name.
	Intact bool
	JSON   []byte
}

// OS is the part of a config that only the daemon can apply.
type OS struct {
	Image           string   `json:"osImageURL"`
	KernelArguments []string `json:"kernelArguments"`
	Extensions      []string `json:"extensions"`
	KernelType      string   `json:"kernelType"`
	FIPS            bool     `json:"fips"`
}

// ParseRendered reads a MachineConfig in JSON, with or without apiVersion and kind.
func ParseRendered(data []byte) (*Rendered, error) {
	var document struct {
		Metadata struct {
			Name        string
			Annotations map[string]string
		}
		Spec json.RawMessage
	}
	var spec struct {
		OS
		Config json.RawMessage
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("it is not a MachineConfig in JSON: %w", err)
	}
	_, hash, rendered := SplitRenderedName(document.Metadata.Name)
	if !rendered {
		return nil, fmt.Errorf("%.80q is not the name of a rendered config (rendered-POOL-HASH)", document.Metadata.Name)
	}
	if err := json.Unmarshal(document.Spec, &spec); err != nil {
		return nil, fmt.Errorf("reading its spec: %w", err)
	}
	config := &Rendered{
		Name: document.Metadata.Name, Origin: OriginOf(document.Metadata.Annotations, spec.Image), OS: spec.OS,
		Intact: slices.Contains(SpecHashes(document.Spec), hash), JSON: data,
	}
	var err error
	if config.Ignition, err = ignition.Parse(spec.Config); err != nil {
		return nil, err
	}
	entries, err := Expected(config.Ignition)
	if len(entries) == 0 {
		return nil, cmp.Or(err, errors.New("it has no files, like the encapsulated first-boot copy or a stripped dump"))
	}
	config.Entries = AsOf(config.Origin.Release, entries)
	return config, nil
}

// Pool is the pool that the config was rendered for.
func (r *Rendered) Pool() string {
	pool, _, _ := SplitRenderedName(r.Name)
	return pool
}

// SameOS reports whether files and units are all that differs. Only then may
// currentconfig be replaced: the daemon applies the rest by comparing with it.
func SameOS(a, b *Rendered) bool {
	return a.OS.Image == b.OS.Image && slices.Equal(a.OS.KernelArguments, b.OS.KernelArguments) && slices.Equal(a.OS.Extensions, b.OS.Extensions) &&
		cmp.Or(a.OS.KernelType, "default") == cmp.Or(b.OS.KernelType, "default") && !ignition.Compare(a.Ignition, b.Ignition).Passwd
}

// Origin is what a config tells of the release that rendered it.
type Origin struct{ Release, Build, Image string }

// OriginOf reads a config's annotations.
func OriginOf(annotations map[string]string, image string) Origin {
	return Origin{annotations[ReleaseVersionKey], annotations[GeneratedByKey], image}
}

// Releases names the releases of two configs. It falls back on the operator's
// build, then on the OS image, for configs that do not name theirs.
func Releases(a, b Origin) (first, second string, same bool) {
	first, second = a.Release, b.Release
	if first == "" || second == "" {
		first, second = a.Build, b.Build
	}
	if first == "" || second == "" {
		first, second = a.Image, b.Image
	}
	return cmp.Or(a.Release, first), cmp.Or(b.Release, second), first == second
}
