// Package change reads a change to MachineConfigs, and all that a preview of it needs.
package change

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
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
	File    string `json:"file"`    // The file that holds the object.
	Message string `json:"message"` // Why it cannot be previewed.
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

// nodeSettings are the kinds of config.openshift.io that end up in generated configs.
var nodeSettings = []string{"Node", "Proxy", "Image", "APIServer", "FeatureGate", "ImagePolicy", "ClusterImagePolicy"}

// operatorsOwn are the kinds of the operator's group that only it writes.
var operatorsOwn = []string{"ControllerConfig", "MachineConfigNode", "MachineOSBuild"}

var (
	// transforms matches the fields of a Kustomization that make its output differ from its files.
	transforms = regexp.MustCompile(`"(patches\w*|replacements|transformers|components|namePrefix|nameSuffix|commonLabels)"\s*:`)
	wrapped    = regexp.MustCompile(`machineconfiguration\.openshift\.io/v1|"(PerformanceProfile|machineConfigLabels)"`)
)

// insteadOfPreview says what to do about an object that changes nodes and cannot be previewed. It is "" for one that leaves nodes alone.
func insteadOfPreview(client advice.Client, object manifest.Object) string {
	kind := object.GroupKind
	viaController := fmt.Sprintf("the operator turns it into a MachineConfig only once it is applied; pause the pool, apply it, and read %s before you unpause",
		client.MCO("diff pool/NAME"))
	switch kind.Kind {
	case "KubeletConfig", "ContainerRuntimeConfig", "PerformanceProfile":
		return viaController + " (expect a reboot)"
	case "ImageDigestMirrorSet", "ImageTagMirrorSet", "ImageContentSourcePolicy":
		return viaController
	case "MachineOSConfig":
		return "it has a new OS image built, and the pool reboots into that"
	case "MachineConfiguration":
		return "the policy in force is used; apply this one first, since it touches no node"
	case manifest.Butane.Kind:
		return "convert it first: " + advice.Local("butane FILE").Into(client.MCO("preview -f -")).String()
	case manifest.Ignition.Kind:
		return "put it under spec.config of a MachineConfig"
	}
	switch {
	case kind.Group == configv1.GroupName && slices.Contains(nodeSettings, kind.Kind):
		return viaController
	case kind.Group == cluster.Configs.Group && !slices.Contains(operatorsOwn, kind.Kind):
		return "check the spelling of its kind; if that is right, what it does to nodes is not known"
	case kind.Kind == "Tuned" && bytes.Contains(object.JSON, []byte(`"machineConfigLabels"`)):
		return viaController + " (expect a reboot)"
	case kind.Kind == "Node" && kind.Group == "":
		return "its labels may move the node to another pool; the pool add-node command plans that"
	case kind.Kind == "Kustomization" && kind.Group != "kustomize.toolkit.fluxcd.io" && transforms.Match(object.JSON):
		return "it changes the files beside it; build it first: " + client.Kube("kustomize DIR").Into(client.MCO("preview -f -")).String()
	case (strings.HasSuffix(kind.Group, ".open-cluster-management.io") || kind.Group == "hive.openshift.io" || kind.Kind == "Template") &&
		wrapped.Match(object.JSON):
		return "it carries objects that change nodes; give those in files of their own"
	}
	return ""
}
