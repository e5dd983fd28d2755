package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// SelfRevert is what a node says of its own revert.
type SelfRevert ondisk.SelfRevertReport

// SelfRevertOf is nil unless the node has reverted itself, and has not finished that update since. The node wrote the report, so its texts are cut.
func SelfRevertOf(node mco.Node) *SelfRevert {
	text := node.Annotations[ondisk.SelfRevertKey]
	if text == "" {
		return nil
	}
	report, err := ondisk.ParseRecord[SelfRevert](ondisk.SelfRevertKey, []byte(text))
	finished := node.Done() && node.Has() == mco.System{Config: report.To, Image: report.ToImage}
	if err != nil || !advice.IsName(report.From) || !advice.IsName(report.To) || (finished && report.Incomplete == "") {
		return nil
	}
	// A backtick would let the text pass for advice.
	plain := func(text string) string {
		return fmt.Sprintf("%.400s", strings.ReplaceAll(redact.Text(mco.PlainReason(text)), "`", "'"))
	}
	report.Evidence = report.Evidence[:min(len(report.Evidence), 8)]
	for i, line := range report.Evidence {
		report.Evidence[i] = plain(line)
	}
	report.Incomplete = plain(report.Incomplete)
	return &report
}

// Summary follows the node's name.
func (r SelfRevert) Summary() string {
	text := "reverted itself to " + mco.System{Config: r.From, Image: r.FromImage}.String() + ", since " + strings.Join(r.Evidence, "; ")
	if r.Incomplete != "" {
		text += "; its OS was not put back: " + r.Incomplete
	}
	return text
}

// IsOf reports whether it is the pool's target that the node has reverted.
func (r SelfRevert) IsOf(pool *mco.Pool, image mco.PoolImage) bool {
	return r.To == pool.Spec.Configuration.Name && (r.ToImage == "" || image.Image == "" || r.ToImage == image.Image)
}

// Failure says why a pool's target should go to no further node.
type Failure struct {
	Revision int
	// Why is such as "revision 3 was undone".
	Why string
	// Undoable is set while the revision is the pool's last change. Sources then has the Ref of each object that it changed.
	Undoable bool
	Sources  []string
}

// FailureOf is nil unless the last that is known of a pool's target is that it failed or was undone. A node's own report counts
// even where no driver has seen it. The Snapshot's records are used as far as they could be read.
func FailureOf(s *mco.Snapshot, pool *mco.Pool, members []mco.Node) *Failure {
	target, image := pool.Spec.Configuration.Name, s.ImageOf(pool)
	if !pool.Spec.Paused && !slices.ContainsFunc(members, func(n mco.Node) bool { return !n.Done() || n.Current() != target || image.Differs(n.Image()) }) {
		// It was let through, and every node has taken it.
		return nil
	}
	history, _ := Rollouts.All(s)
	slices.SortFunc(history, func(a, b Rollout) int { return cmp.Compare(a.Revision, b.Revision) })
	failure, cleared := History(history).failureOf(pool.Name, target, image)
	for _, node := range members {
		if report := SelfRevertOf(node); failure == nil && report != nil && report.IsOf(pool, image) && report.Revision > cleared {
			failure = &Failure{Revision: report.Revision, Why: fmt.Sprintf("in revision %d, %s reverted itself", report.Revision, node.Name)}
		}
	}
	if last, err := History(history).LastChange(pool.Name); failure != nil && err == nil && last.Revision == failure.Revision && last.Verb == Start {
		failure.Undoable = true
		for _, source := range last.Sources {
			failure.Sources = append(failure.Sources, source.Name)
		}
	}
	return failure
}

// failureOf also gives the last revision that succeeded with the target.
func (h History) failureOf(poolName, target string, image mco.PoolImage) (failure *Failure, cleared int) {
	for _, r := range h.Of(poolName) {
		pool := r.Pool(poolName)
		end := r.Destination(RolloutNode{Pool: poolName})
		// A build that has left no image says nothing against one that was built since.
		isTarget := func(recorded string) bool { return !pool.Layered || image.Image == "" || image.Image == recorded }
		leadsThere := end.Config == target && isTarget(end.Image)
		switch {
		case r.Verb == Restart || pool.Held:
		case leadsThere && r.Phase == Succeeded:
			failure, cleared = nil, r.Revision
		case leadsThere && r.Phase == Running:
			// Someone is trying it again, behind gates.
			failure = nil
		case leadsThere && r.Blame != "":
			failure = &Failure{Revision: r.Revision, Why: fmt.Sprintf("revision %d failed: %s", r.Revision, r.Blame)}
		case !leadsThere && r.Verb == Undo && pool.Before == target && isTarget(pool.BeforeImage) && failure == nil:
			failure = &Failure{Revision: r.Revision, Why: fmt.Sprintf("revision %d took it back", r.Revision)}
		}
	}
	return failure, cleared
}
