package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/archive"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// ErrNoBackup is what Backup returns if From is anything else.
var ErrNoBackup = archive.ErrNoBackup

// SinceBackup lists the objects that are not as a backup has them.
type SinceBackup struct {
	File     string    `json:"file"` // The backup.
	Made     time.Time `json:"made"` // When it was made.
	Objects  []Object  `json:"objects"`
	Warnings []string  `json:"warnings"`
	Unread   []ops.Gap `json:"unread"` // What the backup holds, and could not be read from the cluster.
}

// Object is one that differs.
type Object struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Status string `json:"status"` // added, removed or changed, since the backup.
	// Changes has the files, units and settings of a source MachineConfig, and the labels and fields of any object that has changed.
	Changes []ops.Change `json:"changes"`
}

// Backup compares the backup at From with the cluster. It calls open only for a backup.
func Backup(ctx context.Context, open func() (*ops.Cluster, error), options Options) (*SinceBackup, error) {
	then, made, err := archive.Open(ctx, options.From)
	if err != nil {
		return nil, err
	}
	target, err := open()
	if err != nil {
		return nil, err
	}
	now, err := archive.Collect(ctx, cluster.Of(target))
	if err != nil {
		return nil, err
	}
	result := &SinceBackup{File: options.From, Made: made, Objects: []Object{}, Warnings: []string{}, Unread: []ops.Gap{}}
	kinds := slices.Collect(maps.Keys(then.Objects))
	slices.SortFunc(kinds, func(a, b cluster.Kind) int { return cmp.Compare(a.Name, b.Name) })
	for _, kind := range kinds {
		if i := slices.IndexFunc(now.Unread, func(gap ops.Gap) bool { return gap.What == kind.Resource }); i >= 0 {
			result.Unread = append(result.Unread, now.Unread[i])
		} else {
			result.Objects = append(result.Objects, compareKind(kind, then.Objects[kind], now.Objects[kind], options.ShowSecrets)...)
		}
	}
	for _, gap := range then.Unread {
		if slices.ContainsFunc(slices.Collect(maps.Keys(now.Objects)), func(k cluster.Kind) bool { return k.Resource == gap.What && len(now.Objects[k]) > 0 }) {
			result.Warnings = append(result.Warnings, "the backup has no "+gap.What+", so those were not compared")
		}
	}
	if old, next := clusterID(then), clusterID(now); old != next && old != "" && next != "" {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the backup is of cluster %s, and this is cluster %s", old, next))
	}
	return result, nil
}

func clusterID(contents *archive.Contents) (id string) {
	for _, version := range contents.Objects[cluster.ClusterVersions] {
		id, _, _ = unstructured.NestedString(version.Object, "spec", "clusterID")
	}
	return id
}

func compareKind(kind cluster.Kind, then, now []*unstructured.Unstructured, showSecrets bool) (objects []Object) {
	pairs := map[string][2]*unstructured.Unstructured{}
	for side, list := range [][]*unstructured.Unstructured{then, now} {
		for _, object := range list {
			pair := pairs[object.GetName()]
			pair[side] = object
			pairs[object.GetName()] = pair
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		old, next := pairs[name][0], pairs[name][1]
		object := Object{kind.Name, name, diff.Changed, []ops.Change{}}
		switch {
		case old == nil:
			object.Status = diff.Added
		case next == nil:
			object.Status = diff.Removed
		default:
			object.Changes = compareFields(kind, fieldsOf(kind, old), fieldsOf(kind, next), showSecrets)
		}
		// A whole rendered config would bury the rest.
		if kind == cluster.Configs && (object.Status == diff.Changed || mco.RenderedFor(name) == "") {
			object.Changes = append(object.Changes, compareConfigs(old, next, showSecrets)...)
		}
		if object.Status != diff.Changed || len(object.Changes) > 0 {
			objects = append(objects, object)
		}
	}
	return objects
}

// compareConfigs takes nil for a side that does not exist.
func compareConfigs(old, next *unstructured.Unstructured, showSecrets bool) []ops.Change {
	before, oldErr := mco.As[mco.Config](old)
	after, nextErr := mco.As[mco.Config](next)
	before.Labels, after.Labels = nil, nil
	if mco.Digest(before) == mco.Digest(after) && oldErr == nil && nextErr == nil {
		return nil
	}
	changes, err := diff.Compare(before, after, showSecrets)
	note := "it is written differently, and sets the same"
	if err = errors.Join(oldErr, nextErr, err); err != nil {
		note = "it cannot be decoded: " + err.Error()
	} else if len(changes) > 0 || old == nil || next == nil {
		return changes
	}
	return []ops.Change{{Kind: diff.Section, Name: "spec", Status: diff.Changed, Notes: []string{note}}}
}

// fieldsOf has what people and upgrades change, and none of what changes all the time.
func fieldsOf(kind cluster.Kind, object *unstructured.Unstructured) map[string]any {
	object = object.DeepCopy()
	fields := map[string]any{"labels": object.GetLabels(), "spec": object.Object["spec"]}
	switch kind {
	case cluster.Configs:
		delete(fields, "spec")
	case cluster.Pools:
		unstructured.RemoveNestedField(object.Object, "spec", "configuration", "source")
	case cluster.Nodes:
		fields["currentConfig"] = object.GetAnnotations()[ondisk.CurrentConfigKey]
	case cluster.Secrets:
		fields["data"] = object.Object["data"]
	case cluster.ControllerConfigs:
		spec, _ := object.Object["spec"].(map[string]any)
		delete(fields, "spec")
		for key, value := range spec {
			fields["spec."+key] = value
		}
	}
	return fields
}

func compareFields(kind cluster.Kind, old, next map[string]any, showSecrets bool) []ops.Change {
	text := func(value any) []byte {
		// It came from JSON.
		tree, _ := mco.As[any](value)
		if *tree = mco.WithoutBlanks(*tree); *tree == nil {
			return nil
		}
		data, _ := yaml.Marshal(*tree)
		return data
	}
	changes := []ops.Change{}
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(next)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		before, after := text(old[name]), text(next[name])
		if slices.Equal(before, after) {
			continue
		}
		// No mask would find a secret in base64.
		change := ops.Change{Status: diff.Changed, Notes: []string{"it may hold a secret, and is not shown"}}
		if name != "data" && (kind != cluster.ControllerConfigs || !strings.HasPrefix(name, "spec.")) {
			change = diff.OnDisk(name, 0o644, before, after, showSecrets)
		}
		change.Kind, change.Name = diff.Section, name
		changes = append(changes, change)
	}
	return changes
}
