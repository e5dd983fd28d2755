package poolmembers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// degradedPatience outlasts a daemon's retry.
const degradedPatience = 2 * time.Minute

const (
	// From 4.22 the operator gives a node the labels of the pool that it first booted into, until it has the second annotation.
	firstConfigKey   = "machineconfiguration.openshift.io/firstPivotConfig"
	labelsAppliedKey = "machineconfiguration.openshift.io/customPoolLabelsApplied"
)

func (w *workflow) planMoves(ctx context.Context, nodes []mco.Node, relabel relabeller) error {
	machines, unread := cluster.List[machinev1.Machine](ctx, w.cluster, cluster.Machines, cluster.MachineNamespace)
	if apierrors.IsNotFound(unread) {
		unread = nil
	} else if unread != nil && !errors.Is(unread, cluster.ErrNotCaptured) {
		return unread
	}
	d, err := w.facts.decide(nodes, machines, relabel)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	for _, m := range d.arrived {
		w.Notef("%s is in pool/%s already.", m.node.Name, m.to.Name)
		w.planTaints(ctx, m)
	}
	for _, m := range d.released {
		w.Warnf("%s was left by the deleted pool/%s, and the operator takes it over too.", m.node.Name, mco.RenderedFor(m.node.Desired()))
	}
	if len(d.moves)+len(d.conflicts) > 0 {
		preflight.OnePool.Report(w, cmp.Or(errors.Join(d.conflicts...), unread))
	}
	if len(d.moves) == 0 {
		return nil
	}
	if err := w.readEffects(ctx, d.moves); err != nil {
		return err
	}
	if err := w.checkMoves(ctx, d.moves, unread); err != nil {
		return err
	}
	w.NeedsConfirmation = true
	for _, t := range takeovers(d.moves) {
		if !t.begun() {
			w.planSync(t)
		}
		w.planWait(t...)
	}
	for _, m := range d.moves {
		w.Locks = append(w.Locks, lock.ForPool(m.to.Name), lock.ForNode(w.facts.Snapshot, m.node))
		if slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Name == m.node.Name }) {
			w.planTaints(ctx, m)
		}
		if m.relabels() {
			w.planRelabel(m)
			w.planWait(m)
		}
	}
	return nil
}

// planRelabel does not drain first, since the operator leaves a cordoned node alone.
func (w *workflow) planRelabel(m move) {
	what, permissions := "node/"+m.node.Name, cluster.Nodes.Permissions("", "patch")
	if m.machine != nil {
		what = "machine/" + m.machine.Name + " and " + what
		permissions = append(permissions, cluster.Machines.Permissions(cluster.MachineNamespace, "patch")...)
	}
	fields, described := cluster.Fields{}, []string{}
	for key, value := range m.add {
		fields[key] = value
		described = append(described, key+"="+value)
	}
	for _, key := range m.remove {
		fields[key] = nil
		described = append(described, key+"-")
	}
	slices.Sort(described)
	w.AddWrite("Label "+what+" "+mco.ListNames(described), func(ctx context.Context, writer cluster.Writer) error {
		if !writer.DryRun() {
			if err := w.awaitTurn(ctx, m); err != nil {
				return err
			}
		}
		return w.relabel(ctx, writer, m, fields)
	}, permissions)
}

// relabel looks once more, since a pool or a label may have appeared while the node waited its turn.
func (w *workflow) relabel(ctx context.Context, writer cluster.Writer, m move, fields cluster.Fields) error {
	s, err := w.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	reread := func() (err error) {
		if m.node, err = w.cluster.Node(ctx, m.node.Name); err != nil {
			return err
		}
		if pool, err := mco.PoolFor(m.labels(), s.Pools); err != nil {
			return fmt.Errorf("pools or labels have changed since the plan was made, and %s would have no pool: %w", m.node.Name, err)
		} else if pool.Name != m.to.Name {
			return fmt.Errorf("pools or labels have changed since the plan was made, and %s would be in pool/%s", m.node.Name, pool.Name)
		}
		return nil
	}
	// The Machine's labels are copied onto its Node, so it goes first.
	if m.machine != nil {
		if m.machine, err = cluster.Get[machinev1.Machine](ctx, w.cluster, cluster.Machines, m.machine.Namespace, m.machine.Name); err != nil {
			return err
		}
		if err := reread(); err != nil {
			return err
		}
		patch := cluster.Fields{"spec": cluster.Fields{"metadata": cluster.Fields{"labels": fields}}}
		if err := writer.Patch(ctx, cluster.Machines, m.machine, patch); err != nil {
			return err
		}
	}
	if err := reread(); err != nil {
		return err
	}
	metadata := cluster.Fields{"labels": fields}
	if first := s.Pool(mco.RenderedFor(m.node.Annotations[firstConfigKey])); first != nil && mco.Custom(first) {
		metadata["annotations"] = cluster.Fields{labelsAppliedKey: ""}
	}
	return writer.Patch(ctx, cluster.Nodes, m.node, cluster.Fields{"metadata": metadata})
}

func (w *workflow) awaitTurn(ctx context.Context, m move) error {
	if m.effect != "" {
		if err := w.AwaitTurn(ctx, m.node.Name); err != nil {
			return err
		}
	}
	return w.sameDestination(ctx, m)
}

