package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

// check is for a new revision, whose nodes are arranged.
func (r *run) check(ctx context.Context, s *mco.Snapshot) error {
	if r.record.Strategy.MaxUnavailable != "" && !slices.ContainsFunc(r.record.Pools, func(p state.RolloutPool) bool { return decide.PoolRank(p.Name) <= 0 }) {
		return errors.New("the control plane goes one node at a time; drop --max-unavailable")
	}
	r.checkMoves(ctx, s)
	if r.record.Verb == state.Undo {
		r.checkRelease(s)
		return nil
	}
	r.Check("other-rollout", cmp.Or(r.noHistory, r.otherRollout(r.history.Open(r.record.PoolNames()...))))
	r.checkHealth(ctx, s)
	operators, err := cluster.List[configv1.ClusterOperator](ctx, r.cluster, cluster.ClusterOperators, "")
	if r.record.DegradedOperators = decide.NewlyDegraded(r.record, operators, s.Pools); len(r.record.DegradedOperators) > 0 {
		r.Warnf("These ClusterOperators were already Degraded and will not stop the rollout: %s.", mco.ListNames(r.record.DegradedOperators))
	}
	r.Check("operators", err)
	if r.record.Strategy.UndoOnFailure {
		r.checkRelease(s)
		r.Check("ssh", r.sshProblem(ctx, s))
	}
	return nil
}

// checkMoves is also what a takeover has to pass, since the cluster may have changed since the start.
func (r *run) checkMoves(ctx context.Context, s *mco.Snapshot) {
	r.checkUpgrade(ctx)
	r.checkTimeout()
	r.checkAnnotations(s)
	if r.record.Verb != state.Restart {
		r.checkPools(ctx, s)
	}
	if r.record.Verb == state.Undo {
		r.checkCordons(s)
	} else if r.record.Verb == state.Start && r.record.Rendered {
		r.checkRendered(ctx, s)
	}
}

// checkAnnotations keeps a node's own text out of the record, from where it would reach gates, and come back in an undo.
func (r *run) checkAnnotations(s *mco.Snapshot) {
	var problems []error
	for _, node := range r.record.Nodes {
		if live, _ := s.Node(node.Name); live.Damage() != nil {
			problems = append(problems, fmt.Errorf("%w; run %s", live.Damage(), r.Advice().MCO("reset node/{name}", node.Name)))
		}
	}
	r.Check("annotations", errors.Join(problems...))
}

// checkRendered is for a change that has no preview, since it is applied already.
func (r *run) checkRendered(ctx context.Context, s *mco.Snapshot) {
	byTarget := map[string][]mco.Node{}
	for _, node := range r.record.Nodes {
		if live, _ := s.Node(node.Name); node.State == state.Pending {
			byTarget[r.record.To(node)] = append(byTarget[r.record.To(node)], live)
		}
	}
	r.CheckUpdates(ctx, s, byTarget)
}

func (r *run) otherRollout(open state.History) error {
	if len(open) == 0 {
		return nil
	}
	return fmt.Errorf("revision %d, by %s, is under way here; see %s, and let it finish or end it with %s",
		open[0].Revision, open[0].User, statusOf(r.Advice(), open[0]), abortOf(r.Advice(), open[0]))
}

func (r *run) checkUpgrade(ctx context.Context) {
	upgrading, err := r.cluster.Upgrading(ctx)
	if upgrading {
		err = errors.New("the cluster is upgrading, so the pools' targets may change at any time; wait for it to finish")
	}
	r.Check("upgrade", err)
}

// checkTimeout refuses a run that would pause the pools, and be cut off before any node could pass.
func (r *run) checkTimeout() {
	if r.options.Timeout != 0 && slices.ContainsFunc(r.record.Nodes, state.In(state.Pending)) {
		r.Check("timeout", decide.FitsTimeout(r.record.Strategy, r.options.Timeout, r.cluster.Now()))
	}
}

