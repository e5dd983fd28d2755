package planning

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// ForUndo takes revisions back. The edits bring their sources to what they were before.
func ForUndo(f Facts, reversal decide.Reversal, edits Edits, previews []effects.Pool) (*Draft, error) {
	d, last, back := newDraft(f), reversal[len(reversal)-1], reversal.Record(f.Snapshot)
	if err := d.addSources(edits); err != nil {
		return nil, err
	} else if len(back.Pools) == 0 {
		return nil, fmt.Errorf("the pools of revision %d no longer exist", last.Revision)
	}
	d.Record.Undoes, d.Record.Pools, d.Record.Nodes = back.Undoes, back.Pools, back.Nodes
	d.Record.Strategy.MaxUnavailable = cmp.Or(f.Record.Strategy.MaxUnavailable, last.Strategy.MaxUnavailable)
	var numbers []string
	for _, revision := range back.Undoes {
		numbers = append(numbers, strconv.Itoa(revision))
	}
	d.Title = "Undo revision " + strings.Join(numbers, ", ")
	d.OldTargets = map[string]string{}
	for i, pool := range back.Pools {
		d.OldTargets[pool.Name] = pool.After
		d.Record.Pools[i].OldBuild = d.oldBuildOf(f.Snapshot.Pool(pool.Name))
	}
	for _, preview := range previews {
		d.followRender(preview)
	}
	d.holdArbiter()
	decide.WorstFirst(&d.Record, f.Snapshot, last.Culprit)
	for i, pool := range d.Record.Pools {
		d.Record.Pools[i].WasPaused = pool.WasPaused || d.endsOffTarget(pool)
	}
	return d, d.validate()
}

// followRender is for old sources that do not render the old config. If old-config is waived, nodes go to whatever they do render.
func (d *Draft) followRender(preview effects.Pool) {
	old, listed := d.OldTargets[preview.Name]
	switch {
	case !listed && preview.Verdict != effects.Unchanged:
		// It was made since, and selects one of the sources.
		d.Record.Pools = append(d.Record.Pools, d.asFound(d.Snapshot.Pool(preview.Name)))
	case !listed && d.Edits.reach(d.Snapshot, d.Snapshot.Pool(preview.Name)):
		held := d.asFound(d.Snapshot.Pool(preview.Name))
		held.Held = true
		d.Record.Pools = append(d.Record.Pools, held)
		return
	case !listed || !preview.Exact || preview.Rendered == old:
		return
	}
	pool := &d.Record.Pools[slices.Index(d.Record.PoolNames(), preview.Name)]
	pool.After, pool.Goal = exactRender(preview), ""
	pool.AfterImage, pool.GoalImage = "", ""
	d.Record.Nodes = slices.DeleteFunc(d.Record.Nodes, func(n state.RolloutNode) bool { return n.Pool == preview.Name })
	d.Previews = append(d.Previews, preview)
}

// endsOffTarget is true of a pool that must stay paused, or the operator would move its nodes again.
func (d *Draft) endsOffTarget(pool state.RolloutPool) bool {
	return slices.ContainsFunc(d.Record.Nodes, func(n state.RolloutNode) bool { return n.Pool == pool.Name && d.Record.To(n) != pool.After })
}