// sameDestination reads the node's new pool again, and fails if the plan no longer holds for it.
func (w *workflow) sameDestination(ctx context.Context, m move) error {
	pool, err := cluster.Get[mco.Pool](ctx, w.cluster, cluster.Pools, "", m.to.Name)
	switch {
	case err != nil:
		return err
	case pool.Spec.Paused && !m.settled():
		return fmt.Errorf("pool/%s has been paused since the plan was made", pool.Name)
	case pool.Spec.Configuration.Name != m.to.Spec.Configuration.Name:
		return fmt.Errorf("the target of pool/%s has changed since the plan was made", pool.Name)
	}
	if now := w.cluster.Layering(ctx).ImageOf(pool); now.Known && (now.Image != m.image.Image || now.Wait() != "") {
		return fmt.Errorf("the image of pool/%s has changed since the plan was made", pool.Name)
	}
	return nil
}

// planWait is for moves to one pool. Each of them adds one timeout.
func (w *workflow) planWait(moves ...move) {
	timeout := time.Duration(len(moves)) * cmp.Or(w.Timeout, plan.DefaultTimeout)
	w.Add(plan.Step{
		Description: "Wait for " + mco.ListNames(namesOf(moves)) + " to be Done in pool/" + moves[0].to.Name,
		Repeats:     true,
		Do: func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			_, err := await.Done(ctx, w.cluster, namesOf(moves), func(node, phase string) { w.Report(node + ": " + phase) }, w.judge(moves[0]))
			if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return retry.Permanent(fmt.Errorf("timed out after %s: %w; see %s", timeout, err, w.Advice().MCO("doctor")))
			}
			return err
		},
	}, cluster.Nodes.Permissions("", "watch"))
}

// judge is for any node that goes to the move's pool.
func (w *workflow) judge(m move) func(mco.Node) (await.Verdict, error) {
	degradedSince := map[string]time.Time{}
	return func(node mco.Node) (await.Verdict, error) {
		now := w.cluster.Now()
		// The reason for a second pool stays until the daemon has finished whatever it does next.
		if !node.Degraded() || node.Updating() || mco.BlamesSeveralPools(node.Reason()) {
			delete(degradedSince, node.Name)
		} else if since, seen := degradedSince[node.Name]; !seen {
			degradedSince[node.Name] = now
		} else if now.Sub(since) > degradedPatience {
			return await.Verdict{}, fmt.Errorf("%s is Degraded: %s; see %s",
				node.Name, mco.PlainReason(node.Reason()), w.Advice().MCO("doctor node/{name}", node.Name))
		}
		if m.arrived(node) {
			return await.Verdict{}, nil
		}
		return await.Verdict{Waiting: string(node.Phase(m.to))}, nil
	}
}

// takeover holds the moves to one pool of nodes that have their labels already. The node controller ignores the
// deletion of a pool, and takes over all of its nodes, in an order of its own, when their new pool changes in any way.
type takeover []move

func takeovers(moves []move) (all []takeover) {
	for _, m := range moves {
		if m.relabels() {
			continue
		}
		if i := slices.IndexFunc(all, func(t takeover) bool { return t[0].to == m.to }); i >= 0 {
			all[i] = append(all[i], m)
		} else {
			all = append(all, takeover{m})
		}
	}
	return all
}

// begun is true once the operator has sent one of the nodes on. It then takes the rest by itself.
func (t takeover) begun() bool {
	return slices.ContainsFunc(t, func(m move) bool { return !m.waiting() })
}

// in has the nodes as a later snapshot shows them.
func (t takeover) in(s *mco.Snapshot) (now takeover) {
	for _, m := range t {
		if node, found := s.Node(m.node.Name); found {
			m.node = node
			now = append(now, m)
		}
	}
	return now
}

// disrupted lists the nodes that will drain or reboot.
func (t takeover) disrupted() (nodes []mco.Node) {
	for _, m := range t {
		if m.effect != "" {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

// admit has each node pass as the first, since the operator picks.
func (w *workflow) admit(ctx context.Context, s *mco.Snapshot, nodes []mco.Node) error {
	for _, node := range nodes {
		updates := mco.Updates{AtOnce: []mco.Node{node}, InTurn: nodes}
		if err := preflight.Availability.Run(ctx, preflight.Updates{Cluster: w.cluster, Snapshot: s, Updates: updates}); err != nil {
			return err
		}
	}
	return nil
}

func (w *workflow) planSync(t takeover) {
	to := t[0].to
	description := "Annotate pool/" + to.Name + ", so that the operator takes over " + mco.ListNames(namesOf(t))
	if len(t) > 1 {
		atOnce := min(len(t), mco.MaxUnavailable(to, len(w.facts.Members(to))))
		description += fmt.Sprintf(", in its own order and up to %d at a time", atOnce)
	}
	w.AddWrite(description, func(ctx context.Context, writer cluster.Writer) error {
		if !writer.DryRun() && !preflight.Availability.Skipped(w) {
			s, err := w.cluster.Snapshot(ctx)
			if err != nil {
				return err
			}
			if now := t.in(s); now.begun() {
				return nil
			} else if err := w.admit(ctx, s, now.disrupted()); err != nil {
				return err
			}
		}
		if err := w.sameDestination(ctx, t[0]); err != nil {
			return err
		}
		return writer.Sync(ctx, to.Name)
	}, cluster.Pools.Permissions("", "patch"))
}