func (r *run) checkPools(ctx context.Context, s *mco.Snapshot) {
	layered, err := r.cluster.LayeredPools(ctx)
	owned, missing := []error{r.owned}, map[string]bool{}
	for _, pool := range r.record.Pools {
		live := s.Pool(pool.Name)
		if !pool.Held && (slices.Contains(layered, pool.Name) || slices.ContainsFunc(s.Members(live), mco.Node.Layered)) {
			err = fmt.Errorf("pool/%s uses image layering, where a node's config and image must move together, and annotations cannot drive that; let the operator roll it out", pool.Name)
		}
		if !live.Spec.Paused {
			owned = append(owned, plan.GitOps("pool", live, "set spec.paused to true"))
		}
	}
	r.Check("not-layered", err)
	r.Check("gitops", errors.Join(owned...))
	var problems []error
	for _, node := range r.record.Nodes {
		live, _ := s.Node(node.Name)
		if live.Damage() != nil {
			continue
		}
		needed := []string{live.Current()}
		// The operator renders a pool's target, and nothing else.
		if to := r.record.To(node); to != r.record.Pool(node.Pool).After {
			needed = append(needed, to)
		}
		for _, name := range needed {
			if node.State == state.Pending && name != "" && !s.HasConfig(name) && !missing[name] && name != r.record.Pool(node.Pool).After {
				missing[name] = true
				problems = append(problems, fmt.Errorf("%s needs %s, which is missing; run %s", node.Name, mco.NameOrDamaged(name), r.Advice().MCO("restore-rendered {name}", name)))
			}
		}
	}
	r.Check("configs-exist", errors.Join(problems...))
}

// checkHealth wants every node sound, since one that is not uses up the allowance and hides what the change does.
func (r *run) checkHealth(ctx context.Context, s *mco.Snapshot) {
	var ailing plan.Alike
	for _, node := range r.record.Nodes {
		if live, _ := s.Node(node.Name); node.Excused {
			ailing.Add(node.Name, decide.WhyUnavailable(live))
		}
	}
	var problem error
	if lines := ailing.Lines(); len(lines) > 0 {
		problem = fmt.Errorf("%s; see %s. If this is skipped, they go last and count as unavailable until they are healthy", mco.ListNames(lines), r.Advice().MCO("doctor"))
	}
	r.Check("pool-health", problem)
	if first := r.record.Names(state.In(state.Pending)); len(first) > 0 {
		live, _ := s.Node(first[0])
		r.Check("availability", r.cluster.Admit(ctx, decide.WithMaxUnavailable(r.record.Strategy, s), []mco.Node{live}))
	}
}

// checkRelease refuses a way back that crosses releases.
func (r *run) checkRelease(s *mco.Snapshot) {
	var problem error
	for _, node := range r.record.Nodes {
		live, _ := s.Node(node.Name)
		for _, config := range []string{live.Current(), live.Desired()} {
			if now, then := s.ReleaseOf(config), s.ReleaseOf(r.record.To(node)); now != then && now != "" && then != "" {
				problem = fmt.Errorf("%s would go between releases %s and %s, and an undo never crosses a release; roll a fix forward with %s, without --on-failure=undo",
					node.Name, now, then, r.Advice().MCO("rollout start -f FILE"))
			}
		}
	}
	r.Check("same-release", problem)
}

// sshProblem tries the only way into a canary that the change has taken down.
func (r *run) sshProblem(ctx context.Context, s *mco.Snapshot) error {
	if r.options.Detach {
		return fmt.Errorf("--on-failure=undo needs SSH to rescue a node that the change takes down, and a Job has none. "+
			"If this is skipped, the undo stops at such a node, and %s finishes it from a workstation", resumeOf(r.Advice(), r.record))
	} else if r.cluster.Offline() {
		return plan.ErrNeedsNode
	}
	names := r.record.Names(func(n state.RolloutNode) bool { return n.Canary })
	if pending := r.record.Names(state.In(state.Pending)); len(names) == 0 {
		names = pending[:min(len(pending), 1)]
	}
	options := r.options.Nodes
	// The undo may come when nobody is there to answer.
	options.Via, options.Image, options.SSH.BeforePrompt = node.SSH, "", nil
	access, err := node.NewAccess(r.cluster, options, "rollout", r.Report)
	if err != nil {
		return err
	}
	nodes := s.NodesWhere(func(n mco.Node) bool { return slices.Contains(names, n.Name) })
	problems := make([]error, len(nodes))
	access.Each(nodes, func(i int, n mco.Node) {
		_, err := access.Inspect(ctx, n, node.Query{})
		problems[i] = errors.Join(err, access.HaveAgent(n))
	})
	if via := r.options.Nodes.Via; via == node.Debug || via == node.Daemon {
		problems = append(problems, fmt.Errorf("--via=%s rules SSH out", via))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("--on-failure=undo needs SSH to rescue a node that the change takes down: %w", err)
	}
	return nil
}
