package change

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// Merged is a change once it has met a cluster.
type Merged struct {
	Present effects.Cluster
	// Edits has the deletions first, and also the objects that stay as they are.
	Edits   []mco.Edit
	Skipped []Skipped
	Unread  []cluster.Gap

	warnings lint.Warnings
	// absent is the error of a deletion that names nothing.
	absent error
}

// Merge reads the cluster, and works out each object as it would be afterwards.
func (c *Change) Merge(ctx context.Context, target *cluster.Cluster) (*Merged, error) {
	var kinds, names []string
	for _, object := range c.Objects {
		kinds, names = append(kinds, object.Kind), append(names, object.ref())
	}
	for _, d := range c.deletions {
		kinds, names = append(kinds, d.Kind), append(names, d.Ref())
	}
	kinds = slices.Compact(slices.Sorted(slices.Values(kinds)))
	p, err := readCluster(ctx, target, kinds, names)
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		if err := p.unread[kind]; err != nil && !target.Offline() {
			return nil, fmt.Errorf("the change has a %s, so this needs the %s: %w; %s", kind, cluster.ChangeKind(kind).Resource, err,
				p.gaps.Advice(target.Advice))
		}
	}
	m := &Merged{Present: p.Cluster, Skipped: append([]Skipped{}, c.Skipped...), Unread: p.gaps.List()}
	m.warnings.Add(c.Warnings.List()...)
	for _, d := range c.deletions {
		d.Live = p.objects[d.Ref()]
		m.Edits = append(m.Edits, d.Edit)
		switch resource := cluster.ChangeKind(d.Kind).Resource; {
		case !d.mustExist || p.mayHave(d.Edit):
		case p.unread[d.Kind] != nil:
			m.absent = fmt.Errorf("--delete: %s is not in the offline files; add the output of %s", d, target.Advice.Kube("get {text} -o yaml", resource))
		default:
			m.absent = fmt.Errorf("--delete: %s does not exist; %s lists them", d, target.Advice.Kube("get {text}", resource))
		}
	}
	for _, object := range c.Objects {
		if err := m.add(p, object); err != nil {
			return nil, err
		}
	}
	if names := c.behindBase(p); len(names) > 0 && target.Offline() {
		m.warnings.Addf("base-differs", "the offline files do not have the base's version of %s, so a cluster that has it would do otherwise "+
			"than is shown; preview against a newer backup", mco.ListNames(names))
	}
	return m, m.readNewSources(ctx, target, p)
}

// behindBase names the objects that an apply of the base would alter.
func (c *Change) behindBase(p *present) (names []string) {
	known := func(kind string) bool {
		return p.unread[kind] == nil && (kind != mco.KindConfig || p.Captured.Configs) && kind != mco.KindNode
	}
	for _, d := range c.deletions {
		if d.inBase && known(d.Kind) && p.objects[d.Ref()] == nil {
			names = append(names, d.String())
		}
	}
	for _, object := range mco.Filter(c.Objects, func(o *Object) bool { return o.earlier != nil && known(o.Kind) }) {
		old, live := *object, p.objects[object.ref()]
		old.Document = object.earlier
		if merged, _, err := old.mergedInto(live); err == nil && merged.Digest() != live.Digest() {
			names = append(names, object.edit().String())
		}
	}
	return names
}

// mayHave allows for offline files that lack the kind. A KubeletConfig then still shows as the owner of its configs.
func (p *present) mayHave(edit mco.Edit) bool {
	if edit.Live != nil || (edit.Kind == mco.KindConfig && !p.Captured.Configs) {
		return true
	}
	return p.unread[edit.Kind] != nil && slices.ContainsFunc(p.Configs, func(config metav1.ObjectMeta) bool {
		owns := func(owner metav1.OwnerReference) bool { return owner.Kind == edit.Kind && owner.Name == edit.Name }
		return slices.ContainsFunc(config.OwnerReferences, owns)
	})
}

