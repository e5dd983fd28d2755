package restore

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

// wanted picks the names to restore, and says in the plan what it leaves out.
func wanted(p *plan.Plan, s *mco.Snapshot, asked []string) (names []string, _ error) {
	if len(asked) == 0 {
		return missing(p, s), nil
	}
	for _, name := range sets.List(sets.New(asked...)) {
		switch {
		case !strings.HasPrefix(name, "rendered-"):
			return nil, fmt.Errorf("%q is not a rendered config, whose name is rendered-POOL-HASH; give no name to find the missing ones", name)
		case s.HasConfig(name):
			p.Notef("%s exists, and is left as it is.", name)
		default:
			names = append(names, name)
		}
	}
	return names, nil
}

// inFull completes the start of a hash. If pools have the same content, that means the config of each.
func inFull(s *mco.Snapshot, given []string) (names []string, _ error) {
	for _, start := range given {
		matches, err := ondisk.CompleteName(start, append(s.ConfigNames(), s.MissingOfBuilds()...))
		if err != nil {
			return nil, err
		} else if len(matches) == 0 {
			matches = []string{start}
		}
		names = append(names, matches...)
	}
	return names, nil
}

// missing reports nothing as missing if the offline files hold no MachineConfigs at all.
func missing(p *plan.Plan, s *mco.Snapshot) []string {
	if !s.Captured.Configs {
		p.Warnf("The offline files hold no MachineConfigs, so it is not known which are missing. Add the output of %s, or name the config.",
			s.Advice.Kube("get mc -o yaml"))
		return nil
	}
	names, complete := s.MissingConfigs(), s.Captured.Nodes && s.Captured.Pools
	if !complete {
		p.Warnf("The offline files lack pools or nodes, so a config that only those name is not noticed. Add the output of %s.",
			s.Advice.Kube("get mcp,nodes -o yaml"))
	}
	if damage := damagedAnnotations(s); damage != nil && len(names) > 0 {
		// One node's annotation must not keep the others from their config.
		p.Warnf("No restore can help a node that names no config: %v.", damage)
	} else if damage == nil && len(names) == 0 && complete {
		p.Notef("Every config that a pool or node names exists.")
	}
	noteBuilds(p, s)
	return names
}

// describe puts what will follow into the plan.
func describe(p *plan.Plan, s *mco.Snapshot, e missingconfig.Effects) {
	switch {
	case !s.Captured.Nodes:
		p.Warnf("The offline files hold no nodes, so what would follow is not known.")
	case len(e.Updates().Nodes()) == 0:
		p.Notef("No update is waiting, so no node drains or reboots.")
	}
	if stalled := beyond(e.Resuming, e.Recovering); len(stalled) > 0 {
		p.Warnf("A stalled update resumes at once on %s, even in a paused pool. Expect a drain and a reboot.", listed(stalled))
	}
	if len(e.Recovering) > 0 {
		p.Warnf("Before 4.20 a layered node leaves Degraded with a drain and a reboot, even in a paused pool. Expect that at once on %s.", listed(e.Recovering))
	}
	if len(e.Following) > 0 {
		p.Warnf("The operator then goes on to update %s in turn, with drains and reboots. To prevent that, pause their pool first.", listed(e.Following))
	}
	if len(e.Forced) > 0 {
		p.NeedsConfirmation = true
		p.Warnf("A force file waits on %s. It is removed first, since it would drain and reboot its node as soon as the config is back.", listed(e.Forced))
	}
	p.Disrupt(plan.MayReboot, mco.NodeNames(e.Updates().Nodes())...)
	p.Disrupt(plan.DrainAndReboot, mco.NodeNames(e.Recovering)...)
}

// layeredAdvice is the way out for layered nodes, which a reset cannot free one at a time.
const layeredAdvice = "these nodes are layered, and before 4.20 they reboot as they leave Degraded. " +
	"A daemon that starts while its config is missing needs no reboot. " +
	"So delete the daemon's pod on each of them, wait until the new ones run, and only then skip this check"

func onlyLayered(e missingconfig.Effects) bool {
	return len(e.Recovering) > 0 && len(e.Recovering) == len(e.Updates().Nodes())
}

// moving lists the nodes that may go to their pool's target. A pool that is not paused may be about to render without a source.
func moving(s *mco.Snapshot, e missingconfig.Effects) []mco.Node {
	return append(mco.Filter(beyond(e.Dependents, e.Resuming), func(n mco.Node) bool { return s.PoolOf(n) != nil && !s.PoolOf(n).Spec.Paused }), e.Resuming...)
}

// changedSince fails if more would follow than the user has agreed to.
func changedSince(agreed, now missingconfig.Effects) error {
	if nodes := beyond(now.Forced, agreed.Forced); len(nodes) > 0 {
		return fmt.Errorf("a force file has appeared on %s since the plan was made; run the command again", listed(nodes))
	}
	if nodes := beyond(now.Updates().Nodes(), agreed.Updates().Nodes()); len(nodes) > 0 {
		return fmt.Errorf("%s would now be updated too; run the command again to see the new plan", listed(nodes))
	}
	return nil
}

// toAwait lists the configs that will be back, and the nodes that have to notice. It includes the nodes that still
// complain of a config which is back already, so that running an interrupted restore again finishes it.
func toAwait(s *mco.Snapshot, restoring, asked []string) (back []string, nodes []mco.Node) {
	back = slices.Clone(restoring)
	for _, n := range s.NodesWhere(mco.Node.Degraded) {
		if name := mco.ConfigMissingIn(n.Reason()); s.HasConfig(name) && (len(asked) == 0 || slices.Contains(asked, name)) {
			back = append(back, name)
		}
	}
	return back, mco.Filter(s.Dependents(back...), func(n mco.Node) bool { return n.Degraded() || slices.ContainsFunc(restoring, n.Names) })
}

// judge says whether a node has recovered, now that the configs are back.
func judge(n mco.Node, back []string, client advice.Client) await.Verdict {
	switch {
	case !n.Degraded():
		return await.Verdict{}
	// The old reason stays for the whole of a resumed update.
	case slices.Contains(back, mco.ConfigMissingIn(n.Reason())) || n.Reason() == "" || n.Updating():
		return await.Verdict{Waiting: "it has yet to leave Degraded"}
	}
	return await.Verdict{Failed: fmt.Errorf("%s is now %s for another reason, which %s looks into: %s",
		n.Name, n.State(), client.MCO("doctor node/{name}", n.Name), mco.PlainReason(n.Reason()))}
}

// beyond lists the nodes that are not among the others.
func beyond(nodes, others []mco.Node) []mco.Node {
	names := sets.New(mco.NodeNames(others)...)
	return mco.Filter(nodes, func(n mco.Node) bool { return !names.Has(n.Name) })
}

func listed(nodes []mco.Node) string { return mco.ListNames(mco.NodeNames(nodes)) }
