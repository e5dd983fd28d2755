package ondisk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// Copy is a config that a node holds, or why it cannot be used.
type Copy struct {
	Path string
	*Rendered
	Problem error
}

// ParseCopy reads the config in a file.
func ParseCopy(path string, data []byte) Copy {
	config, err := ParseRendered(data)
	return Copy{path, config, err}
}

// CopyNamed prefers a copy that is intact.
func CopyNamed(copies []Copy, name string) (found Copy, err error) {
	if name, err = completeAmong(copies, name); err != nil {
		return found, err
	}
	for _, candidate := range slices.Backward(copies) {
		if candidate.Rendered != nil && candidate.Name == name && (candidate.Intact || found.Rendered == nil) {
			found = candidate
		}
	}
	if found.Rendered == nil {
		err = errors.New("there is no copy of " + name)
	}
	return found, err
}

var copyRoles = map[string]string{
	CurrentConfigPath:   "what the daemon last applied",
	HealthyConfigPath:   "healthy when the agent was installed",
	FirstBootConfigPath: "from the first boot",
}

func (c Copy) String() string {
	if c.Problem != nil {
		return fmt.Sprintf("%s cannot be used: %v", c.Path, c.Problem)
	}
	role := cmp.Or(copyRoles[c.Path], "from "+c.Path)
	if c.Origin.Release != "" {
		role += ", release " + c.Origin.Release
	}
	if !c.Intact {
		role += ", edited or damaged"
	}
	return c.Name + " (" + role + ")"
}

// KernelArguments splits entries that hold several arguments. Spaces inside
// double quotes do not split.
func KernelArguments(entries ...string) []string {
	var arguments []string
	for _, entry := range entries {
		quoted := false
		arguments = append(arguments, strings.FieldsFunc(entry, func(r rune) bool {
			quoted = quoted != (r == '"')
			return !quoted && (r == ' ' || r == '\t' || r == '\n')
		})...)
	}
	return arguments
}

// MissingKernelArguments lists what a config wants and cmdline lacks. It ignores
// quotes, which a boot loader may move.
func MissingKernelArguments(wanted []string, cmdline string) []string {
	booted := map[string]bool{}
	for _, argument := range KernelArguments(cmdline) {
		booted[strings.ReplaceAll(argument, `"`, "")] = true
	}
	return slices.DeleteFunc(KernelArguments(wanted...), func(argument string) bool { return booted[strings.ReplaceAll(argument, `"`, "")] })
}