func (m *Merged) add(p *present, object *Object) (err error) {
	edit := object.edit()
	edit.Live = p.objects[edit.Ref()]
	if p.unserved[edit.Kind] {
		return fmt.Errorf("%s: this cluster has no such kind, so the API would refuse it", edit.Place("kind"))
	}
	var kept []string
	if edit.Wanted, kept, err = object.mergedInto(edit.Live); err != nil {
		return fmt.Errorf("%s: it cannot be merged with the cluster's: %w", edit.Place(""), err)
	} else if err := checkSchema(edit, p.Release()); err != nil && object.Document != nil {
		return err
	}
	if len(kept) > 0 {
		m.warnings.Addf("field-kept", "%s: %s stays as it is in the cluster although the file leaves it out, since an apply removes only what an earlier one "+
			"has set; to remove a field, set it to null", edit.Place(""), mco.ListNames(kept))
	}
	if why := whyNotMerged(p, object, edit); why != "" {
		m.Skipped = append(m.Skipped, Skipped{edit.Kind, edit.Name, edit.File, edit.Place("") + " is not previewed: " + why})
	} else if edit.Kind == mco.KindNode && edit.Live == nil {
		m.warnings.Addf("no-effect", "%s: the cluster has no such node; check its name", edit.Place(""))
	} else {
		m.Edits = append(m.Edits, edit)
	}
	return nil
}

// whyNotMerged is "" unless the merge shows that more happens than a preview knows.
func whyNotMerged(p *present, object *Object, edit mco.Edit) string {
	switch {
	case edit.Kind == mco.KindNode && !p.Captured.Nodes:
		return "the nodes could not be read"
	case edit.Live == nil:
		return ""
	case object.merge == adding && dropsItems(mco.SpecOf[any](edit.Live), mco.SpecOf[any](edit.Wanted)):
		return "with musthave, its policy adds to the lists of the cluster's object, and does not replace them; use mustonlyhave"
	case edit.Kind == mco.KindNode:
		for _, key := range slices.Sorted(maps.Keys(labels.Merge(edit.Live.Annotations, edit.Wanted.Annotations))) {
			if strings.HasPrefix(key, cluster.Configs.Group+"/") && edit.Live.Annotations[key] != edit.Wanted.Annotations[key] {
				return "it changes the annotation " + key + ", which is the operator's; leave that out"
			}
		}
	}
	return ""
}

// dropsItems reports whether a list has lost or changed one of its items.
func dropsItems(old, next any) bool {
	switch was := old.(type) {
	case map[string]any:
		now, _ := next.(map[string]any)
		return slices.ContainsFunc(slices.Collect(maps.Keys(was)), func(key string) bool { return dropsItems(was[key], now[key]) })
	case []any:
		now, _ := next.([]any)
		return len(now) < len(was) || !reflect.DeepEqual(was, now[:len(was)])
	}
	return false
}

// readNewSources is for a pool that would select configs which none does now.
func (m *Merged) readNewSources(ctx context.Context, target *cluster.Cluster, p *present) error {
	for _, edit := range m.Edits {
		if edit.Kind == mco.KindPool && edit.Wanted != nil {
			pool, _ := mco.As[mco.Pool](edit.Wanted)
			if err := p.readConfigs(ctx, target, p.SourceNames(pool)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Preview renders every pool as the operator would after the change.
func (m *Merged) Preview(showSecrets bool) (effects.Result, error) {
	if m.absent != nil {
		return effects.Result{}, m.absent
	}
	result, err := effects.Of(m.Present, m.Edits, showSecrets)
	result.Warnings = append(m.warnings.List(), result.Warnings...)
	return result, err
}

// Step is what happens to one object.
type Step struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Action string `json:"action"` // create, change or delete.
	File   string `json:"file"`   // The file that holds the object, or that held it in the base.
}

// Steps leaves out the objects that stay as they are.
func (m *Merged) Steps() []Step {
	steps := []Step{}
	for _, edit := range m.Edits {
		step := Step{edit.Kind, edit.Name, "change", edit.File}
		if edit.Wanted == nil {
			step.Action = "delete"
		} else if edit.Live == nil {
			step.Action = "create"
		}
		// Offline files may lack an object that the user deletes.
		if edit.Alters() || (edit.Wanted == nil && edit.File == "") {
			steps = append(steps, step)
		}
	}
	return steps
}
