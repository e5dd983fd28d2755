package plan

import (
	"context"
	"errors"
	"time"

	"github.com/oc-mco/oc-mco/internal/lookup"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// settleTime is how long etcd and its guards may need after a node has come back.
const settleTime = 5 * time.Minute

// AwaitTurn waits until the availability check admits a node. It fails if
// nothing is under way that could change the answer.
func (p *Plan) AwaitTurn(ctx context.Context, name string) error {
	said := ""
	for lastMotion := time.Now(); !p.Skips("availability"); {
		s, err := p.cluster.Snapshot(ctx)
		if err != nil {
			return err
		}
		node, found := s.Node(name)
		if !found {
			return lookup.NoSuchNode(name)
		}
		problem := p.cluster.Admit(ctx, s, []mco.Node{node})
		if problem == nil {
			return nil
		}
		if s.PeerInMotion(node, time.Now()) {
			lastMotion = time.Now()
		} else if !errors.Is(problem, mco.ErrEtcd) || time.Since(lastMotion) > settleTime {
			return problem
		}
		if problem.Error() != said {
			said = problem.Error()
			p.Report(name + " waits its turn: " + said)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return problem
		}
	}
	return nil
}
