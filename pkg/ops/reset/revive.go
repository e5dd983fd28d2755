package reset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// revivalTime allows for pulling the daemon's image.
const revivalTime = 10 * time.Minute

// revival brings back a node whose daemon cannot run.
type revival struct{ *driver }

// write leaves currentconfig, and creates no force file yet. The daemon's
// validation then fails, which holds it until the node has been drained.
func (r revival) write(ctx context.Context) error {
	live, err := r.cluster.Node(ctx, r.node.Name)
	if err != nil || r.record.Rebooted(live) || r.daemonRuns(ctx, live) {
		return err
	}
	s, err := r.readSurvey(ctx)
	if err != nil {
		return err
	}
	if _, err := r.removeLeftovers(ctx, live); err != nil {
		return err
	}
	request := r.rewrite(s)
	request.Restart = true
	if r.disk.config != nil {
		request.MarkRescue(r.disk.config.Name, r.target.Name)
	}
	err = r.apply(ctx, live, request)
	if errors.Is(err, node.ErrOvertaken) {
		// A daemon outlives its kubelet. It has applied the target itself, which leaves only the restart.
		err = r.apply(ctx, live, ondisk.Request{BootID: r.record.BootID, OnConfig: r.target.Name, Restart: true})
	}
	if errors.Is(err, node.ErrRebooted) {
		return fmt.Errorf("%w by itself since the plan was made", err)
	}
	return err
}

func (r revival) daemonRuns(ctx context.Context, live mco.Node) bool {
	if !live.Ready() {
		return false
	}
	_, err := r.cluster.DaemonPod(ctx, live.Name)
	return err == nil
}

func (r revival) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, revivalTime)
	defer cancel()
	ready := false
	err := r.until(ctx, func(live mco.Node) (bool, error) {
		ready = live.Ready()
		// Working is what the daemon said before the node went down, unless it is for the target.
		reported := !live.Updating() || live.DrainedFor(r.target.Name)
		return r.record.Rebooted(live) || (live.BootID() == r.record.BootID && reported && r.daemonRuns(ctx, live)), nil
	})
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case ready:
		return fmt.Errorf("the node is Ready, but its daemon has not come back; see %s", r.listDaemons())
	}
	return fmt.Errorf("the node has the config's files and is still NotReady; see %s on %s. "+
		"If the bad config's network or kernel settings are still in effect, reboot the node and run this again", ondisk.VitalLogs, r.node.Address())
}

func (f *facts) listDaemons() advice.Command {
	return f.snapshot.Advice.Kube("get pods -n {name} -o wide", cluster.OperatorNamespace)
}

// drainInTurn asks again whether the node can be spared, since it now runs pods.
func (r revival) drainInTurn(ctx context.Context) error {
	live, err := r.cluster.Node(ctx, r.node.Name)
	if err != nil || live.Updating() || r.record.Rebooted(live) {
		return err
	}
	r.node = live
	if err := r.cordon().Take(ctx, live.Name); err != nil {
		return err
	}
	if err := r.AwaitTurn(ctx, live.Name); err != nil {
		return fmt.Errorf("the node is back, and its reboot has to wait: %w", err)
	}
	return r.drain(ctx)
}
