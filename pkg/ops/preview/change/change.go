// Package change reads a change to MachineConfigs, and all that a preview of it needs.
package change

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// Skipped is an object that changes nodes and cannot be previewed.
type Skipped struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	File    string `json:"file"`
	Message string `json:"message"`
}

// Change is what some files and deletions ask for.
type Change struct {
	effects.Proposal
	Skipped []Skipped
	// Others lists the kinds in the files that have nothing to do with nodes.
	Others []string
	// setsPause holds the pools whose manifest has spec.paused.
	setsPause map[string]bool
}

// keepOmitted does as oc apply does with fields that are commonly set by a patch.
func (c *Change) keepOmitted(present *mco.Snapshot) {
	for _, pool := range c.Pools {
		if live := present.Pool(pool.Name); live != nil {
			pool.Spec.MaxUnavailable = cmp.Or(pool.Spec.MaxUnavailable, live.Spec.MaxUnavailable)
			pool.Spec.Paused = pool.Spec.Paused || (live.Spec.Paused && !c.setsPause[pool.Name])
		}
	}
}

// Read takes files, folders, archives or "-" for stdin, and the names of configs to delete.
func Read(client advice.Client, paths []string, stdin io.Reader, deletes []string) (*Change, error) {
	if len(paths)+len(deletes) == 0 {
		return nil, errors.New("no change was given; give -f FILE or --delete NAME")
	}
	files, err := manifest.Load(paths, stdin)
	if err != nil {
		return nil, err
	}
	c := &Change{Proposal: effects.Proposal{Configs: map[string]effects.Proposed{}, Deletes: deletes}, Skipped: []Skipped{}, setsPause: map[string]bool{}}
	for _, object := range slices.Concat(files.Objects, files.Nameless) {
		misspelt := object.Kind == "" && bytes.Contains(object.JSON, []byte(`"ignition"`)) || strings.EqualFold(object.Kind, cluster.Configs.Name)
		instead := insteadOfPreview(client, object)
		switch {
		case object.Kind == cluster.Configs.Name || object.Kind == cluster.Pools.Name:
			if err := c.add(object); err != nil {
				return nil, err
			}
		case instead != "" && !misspelt:
			what := strings.TrimSuffix(object.Kind+"/"+object.Name, "/")
			if object.Name == "" || object.GroupKind == manifest.Butane {
				what = "this " + object.Kind + " file"
			}
			message := fmt.Sprintf("%s: %s is not previewed: %s", object.Where(""), what, instead)
			c.Skipped = append(c.Skipped, Skipped{object.Kind, object.Name, object.File, message})
		case misspelt:
			return nil, fmt.Errorf("%s: %s needs kind: MachineConfig, with exactly that spelling", object.Where("kind"), object.Name)
		case !slices.Contains(c.Others, object.Kind):
			c.Others = append(c.Others, object.Kind)
		}
	}
	return c, c.validate()
}

func (c *Change) add(object manifest.Object) error {
	written, err := cluster.Decode[struct {
		APIVersion string `json:"apiVersion"`
		Metadata   struct {
			Labels map[string]string `json:"labels"`
		} `json:"metadata"`
		Spec struct {
			Paused *bool `json:"paused"`
		} `json:"spec"`
	}](object)
	if err != nil {
		return err
	}
	// An item of a typed list has only its list's.
	if object.Group != cluster.Configs.Group || (written.APIVersion != "" && written.APIVersion != cluster.Configs.GroupVersion().String()) {
		return fmt.Errorf("%s: a %s needs apiVersion: %s", object.Where("apiVersion"), object.Kind, cluster.Configs.GroupVersion())
	}
	if len(validation.IsDNS1123Subdomain(object.Name)) > 0 {
		return fmt.Errorf("%s: the API would refuse metadata.name %q; use lower-case letters, digits, - and a dot", object.Where("metadata.name"), object.Name)
	}
	if problems := metavalidation.ValidateLabels(written.Metadata.Labels, field.NewPath("metadata", "labels")); len(problems) > 0 {
		return fmt.Errorf("%s: the API would refuse %w", object.Where("metadata.labels"), problems[0])
	}
	if object.Kind == cluster.Pools.Name {
		pool, err := cluster.Decode[mco.Pool](object)
		c.Pools = append(c.Pools, pool)
		c.setsPause[object.Name] = written.Spec.Paused != nil
		return err
	}
	config, err := cluster.Decode[mco.Config](object)
	if err != nil {
		return err
	}
	if earlier, found := c.Configs[config.Name]; found && mco.Digest(earlier.Config) != mco.Digest(config) {
		return fmt.Errorf("%s and %s give machineconfig/%s different contents; remove one of them", earlier.Where(""), object.Where(""), config.Name)
	}
	c.Configs[config.Name] = effects.Proposed{Config: config, Document: object.JSON, Where: object.Where}
	return nil
}

func (c *Change) validate() error {
	for _, name := range c.Deletes {
		if proposed, found := c.Configs[name]; found {
			return fmt.Errorf("machineconfig/%s is both in %s and to be deleted; drop one", name, proposed.Where(""))
		}
	}
	if len(c.Configs)+len(c.Pools)+len(c.Deletes) > 0 {
		return nil
	}
	lines := []string{"there is no MachineConfig in the change"}
	if len(c.Skipped) == 0 && len(c.Others) > 0 {
		lines[0] += "; the files hold only " + mco.ListNames(c.Others)
	}
	for _, skipped := range c.Skipped {
		lines = append(lines, skipped.Message)
	}
	return errors.New(strings.Join(lines, "\n"))
}
