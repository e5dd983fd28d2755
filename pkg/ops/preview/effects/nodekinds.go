package effects

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// warnOfRHEL names the nodes that would report Done without the change.
func (p *poolForecast) warnOfRHEL(disruption mco.Disruption) {
	var fields, nodes []string
	for _, cause := range disruption.Causes {
		if slices.Contains([]string{"osImageURL", "kernelType", "kernelArguments", "extensions"}, cause.Subject) {
			fields = append(fields, cause.Subject)
		}
	}
	for _, node := range p.members {
		if node.RHEL() {
			nodes = append(nodes, node.Name)
		}
	}
	if len(fields) > 0 && len(nodes) > 0 {
		p.warn("not-coreos", "pool/%s: only CoreOS applies %s, so these RHEL nodes would reboot and report Done without that: %s; make the change on them by hand",
			p.Name, mco.ListNames(fields), mco.ListNames(nodes))
	}
}

// warnOfArbiter is for a change that the operator would roll out to the arbiter and the masters side by side.
func (f *forecaster) warnOfArbiter(pools []Pool) {
	disrupted := func(name string) bool {
		return slices.ContainsFunc(pools, func(p Pool) bool { return p.Name == name && p.Nodes > 0 && !p.Paused && (p.Drain || p.Reboot) })
	}
	if f.ArbiterGoesAlone() && disrupted(mco.ArbiterPool) && disrupted(mco.MasterPool) {
		f.warn("arbiter-with-master", "before 4.23 the operator starts on the arbiter and a master at the same time, and only etcd's disruption budget keeps them apart; %s takes them in turn",
			f.Advice.MCO("rollout start -f FILE"))
	}
}
