package planning

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var errNoPool = errors.New("no pool selects these MachineConfigs, so no node would get them; check their role labels")

// Edits are the sources that a command names: MachineConfigs, and the objects that the operator generates those from.
type Edits []mco.Edit

// SourcesIn passes over the other objects of a change, provided that they stay as they are.
func SourcesIn(all []mco.Edit, client advice.Client) (edits Edits, err error) {
	instead := map[string]string{
		mco.KindPool: "apply that first", mco.KindNode: fmt.Sprint("move the node with ", client.MCO("pool add-node POOL NODE")),
		mco.KindMachineConfiguration: "apply that first, since it touches no node",
	}
	for _, edit := range all {
		switch _, _, rendered := ondisk.SplitRenderedName(edit.Name); {
		case instead[edit.Kind] != "" && edit.Alters():
			return nil, fmt.Errorf("%s would change, and a rollout changes only what goes into a pool's config; %s", edit.Place(""), instead[edit.Kind])
		case instead[edit.Kind] != "":
		case edit.Kind == mco.KindOSConfig && (edit.Live == nil) != (edit.Wanted == nil):
			return nil, fmt.Errorf("%s would be created or deleted, and a rollout takes no pool into or out of image mode; "+
				"see what that does with %s, and apply it yourself", edit.Place(""), client.MCO("preview -f FILE"))
		case edit.AsksRebuild():
			return nil, fmt.Errorf("%s: a rollout does not apply the annotation %s; take it out. To try a rebuild on canaries, pause the pool, "+
				"set the annotation, and run %s", edit.Place(""), mco.RebuildKey, client.MCO("rollout start pool/NAME"))
		case edit.ChangesTrustedCA():
			return nil, fmt.Errorf("%s: every node gets that at once, whatever is paused, so no canary can try it; apply it by itself first",
				edit.Place("spec.additionalTrustedCA"))
		case rendered && edit.Kind == mco.KindConfig:
			return nil, fmt.Errorf("%s is a rendered config; change its sources, which %s names", edit, client.MCO("blame pool/NAME"))
		case edit.Wanted != nil && edit.Live != nil && edit.Live.DeletionTimestamp != nil:
			return nil, fmt.Errorf("%s is being deleted; run this again once it is gone", edit)
		default:
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// NoSources is the error of a change that holds nothing to roll out.
func NoSources(others OtherKinds) error {
	if len(others) == 0 {
		return errors.New("there is no MachineConfig in the change, and nothing that the operator generates one from")
	}
	return errors.New("there is no MachineConfig in the change; the files hold only " + mco.ListNames(others))
}

// reach goes by each source before and after.
func (edits Edits) reach(s *mco.Snapshot, pool *mco.Pool) bool {
	return slices.ContainsFunc(edits, func(e mco.Edit) bool {
		return generated.Reaches(e.Live, pool, s.Pools) || generated.Reaches(e.Wanted, pool, s.Pools)
	})
}

// ForChange rolls out some edits, or takes back with them a change that has no record.
func ForChange(f Facts, edits Edits, previews []effects.Pool) (*Draft, error) {
	d := newDraft(f)
	if err := d.addSources(edits); err != nil {
		return nil, err
	} else if len(d.Edits) == 0 {
		return d, d.nothingToApply(edits)
	}
	// With several sources, any pool that selects one may render something else half-way.
	for _, preview := range previews {
		if live := f.Snapshot.Pool(preview.Name); preview.Verdict != effects.Unchanged || d.Edits.reach(f.Snapshot, live) {
			d.addPool(live, preview)
		}
	}
	if len(d.Record.Pools) == 0 {
		return nil, errNoPool
	}
	d.holdArbiter()
	if f.Record.Verb == state.Undo {
		d.Title = "Undo: " + mco.ListNames(d.Record.Change())
		for i := range d.Record.Pools {
			decide.AimAtOldImage(&d.Record.Pools[i], f.Snapshot)
		}
		decide.WorstFirst(&d.Record, f.Snapshot, "")
		return d, d.validate()
	}
	d.Title = "Roll out: " + mco.ListNames(d.Record.Change())
	return d, cmp.Or(decide.Arrange(&d.Record, f.Snapshot, f.Order), d.validate())
}

// addSources records the sources that differ.
func (d *Draft) addSources(edits Edits) error {
	for _, edit := range slices.SortedFunc(slices.Values(edits), mco.InOrderOfWrites) {
		if !edit.Alters() {
			continue
		}
		before, beforeErr := d.keep(edit.Live)
		after, afterErr := d.keep(edit.Wanted)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		d.Edits = append(d.Edits, edit)
		d.Record.Sources = append(d.Record.Sources, state.Source{Name: edit.Ref(), Before: before, After: after})
	}
	return nil
}

// keep gives the Version of a source, which may be nil, without what the server adds. The finalizers tell which pools it has configs for.
func (d *Draft) keep(source *mco.Object) (state.Version, error) {
	if source == nil {
		return state.Version{}, nil
	}
	header := metav1.ObjectMeta{Name: source.Name, Labels: source.Labels, Annotations: source.Annotations, Finalizers: source.Finalizers}
	object, err := json.Marshal(mco.Object{TypeMeta: source.TypeMeta, ObjectMeta: header, Spec: source.Spec})
	d.Blobs[record.BlobName(object)] = object
	return state.Version{Digest: source.Digest(), Secret: record.BlobName(object)}, err
}

func (d *Draft) addPool(live *mco.Pool, preview effects.Pool) {
	pool := d.asFound(live)
	pool.After = exactRender(preview)
	pool.Held = preview.Exact && preview.Verdict == effects.Unchanged && d.Record.Verb == state.Start
	// Nothing else shows when the operator has looked at a mirror set.
	pool.Differs = !preview.Exact && preview.Verdict == effects.OK && slices.ContainsFunc(d.Edits, func(e mco.Edit) bool { return mco.Generates(e.Kind) })
	pool.OldBuild = d.oldBuildOf(live)
	d.Record.Pools = append(d.Record.Pools, pool)
	if !pool.Held {
		d.Previews = append(d.Previews, preview)
	}
	// The preview speaks of the operator, which drains no node of a cluster with one master.
	members := d.Snapshot.Members(live)
	drainHidden := len(members) == 1 && members[0].SingleReplica() && !members[0].ControlPlane()
	if preview.Verdict == effects.OK && !d.Snapshot.HasConfig(pool.After) && !drainHidden {
		d.Impacts[decide.Move{From: pool.Before, To: pool.After}] = decide.ImpactOf(preview.Drain, preview.Reboot)
	}
}

// oldBuildOf is "" unless the draft changes the spec of the pool's MachineOSConfig.
func (d *Draft) oldBuildOf(pool *mco.Pool) string {
	image := d.Snapshot.ImageOf(pool)
	changes := func(e mco.Edit) bool {
		return e.Kind == mco.KindOSConfig && e.Name == image.Config.Name && e.ChangesSpec()
	}
	if image.Config == nil || !slices.ContainsFunc(d.Edits, changes) {
		return ""
	}
	// No build has that name, so any will do.
	return cmp.Or(image.CurrentBuild(), "none")
}

// exactRender is "" where only the operator's render will tell.
func exactRender(preview effects.Pool) string {
	if preview.Exact {
		return preview.Rendered
	}
	return ""
}

// nothingToApply leaves the edits in the draft, for the check that they have reached the nodes.
func (d *Draft) nothingToApply(edits Edits) error {
	const applied = "the cluster has these MachineConfigs already"
	if d.Record.Verb == state.Undo {
		return fmt.Errorf(applied+". -f takes the good version, and --delete a config that was added; "+
			"if the sources are right and a node is stuck, use %s", d.Snapshot.Advice.MCO("reset node/NAME"))
	}
	for _, other := range d.History.Unfinished() {
		affected := func(pool *mco.Pool) bool { return other.Overlaps(pool.Name) && edits.reach(d.Snapshot, pool) }
		if other.Verb == state.Start && slices.ContainsFunc(d.Snapshot.Pools, affected) {
			return fmt.Errorf(applied+", and %w", unfinished(d.Snapshot.Advice, other))
		}
	}
	reached := func(pool *mco.Pool) bool { return edits.reach(d.Snapshot, pool) }
	if !slices.ContainsFunc(d.Snapshot.Pools, reached) && slices.ContainsFunc(edits, func(e mco.Edit) bool { return e.Wanted != nil }) {
		return errNoPool
	}
	d.Title = "The cluster has these MachineConfigs already"
	d.Idle = true
	d.Edits = edits
	return nil
}
