package reset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// revivalTime allows for pulling the daemon's image.
const revivalTime = 10 * time.Minute

func (w *workflow) whyDaemonIsDown(ctx context.Context) (why, err error) {
	switch {
	case !w.node.Ready():
		return errors.New("the node is NotReady"), nil
	// An interrupted run may just have restarted it.
	case w.Cluster.Offline() || (w.resuming && w.record.RestartedPod != ""):
		return nil, nil
	}
	if _, err = w.Cluster.DaemonPod(ctx, w.node.Name); errors.Is(err, cluster.ErrNoDaemon) {
		return err, nil
	}
	return nil, err
}

func (w *workflow) reviving() bool { return w.daemonDown != nil && w.mode == Reapply }

// suspicion keeps a node that an update took down from getting the same config again.
func (w *workflow) suspicion() error {
	name := w.target.Name
	if rescued := w.disk.rescued; rescued != nil && rescued.From == name {
		return fmt.Errorf("the node was rescued from %s, and would get the same again; %s=%s", name, otherConfigAdvice, rescued.To)
	}
	if w.node.Ready() || w.node.Desired() != name || w.node.Current() == name || w.resuming || w.disk.config == nil || w.disk.config.Name != name {
		return nil
	}
	return fmt.Errorf("the node went down when it took %s, and would get the same again; %s=previous", name, otherConfigAdvice)
}

// planRevival comes after the aim: a daemon that came back to the old desiredConfig would apply it again.
func (w *workflow) planRevival() {
	if w.disk.vital.Pacemaker {
		w.Check("pacemaker", w.disk.vital.RestartProblem())
	}
	w.Notef("The daemon cannot do the work yet (%v), so the agent brings it back first.", w.daemonDown)
	w.Add(plan.Step{Description: "Have the agent write the config's files and units, and restart CRI-O and the kubelet", Do: w.inOldBoot(w.revive)})
	w.Add(plan.Step{Description: "Wait for Ready and the daemon", Do: w.awaitRevival})
	if !w.node.Ready() && !w.aloneInControlPlane() {
		w.Add(plan.Step{Description: "Drain " + w.node.Name + drainLosses, Do: w.inOldBoot(w.drainRevived)})
	}
}

// revive leaves currentconfig, and creates no force file yet. The daemon's
// validation then fails, which holds it until the node has been drained.
func (w *workflow) revive(ctx context.Context) error {
	n, err := w.Cluster.Node(ctx, w.node.Name)
	if err != nil || w.record.rebooted(n) || w.daemonIsUp(ctx, n) {
		return err
	}
	s, err := w.survey(ctx)
	if err != nil {
		return err
	}
	if _, err := w.removeLeftovers(ctx, n); err != nil {
		return err
	}
	request := s.rewrite()
	request.BootID, request.SaveAs, request.Restart = w.record.BootID, w.record.ID, true
	if w.disk.config != nil {
		request.MarkRescue(w.disk.config.Name, w.target.Name)
	}
	if _, err = w.Nodes.Apply(ctx, n, request); errors.Is(err, node.ErrRebooted) {
		return fmt.Errorf("%w by itself since the plan was made", err)
	}
	return err
}

func (w *workflow) daemonIsUp(ctx context.Context, node mco.Node) bool {
	if !node.Ready() {
		return false
	}
	_, err := w.Cluster.DaemonPod(ctx, node.Name)
	return err == nil
}

func (w *workflow) awaitRevival(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, revivalTime)
	defer cancel()
	alive := false
	err := w.Cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		node := nodes[0]
		alive = node.Ready()
		// Working is what the daemon said before the node went down, unless it is for the target.
		spoke := !node.Updating() || node.DrainedFor(w.target.Name)
		return w.record.rebooted(node) || (node.BootID() == w.record.BootID && spoke && w.daemonIsUp(ctx, node)), nil
	})
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case alive:
		return fmt.Errorf("the node is Ready, but its daemon has not come back; see %s", w.Advice().Kube("get pods -n {name} -o wide", cluster.OperatorNamespace))
	}
	return fmt.Errorf("the node has the config's files and is still NotReady; see %s on %s. "+
		"If the bad config's network or kernel settings are still in effect, reboot the node and run this again", ondisk.VitalLogs, w.node.Address())
}

// drainRevived asks again whether the node can be spared, since it now serves.
func (w *workflow) drainRevived(ctx context.Context) error {
	node, err := w.Cluster.Node(ctx, w.node.Name)
	if err != nil || node.Updating() || w.record.rebooted(node) {
		return err
	}
	w.node = node
	if err := w.Cluster.Writer().SetCordon(ctx, node.Name, true); err != nil {
		return err
	}
	if err := w.AwaitTurn(ctx, node.Name); err != nil {
		return fmt.Errorf("the node is back, and its reboot has to wait: %w", err)
	}
	return w.drain(ctx)
}
