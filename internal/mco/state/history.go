package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Kept is how many revisions a History keeps.
const Kept = 20

// History is every stored revision, oldest first.
type History []Rollout

// Where keeps the revisions that match.
func (h History) Where(match func(Rollout) bool) History { return mco.Filter(h, match) }

// Of keeps the revisions of a pool, or all if that is "".
func (h History) Of(pool string) History {
	return h.Where(func(r Rollout) bool { return pool == "" || r.Overlaps(pool) })
}

// Next is the number of a new revision.
func (h History) Next() int {
	if len(h) == 0 {
		return 1
	}
	return h[len(h)-1].Revision + 1
}

// Open lists the unended rollouts of any of the pools.
func (h History) Open(pools ...string) History {
	return h.Where(func(r Rollout) bool { return r.Phase == Running && r.Overlaps(pools...) })
}

// Successor is the first later revision that has changed any of r's pools, or 0.
func (h History) Successor(r Rollout) int {
	later := h.Where(func(o Rollout) bool {
		return o.Revision > r.Revision && o.Overlaps(r.PoolNames()...) && (o.Verb != Restart || r.Verb == Restart)
	})
	if len(later) == 0 {
		return 0
	}
	return later[0].Revision
}

// Unfinished lists the changes that have not succeeded, and are still their pools' last.
func (h History) Unfinished() History {
	return h.Where(func(r Rollout) bool { return r.Phase != Succeeded && r.Verb != Restart && h.Successor(r) == 0 })
}

// LastChange is what an undo of a pool, or of any, is about. An unfinished one comes before a later success elsewhere.
func (h History) LastChange(pool string) (Rollout, error) {
	changes, unfinished := h.Of(pool).Where(func(r Rollout) bool { return r.Verb != Restart }), h.Unfinished().Of(pool)
	switch {
	case len(unfinished) > 1:
		return Rollout{}, ambiguous(unfinished, "unfinished")
	case len(unfinished) == 1:
		return unfinished[0], nil
	case len(changes) == 0:
		return Rollout{}, errors.New("there is no rollout to undo; for a change that was applied without this tool, " +
			"give the good version with -f, or --delete NAME")
	}
	return changes[len(changes)-1], nil
}

func ambiguous(h History, how string) error {
	return fmt.Errorf("revisions %d and %d are both %s; name pool/%s or pool/%s",
		h[0].Revision, h[1].Revision, how, h[0].Pools[0].Name, h[1].Pools[0].Name)
}

// UndoneBy is the finished undo of a revision, or 0.
func (h History) UndoneBy(revision int) int {
	if i := slices.IndexFunc(h, func(r Rollout) bool { return r.Phase == Succeeded && slices.Contains(r.Undoes, revision) }); i >= 0 {
		return h[i].Revision
	}
	return 0
}

// Pick finds a revision. Without a number it takes the one that is under way, or else the last.
func (h History) Pick(client advice.Client, pool string, revision int) (Rollout, error) {
	candidates := h.Of(pool).Where(func(r Rollout) bool { return revision == 0 || r.Revision == revision })
	switch open := candidates.Where(func(r Rollout) bool { return r.Phase == Running }); {
	case len(open) > 1:
		return Rollout{}, ambiguous(open, "under way")
	case len(open) == 1:
		return open[0], nil
	case len(candidates) > 0:
		return candidates[len(candidates)-1], nil
	case revision != 0:
		return Rollout{}, fmt.Errorf("there is no revision %d; %s lists them", revision, client.MCO("rollout history"))
	case pool != "":
		return Rollout{}, fmt.Errorf("there has been no rollout of pool/%s; %s lists the others", pool, client.MCO("rollout history"))
	}
	return Rollout{}, fmt.Errorf("there has been no rollout; %s makes one", client.MCO("rollout start -f FILE"))
}

// Expired lists what is past Kept, but for a rollout that has not succeeded and is still its pools' last.
// So is an undo, which may be all that says that a pool's target has failed.
func (h History) Expired() History {
	return h[:max(len(h)-Kept, 0)].Where(func(r Rollout) bool {
		return (r.Phase == Succeeded && r.Verb != Undo) || (r.Phase != Running && h.Successor(r) != 0)
	})
}

// OfJob keeps the revisions that a Job was given.
func (h History) OfJob(name string) History {
	return h.Where(func(r Rollout) bool { return r.Job == name })
}
