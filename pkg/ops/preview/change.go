package preview

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/forecast"
	"github.com/oc-mco/oc-mco/internal/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Skipped is an object that changes nodes and cannot be previewed.
type Skipped struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	File    string `json:"file"`
	Message string `json:"message"`
}

const viaController = "the operator turns it into a MachineConfig only once it is applied; pause the pool, apply it, and read `oc mco diff pool/NAME` before you unpause"

var notPreviewed = map[string]string{
	"KubeletConfig":            viaController + " (expect a reboot)",
	"ContainerRuntimeConfig":   viaController + " (expect a reboot)",
	"PerformanceProfile":       viaController + " (expect a reboot)",
	"ImageDigestMirrorSet":     viaController,
	"ImageTagMirrorSet":        viaController,
	"ImageContentSourcePolicy": viaController,
	"MachineOSConfig":          "it has a new OS image built, and the pool reboots into that",
	"MachineConfiguration":     "the policy in force is used; apply this one first, since it touches no node",
	manifest.Butane.Kind:       "convert it first: `butane FILE | oc mco preview -f -`",
	manifest.Ignition.Kind:     "put it under spec.config of a MachineConfig",
}

type change struct {
	forecast.Proposal
	skipped  []Skipped
	warnings []Warning
}

func readChange(options Options) (*change, error) {
	if len(options.Files)+len(options.Delete) == 0 {
		return nil, errors.New("there is no change to preview; give -f FILE or --delete NAME")
	}
	files, err := manifest.Load(options.Files, options.Stdin)
	if err != nil {
		return nil, err
	}
	c := &change{Proposal: forecast.Proposal{Configs: map[string]forecast.Proposed{}, Deletes: options.Delete}, skipped: []Skipped{}}
	var others []string
	for _, object := range slices.Concat(files.Objects, files.Nameless) {
		switch advice, skipped := notPreviewed[object.Kind]; {
		case object.Kind == cluster.Configs.Name || object.Kind == cluster.Pools.Name:
			if err := c.add(object); err != nil {
				return nil, err
			}
		case skipped:
			what := strings.TrimSuffix(object.Kind+"/"+object.Name, "/")
			if object.Name == "" || object.GroupKind == manifest.Butane {
				what = "this " + object.Kind + " file"
			}
			c.skipped = append(c.skipped, Skipped{object.Kind, object.Name, object.File, fmt.Sprintf("%s: %s is not previewed: %s", object.Where(""), what, advice)})
		case object.Kind == "" && bytes.Contains(object.JSON, []byte(`"ignition"`)), strings.EqualFold(object.Kind, cluster.Configs.Name):
			return nil, fmt.Errorf("%s: %s needs kind: MachineConfig, spelt so", object.Where("kind"), object.Name)
		case !slices.Contains(others, object.Kind):
			others = append(others, object.Kind)
		}
	}
	return c, c.validate(others)
}

func (c *change) add(object manifest.Object) error {
	if object.Group != cluster.Configs.Group {
		return fmt.Errorf("%s: a %s needs apiVersion: %s", object.Where("apiVersion"), object.Kind, cluster.Configs.GroupVersion())
	}
	if len(validation.IsDNS1123Subdomain(object.Name)) > 0 {
		return fmt.Errorf("%s: the API would refuse metadata.name %q; use lower-case letters, digits, - and a dot", object.Where("metadata.name"), object.Name)
	}
	if object.Kind == cluster.Pools.Name {
		pool, err := cluster.Decode[mco.Pool](object)
		c.Pools = append(c.Pools, pool)
		return err
	}
	config, err := cluster.Decode[mco.Config](object)
	if err != nil {
		return err
	}
	if earlier, found := c.Configs[config.Name]; found && !bytes.Equal(earlier.Document, object.JSON) {
		c.warnings = append(c.warnings, Warning{ID: "repeated-name", Message: fmt.Sprintf("%s: machineconfig/%s replaces the one of the same name at %s", object.Where(""), config.Name, earlier.Where(""))})
	}
	c.Configs[config.Name] = forecast.Proposed{Config: config, Document: object.JSON, Where: object.Where}
	return nil
}

func (c *change) validate(others []string) error {
	for _, name := range c.Deletes {
		if proposed, found := c.Configs[name]; found {
			return fmt.Errorf("machineconfig/%s is both in %s and to be deleted; drop one", name, proposed.Where(""))
		}
	}
	if len(c.Configs)+len(c.Pools)+len(c.Deletes) > 0 {
		return nil
	}
	lines := []string{"there is no MachineConfig to preview"}
	if len(c.skipped) == 0 && len(others) > 0 {
		lines[0] += "; the files hold only " + mco.ListNames(others)
	}
	for _, skipped := range c.skipped {
		lines = append(lines, skipped.Message)
	}
	return errors.New(strings.Join(lines, "\n"))
}
