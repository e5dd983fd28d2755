package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// checkCluster asks whether now is a safe time.
func (w *workflow) checkCluster(ctx context.Context) {
	layered, err := w.Cluster.LayeredPools(ctx)
	if slices.Contains(layered, w.pool.Name) || w.node.Layered() {
		err = fmt.Errorf("pool/%s uses image layering, where config and image must move together and annotations cannot drive that; replace the machine", w.pool.Name)
	}
	w.Check("not-layered", err)
	if !w.queued {
		w.Check("update-in-flight", w.inFlightProblem())
	}
	if !w.queued || w.next {
		w.Check("availability", w.availabilityProblem(ctx))
	}
	if w.target == nil || !w.mustPause() {
		return
	}
	w.Check("gitops", plan.GitOps("pool", w.pool, "set spec.paused to true"))
	upgrading, err := w.Cluster.Upgrading(ctx)
	if upgrading {
		err = fmt.Errorf("the cluster is upgrading, and that hangs for as long as pool/%s is paused; wait for it or, if this node is what holds it up, skip this check and unpause right after the reset", w.pool.Name)
	}
	w.Check("upgrade", err)
	if err := w.Snapshot.ArbiterWaits(w.pool); err != nil {
		w.Check("arbiter", err)
	}
}

// mustPause reports whether the operator would send the node back to the pool's target.
func (w *workflow) mustPause() bool {
	return !w.pool.Spec.Paused && w.target.Name != w.pool.Spec.Configuration.Name
}

func (w *workflow) inFlightProblem() error {
	ours := w.resuming && w.record.Triggered && w.node.Desired() == w.record.Target
	switch {
	case ours:
		return nil
	case !w.node.Ready() && w.disk.system.InTransit:
		return errors.New("the node is shutting down or still starting, and may come back by itself; give it a few minutes")
	case !w.node.Ready() && !w.disk.system.DaemonRuns:
		// Its annotations are the last words of a daemon that is gone.
		return nil
	case w.node.Draining():
		return fmt.Errorf("the operator is draining or uncordoning the node, and the daemon will then apply the config it began with; wait, or clear what blocks the drain (%s)",
			w.Advice().Kube("get pdb -A"))
	case w.node.Updating():
		return fmt.Errorf("the daemon is updating the node to %s, and an update cannot be cancelled; wait until it is Done or Degraded", mco.NameOrDamaged(w.node.Desired()))
	}
	return nil
}

func (w *workflow) availabilityProblem(ctx context.Context) error {
	// Once the daemon is acting on our reset, refusing would only leave it unwatched.
	if w.resuming && w.record.Triggered && w.node.Updating() && w.node.Ready() {
		return nil
	}
	// Its etcd member is down only until it is revived, and the reboot comes after that.
	down := w.Snapshot.NodesWhere(func(n mco.Node) bool { return n.ControlPlane() && !n.Ready() && n.Name != w.node.Name })
	if w.node.ControlPlane() && !w.node.Ready() && len(down) > 0 {
		return fmt.Errorf("control-plane nodes go one at a time, and %s is NotReady too; %s revives this one without a reboot",
			down[0].Name, w.Advice().MCO("reset --host {address}", w.node.Address()))
	}
	return w.Cluster.AdmitUpdates(ctx, w.Snapshot, mco.Updates{AtOnce: []mco.Node{w.node}, InTurn: w.released()})
}

// released lists the nodes that the operator goes on to update, once this one is Done and the missing configs are back.
func (w *workflow) released() []mco.Node {
	if w.target == nil {
		return nil
	}
	freed := append(w.Snapshot.Dependents(restoredNames(w.restore)...), w.node)
	if w.mustPause() {
		freed = slices.DeleteFunc(freed, func(n mco.Node) bool { return w.Snapshot.PoolOf(n) == w.pool })
	}
	return slices.DeleteFunc(w.Snapshot.HeldUpBy(freed...), func(n mco.Node) bool { return n.Name == w.node.Name })
}

// recheck repeats, on fresh data, the checks whose answer can change while we
// wait for an answer, a Lease or a drain.
func (w *workflow) recheck(ctx context.Context) error {
	pool, wasAlive := w.pool, w.node.Ready()
	if err := w.refresh(ctx); err != nil {
		return err
	}
	switch {
	case w.record.rebooted(w.node):
		if w.record.Triggered {
			return nil
		}
		return errors.New("the node has rebooted since the plan was made")
	case w.node.Ready() != wasAlive && !w.record.Triggered:
		return errors.New("the node has come back or gone down since the plan was made")
	case w.pool.Name != pool.Name || w.pool.Spec.Configuration.Name != pool.Spec.Configuration.Name || (pool.Spec.Paused && !w.pool.Spec.Paused):
		return fmt.Errorf("pool/%s has changed since the plan was made", pool.Name)
	}
	if err := w.inFlightProblem(); err != nil && !w.Skips("update-in-flight") {
		return busyError{err}
	}
	w.Forget()
	for _, finding := range w.restore {
		if err := w.setsOffOthers(ctx, finding.Config); err != nil {
			return err
		}
	}
	if w.Skips("availability") {
		return nil
	}
	if err := w.availabilityProblem(ctx); err != nil {
		return busyError{err}
	}
	return nil
}

// busyError marks a late refusal that waiting may cure.
type busyError struct{ error }

func (e busyError) Unwrap() error { return e.error }
