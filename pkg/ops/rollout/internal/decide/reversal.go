package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Reversal is the revisions that an undo takes back, oldest first.
type Reversal state.History

// ReversalOf picks all after a revision or, if that is 0, the last. It never redoes by default.
func ReversalOf(h state.History, client advice.Client, pool string, toRevision int) (Reversal, error) {
	changes := h.Of(pool).Where(func(r state.Rollout) bool { return r.Verb != state.Restart && r.Revision > toRevision })
	if toRevision != 0 {
		wanted, err := h.Pick(client, "", toRevision)
		switch {
		case err != nil:
			return nil, err
		case wanted.Phase != state.Succeeded:
			return nil, fmt.Errorf("revision %d did not succeed, so you cannot go back to it; see %s", toRevision, client.MCO("rollout history"))
		case len(changes) == 0:
			return nil, fmt.Errorf("nothing has been rolled out since revision %d", toRevision)
		}
		return Reversal(changes), nil
	}
	last, err := h.LastChange(pool)
	if err != nil {
		return nil, err
	} else if last.Verb == state.Undo {
		return nil, fmt.Errorf("the last change, revision %d, is an undo already; to go further, name one of %s with --to-revision",
			last.Revision, client.MCO("rollout history"))
	}
	return Reversal{last}, nil
}

// Revisions lists their numbers.
func (v Reversal) Revisions() (numbers []int) {
	for _, r := range v {
		numbers = append(numbers, r.Revision)
	}
	return numbers
}

// Originals gives each source as it was before them all.
func (v Reversal) Originals() map[string]state.Version {
	originals := map[string]state.Version{}
	for _, r := range slices.Backward(v) {
		for _, source := range r.Sources {
			originals[source.Name] = source.Before
		}
	}
	return originals
}

// ModifiedExternally reports whether anyone else has changed a source, between the revisions or since.
func (v Reversal) ModifiedExternally(name, digest string) bool {
	if digest == v.Originals()[name].Digest {
		return false
	}
	for _, r := range slices.Backward(v) {
		for _, source := range r.Sources {
			if source.Name != name {
				continue
			}
			// One that was cut off may not have written it.
			if digest != source.After.Digest && (r.Rendered || digest != source.Before.Digest) {
				return true
			}
			digest = source.Before.Digest
		}
	}
	return false
}

// Record has the pools and nodes of the undo. Each node goes to where it was before the first revision of its pool.
func (v Reversal) Record(s *mco.Snapshot) state.Rollout {
	undo := state.Rollout{Verb: state.Undo, Undoes: v.Revisions()}
	for _, r := range v {
		for _, pool := range r.Pools {
			live := s.Pool(pool.Name)
			if live == nil {
				continue
			}
			i := slices.IndexFunc(undo.Pools, func(p state.RolloutPool) bool { return p.Name == pool.Name })
			if i < 0 {
				i = len(undo.Pools)
				undo.Pools = append(undo.Pools, state.RolloutPool{
					Name: pool.Name, WasPaused: live.Spec.Paused, Before: live.Spec.Configuration.Name, After: pool.Before, Held: true,
				})
				NoteImage(&undo.Pools[i], s, live)
			}
			back := &undo.Pools[i]
			// Only a rollout that has not put its pools back can answer for their pause.
			back.WasPaused = back.WasPaused && (r.Phase == state.Succeeded || pool.WasPaused)
			if pool.Held || !back.Held {
				continue
			}
			back.Held, back.Base, back.Goal = false, cmp.Or(live.Status.Configuration.Name, pool.Base), pool.Base
			back.BaseImage, back.GoalImage, back.AfterImage = baseImage(s, live, back.Base), pool.BaseImage, pool.BeforeImage
			for _, node := range r.Nodes {
				if node.Pool == pool.Name {
					if pool.Layered && node.FromImage == "" {
						// It had only just joined, and is better off with the pool's old image than with the stock OS.
						node.From = ""
					}
					undo.Nodes = append(undo.Nodes, state.RolloutNode{
						Name: node.Name, Pool: node.Pool, To: node.From, ToImage: node.FromImage, State: state.Pending, Skip: node.Skip,
					})
				}
			}
		}
	}
	live := byName(s)
	for i := range undo.Nodes {
		if node, found := live[undo.Nodes[i].Name]; found && node.Has() != undo.Origin(undo.Nodes[i]) {
			undo.Nodes[i].From, undo.Nodes[i].FromImage = node.Current(), node.Image()
		}
	}
	inheritCordons(&undo, v[len(v)-1], live)
	return undo
}

// WorstFirst fills in and orders the nodes of an undo. The culprit goes first and alone.
func WorstFirst(r *state.Rollout, s *mco.Snapshot, culprit string) {
	Sync(r, s)
	live := byName(s)
	rank := func(n state.RolloutNode) int {
		return slices.Index([]bool{n.Name == culprit, needsReset(live[n.Name]), !Available(live[n.Name]), true}, true)
	}
	slices.SortStableFunc(r.Nodes, func(a, b state.RolloutNode) int { return cmp.Compare(rank(a), rank(b)) })
	for i := range r.Nodes {
		// One that was skipped with the change on it gets its chance to go back.
		r.Nodes[i].Skip = r.Nodes[i].Skip && r.Nodes[i].State == state.Unchanged
		r.Nodes[i].Canary = r.Nodes[i].Name == culprit && r.Nodes[i].State == state.Pending
	}
}
