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
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

var errNoPool = errors.New("no pool selects these MachineConfigs, so no node would get them; check their role labels")

// Edit is a source before and after. Either may be nil.
type Edit struct {
	Name         string
	Live, Wanted *mco.Config
}

// Edits are the sources that a command names.
type Edits []Edit

// Validate refuses a rendered config.
func (edits Edits) Validate(client advice.Client) error {
	for _, edit := range edits {
		if _, _, rendered := ondisk.SplitRenderedName(edit.Name); rendered {
			return fmt.Errorf("machineconfig/%s is a rendered config; change its sources, which %s names", edit.Name, client.MCO("blame pool/NAME"))
		}
	}
	return nil
}

// selectedBy goes by the labels before and after.
func (edits Edits) selectedBy(pool *mco.Pool) bool {
	selects := func(c *mco.Config) bool { return c != nil && mco.Selects(pool.Spec.MachineConfigSelector, c.Labels) }
	return slices.ContainsFunc(edits, func(e Edit) bool { return selects(e.Live) || selects(e.Wanted) })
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
		if live := f.Snapshot.Pool(preview.Name); d.Edits.selectedBy(live) {
			d.addPool(live, preview)
		}
	}
	if len(d.Record.Pools) == 0 {
		return nil, errNoPool
	}
	d.holdArbiter()
	if f.Record.Verb == state.Undo {
		d.Title = "Undo: " + mco.ListNames(d.Record.Change())
		decide.WorstFirst(&d.Record, f.Snapshot, "")
		return d, d.validate()
	}
	d.Title = "Roll out: " + mco.ListNames(d.Record.Change())
	return d, cmp.Or(decide.Arrange(&d.Record, f.Snapshot, f.Order), d.validate())
}

// addSources records the sources that differ.
func (d *Draft) addSources(edits Edits) error {
	for _, edit := range slices.SortedFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Compare(a.Name, b.Name) }) {
		if mco.Digest(edit.Live) == mco.Digest(edit.Wanted) {
			continue
		}
		before, beforeErr := d.keep(edit.Live)
		after, afterErr := d.keep(edit.Wanted)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		d.Edits = append(d.Edits, edit)
		d.Record.Sources = append(d.Record.Sources, state.Source{Name: edit.Name, Before: before, After: after})
	}
	return nil
}

// keep gives the Version of a config, which may be nil, without what the server adds.
func (d *Draft) keep(config *mco.Config) (state.Version, error) {
	if config == nil {
		return state.Version{}, nil
	}
	header := metav1.ObjectMeta{Name: config.Name, Labels: config.Labels, Annotations: config.Annotations}
	object, err := json.Marshal(&mco.Config{ObjectMeta: header, RawSpec: config.RawSpec})
	d.Blobs[record.BlobName(object)] = object
	return state.Version{Digest: mco.Digest(config), Secret: record.BlobName(object)}, err
}

func (d *Draft) addPool(live *mco.Pool, preview effects.Pool) {
	pool := d.asFound(live)
	pool.After = exactRender(preview)
	pool.Held = preview.Exact && preview.Verdict == effects.Unchanged && d.Record.Verb == state.Start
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
		affected := func(pool *mco.Pool) bool { return other.Overlaps(pool.Name) && edits.selectedBy(pool) }
		if other.Verb == state.Start && slices.ContainsFunc(d.Snapshot.Pools, affected) {
			return fmt.Errorf(applied+", and %w", unfinished(d.Snapshot.Advice, other))
		}
	}
	if !slices.ContainsFunc(d.Snapshot.Pools, edits.selectedBy) && slices.ContainsFunc(edits, func(e Edit) bool { return e.Wanted != nil }) {
		return errNoPool
	}
	d.Title = "The cluster has these MachineConfigs already"
	d.Idle = true
	d.Edits = edits
	return nil
}
