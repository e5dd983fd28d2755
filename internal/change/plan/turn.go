package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// settleTime is how long etcd and its guards may need after a node has come back.
const settleTime = 5 * time.Minute

// AwaitTurn waits until the availability check admits a node. It fails if
// nothing is under way that could change the answer.
func (p *Plan) AwaitTurn(ctx context.Context, name string) error {
	if preflight.Availability.Skipped(p) {
		return nil
	}
	s, err := p.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	var problem error
	lastMotion := time.Now()
	admitted := func(s *mco.Snapshot) (bool, error) {
		node, found := s.Node(name)
		if !found {
			return false, resolve.NoSuchNode(p.Advice(), name)
		}
		now := p.cluster.Admit(ctx, s, []mco.Node{node})
		switch {
		case now == nil:
			return true, nil
		case s.PeerUpdateInProgress(node, p.cluster.Now()):
			lastMotion = time.Now()
		case !errors.Is(now, mco.ErrEtcd) || time.Since(lastMotion) > settleTime:
			return false, now
		}
		if problem == nil || problem.Error() != now.Error() {
			p.Report(name + " waits its turn: " + now.Error())
		}
		problem = now
		return false, nil
	}
	if done, err := admitted(s); done || err != nil {
		return err
	}
	watched := cluster.Fleet
	if node, _ := s.Node(name); node.ControlPlane() {
		watched = slices.Concat(watched, cluster.EtcdWatches)
	}
	err = p.cluster.Until(ctx, watched, func(view cluster.View) (bool, error) {
		if done, err := admitted(view.Snapshot); !done && err == nil {
			return false, nil
		}
		// A watch can be behind.
		s, err := p.cluster.Snapshot(ctx)
		if err != nil {
			return false, err
		}
		return admitted(s)
	})
	if ctx.Err() != nil {
		return problem
	}
	return err
}
