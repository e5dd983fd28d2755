// Package mco holds a Snapshot of a cluster and the Machine Config Operator's
// rules as pure functions.
package mco

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Config is a MachineConfig that remembers its spec as written, because the
// name hash covers every key, including empty and unknown ones.
type Config struct {
	metav1.ObjectMeta
	Spec    mcfgv1.MachineConfigSpec
	RawSpec json.RawMessage
	// known is nil in a Config that was put together by hand.
	known *derived
}

// derived keeps what is slow to work out of a spec. A copy of the Config may have been given another.
type derived struct {
	spec, config []byte
	ignition     func() (*ignition.Config, error)
	hashes       func() []string
}

func (c *Config) derive() *derived {
	if c.known != nil && bytes.Equal(c.known.spec, c.RawSpec) && bytes.Equal(c.known.config, c.Spec.Config.Raw) {
		return c.known
	}
	d := &derived{spec: c.RawSpec, config: c.Spec.Config.Raw}
	d.ignition = sync.OnceValues(func() (*ignition.Config, error) { return ignition.Parse(d.config) })
	d.hashes = sync.OnceValue(func() []string { return ondisk.SpecHashes(d.spec) })
	return d
}

type configDocument struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
}

// UnmarshalJSON accepts a node's copy too, which may lack apiVersion and kind.
func (c *Config) UnmarshalJSON(data []byte) error {
	var document configDocument
	if err := kjson.Unmarshal(data, &document); err != nil {
		return err
	}
	*c = Config{ObjectMeta: document.Metadata, RawSpec: document.Spec}
	// From the top again, so that an error has the field's whole path.
	err := kjson.Unmarshal(data, &struct {
		Spec *mcfgv1.MachineConfigSpec `json:"spec"`
	}{&c.Spec})
	c.known = c.derive()
	return err
}

// MarshalJSON writes a whole MachineConfig with the spec as it was read.
func (c *Config) MarshalJSON() ([]byte, error) {
	kind := metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: "MachineConfig"}
	return json.Marshal(configDocument{TypeMeta: kind, Metadata: c.ObjectMeta, Spec: c.RawSpec})
}

// Ignition parses spec.config.
func (c *Config) Ignition() (*ignition.Config, error) {
	parsed, err := c.derive().ignition()
	if err != nil {
		return nil, fmt.Errorf("machineconfig/%s: spec.config: %w", c.Name, err)
	}
	return parsed, nil
}

// Entries lists what the config demands of a disk.
func (c *Config) Entries() ([]ondisk.Entry, error) {
	parsed, err := c.Ignition()
	if err != nil {
		return nil, err
	}
	entries, err := ondisk.Expected(parsed)
	if err != nil {
		return nil, fmt.Errorf("machineconfig/%s: %w", c.Name, err)
	}
	return ondisk.AsOf(c.Release(), entries), nil
}

// HoldsContentOf reports whether the spec hashes to the given rendered name.
func (c *Config) HoldsContentOf(name string) bool {
	_, hash, ok := ondisk.SplitRenderedName(name)
	return ok && slices.Contains(c.derive().hashes(), hash)
}

// Release is the OpenShift version that rendered the config, or "".
func (c *Config) Release() string { return c.Annotations[ondisk.ReleaseVersionKey] }

// Restorable returns the config under name, fit to be created again. It has no
// labels, since a role label would make it a merge input, and no owner unless
// pool is a live one, since a stale owner would have it garbage-collected.
func (c *Config) Restorable(name string, pool *mcfgv1.MachineConfigPool) *Config {
	restored := &Config{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: c.Annotations}, Spec: c.Spec, RawSpec: c.RawSpec}
	if pool != nil && pool.UID != "" && pool.DeletionTimestamp == nil {
		restored.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pool, mcfgv1.GroupVersion.WithKind("MachineConfigPool"))}
	}
	return restored
}

// RenderedFor is the pool in a rendered config's name, or "".
func RenderedFor(config string) string {
	pool, _, _ := ondisk.SplitRenderedName(config)
	return pool
}

var renderedName = regexp.MustCompile(`rendered-[a-z0-9.-]+?-[0-9a-f]{32}`)

// RenderedNamesIn finds the names of rendered configs in any text.
func RenderedNamesIn(text string) []string { return renderedName.FindAllString(text, -1) }

// Digest covers what a render depends on, however it is spelt. It is "" for nil.
func Digest(config *Config) string {
	if config == nil {
		return ""
	}
	return digest(config.Labels, config.Spec)
}

func digest(labels map[string]string, spec any) string {
	// Both came from JSON.
	var tree any
	data, _ := json.Marshal(map[string]any{"labels": labels, "spec": spec})
	_ = json.Unmarshal(data, &tree)
	data, _ = json.Marshal(WithoutBlanks(tree))
	return ondisk.Checksum(data)
}

// WithoutBlanks drops, in place, what the API server may: nulls, and empty lists and objects.
func WithoutBlanks(tree any) any {
	switch value := tree.(type) {
	case map[string]any:
		for key := range value {
			value[key] = WithoutBlanks(value[key])
		}
		maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil })
		if len(value) == 0 {
			return nil
		}
	case []any:
		for i := range value {
			value[i] = WithoutBlanks(value[i])
		}
		if len(value) == 0 {
			return nil
		}
	}
	return tree
}
