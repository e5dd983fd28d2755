package hold

import (
	"cmp"
	"context"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Cordon is one job's hold on a node. The daemon ends every update with an uncordon, whoever had cordoned the node.
// So a job that finds the cordon of an admin, or of another job, keeps it: it notes it, and puts it back afterwards.
type Cordon struct {
	Cluster *cluster.Cluster
	Owner   state.Owner
	// Found is what Finds said before the job, if the job's record has that. With ByNobody, a cordon that we made
	// and that has no owner is the job's, since earlier releases wrote none. With ByAdmin, the node ends cordoned.
	Found state.Owner
	// Stuck, if set, is told what holds a drain up, in place of the report.
	Stuck func(string)
	Seen  *Seen
}

// Finds says who had cordoned the node before the job: ByNobody, ByOperator, or ByAdmin for a cordon that must be kept.
// It looks past what an interrupted run of the job has done, and needs no Cluster.
func (c Cordon) Finds(node mco.Node, now time.Time) state.Owner {
	switch owner := state.CordonOwner(node); {
	case c.Found == state.ByAdmin || state.CordonKeeper(node, now) != state.ByNobody:
		return state.ByAdmin
	case owner == state.ByNobody || c.owns(node):
		return state.ByNobody
	case owner == state.ByOperator:
		return cmp.Or(c.Found, state.ByOperator)
	}
	return state.ByAdmin
}

// Annotated reports whether the node has annotations that GiveBack, Finish or Forget has yet to remove for the job.
func (c Cordon) Annotated(node mco.Node) bool {
	repairs := c.Owner == state.ByRepair && node.Annotations[state.CordonedForKey] != ""
	return repairs || c.keeps(node) || c.Owner.Is(state.Owner(node.Annotations[state.CordonedByKey]))
}

// Take cordons the node, or keeps the cordon that it has.
func (c Cordon) Take(ctx context.Context, name string) error { return c.change(ctx, name, c.take) }

// Drain is Take, and then evicts the pods if the node is Ready.
func (c Cordon) Drain(ctx context.Context, node mco.Node, report func(string)) error {
	if err := c.Take(ctx, node.Name); err != nil {
		return err
	}
	if c.Stuck == nil {
		c.Stuck = report
	}
	return c.Cluster.Drain(ctx, node, report, c.Stuck)
}

// Keep comes before an update that needs no cordon of ours. It writes the annotations of Take, and does not cordon.
func (c Cordon) Keep(ctx context.Context, name string) error { return c.change(ctx, name, c.keep) }

// GiveBack is for a job that stops before the node's update. It removes the job's own cordon, unless the operator
// now drains the node. It never cordons. If the uncordon releases other updates, the caller has to admit them.
func (c Cordon) GiveBack(ctx context.Context, name string) error {
	return c.change(ctx, name, c.giveBack)
}

// Finish is for a node that is Done after its update. It puts a kept cordon back, or else removes the job's own
// if that is still there. It reports whether the node is cordoned afterwards.
func (c Cordon) Finish(ctx context.Context, name string) (cordoned bool, err error) {
	err = c.change(ctx, name, func(node mco.Node, now time.Time) wanted {
		want := c.finish(node, now)
		cordoned = want.held
		return want
	})
	return cordoned, err
}

// Forget removes the job's annotations and leaves the cordon as it is, for a node that is the operator's from now on.
func (c Cordon) Forget(ctx context.Context, name string) error { return c.change(ctx, name, c.forget) }

func (c Cordon) owns(node mco.Node) bool {
	owner := state.CordonOwner(node)
	noOwner := owner == state.ByAdmin && node.Annotations[state.CordonedByKey] == "" && state.SetByUs(node, "unschedulable")
	return c.Owner.Is(owner) || (noOwner && (c.Found == state.ByNobody || c.Found == state.ByOperator))
}

// keeps is true of an annotation of any age.
func (c Cordon) keeps(node mco.Node) bool {
	keeper := cmp.Or(state.Owner(node.Annotations[state.CordonKeptByKey]), state.ByRepair)
	return node.Annotations[state.CordonKeptKey] != "" && c.Owner.Is(keeper)
}

func (c Cordon) take(node mco.Node, now time.Time) wanted {
	want := c.keep(node, now)
	if !node.Spec.Unschedulable {
		want.held = true
		want.annotations[state.CordonedByKey] = string(c.Owner)
	}
	return want
}

func (c Cordon) keep(node mco.Node, now time.Time) wanted {
	want := wanted{node.Spec.Unschedulable, map[string]string{}}
	found := c.Finds(node, now)
	// This lets the run after a killed repair go on with the update, even on a node that is not drained.
	if found != state.ByAdmin && c.Owner == state.ByRepair {
		want.annotations[state.CordonedForKey] = node.Desired()
	}
	if found != state.ByAdmin || c.Owner.Is(state.CordonKeeper(node, now)) {
		return want
	}
	want.annotations[state.CordonKeptKey] = now.UTC().Format(time.RFC3339)
	want.annotations[state.CordonKeptByKey] = string(c.Owner)
	// An old owner would count again once we have put the cordon back.
	if state.CordonOwner(node) != state.Owner(node.Annotations[state.CordonedByKey]) {
		want.annotations[state.CordonedByKey] = ""
	}
	return want
}

func (c Cordon) giveBack(node mco.Node, now time.Time) wanted {
	want := c.forget(node, now)
	if c.owns(node) && c.Finds(node, now) == state.ByNobody {
		want.held = false
	}
	return want
}

func (c Cordon) finish(node mco.Node, now time.Time) wanted {
	want := c.giveBack(node, now)
	switch kept := c.Found == state.ByAdmin || state.CordonKeeper(node, now) != state.ByNobody; {
	case kept && node.Draining() && !node.DrainedByOperator():
		// The operator has yet to finish its uncordon, and would remove the cordon again.
		return wanted{held: node.Spec.Unschedulable}
	case kept:
		want.held = true
	case c.Found != "" && node.Done() && node.DrainedByOperator() && !node.Draining():
		// After a first boot the daemon has no update to finish, so nobody else ends the cordon of the one that failed.
		want.held = false
	}
	return want
}

func (c Cordon) forget(node mco.Node, now time.Time) wanted {
	want := wanted{node.Spec.Unschedulable, map[string]string{}}
	// Another job's name stays while its cordon does, or while we keep that cordon for it.
	recorded := state.Owner(node.Annotations[state.CordonedByKey])
	if c.Owner.Is(recorded) || (state.CordonOwner(node) != recorded && !c.keeps(node)) {
		want.annotations[state.CordonedByKey] = ""
	}
	if c.keeps(node) || state.CordonKeeper(node, now) == state.ByNobody {
		want.annotations[state.CordonKeptKey] = ""
		want.annotations[state.CordonKeptByKey] = ""
	}
	if c.Owner == state.ByRepair {
		want.annotations[state.CordonedForKey] = ""
	}
	return want
}

type cordonRule func(node mco.Node, now time.Time) wanted

func (c Cordon) change(ctx context.Context, name string, rule cordonRule) error {
	_, err := patchNode(ctx, c.Cluster, c.Seen, name, func(node mco.Node) cluster.Fields {
		return rule(node, c.Cluster.Now()).patch(node, "unschedulable", node.Spec.Unschedulable)
	})
	return err
}
