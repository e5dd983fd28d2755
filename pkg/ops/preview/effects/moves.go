package effects

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func (p *poolForecast) unpauses() bool { return !p.isNew && p.base.Spec.Paused && !p.Paused }

// release adds the update that waits in a pool which the proposal unpauses.
func (p *poolForecast) release(target *mco.Config) {
	behind := slices.DeleteFunc(slices.Clone(p.members), func(n mco.Node) bool { return n.Current() == target.Name || n.Current() == p.Rendered })
	if !p.unpauses() || len(behind) == 0 || (p.Verdict != Unchanged && p.Verdict != OK) {
		return
	}
	p.Verdict, p.Nodes = OK, max(p.Nodes, len(behind))
	p.because("unpausing releases the waiting update of %s; see %s", mco.Count(len(behind), "node"), p.Advice.MCO("diff pool/{name}", p.Name))
	seen := map[string]bool{}
	for _, node := range behind {
		if own := p.Bodies[node.Current()]; own == nil || own.Stripped() {
			p.Verdict = Unknown
			p.because("the config that %s is on cannot be read", node.Name)
			return
		} else if !seen[own.Name] {
			seen[own.Name] = true
			p.update(own, target)
		}
	}
}

// newcomers lists, by their present pool, the nodes that a proposed pool takes over.
func (p *poolForecast) newcomers() map[*mco.Pool][]mco.Node {
	from := map[*mco.Pool][]mco.Node{}
	if len(p.proposal.Pools) == 0 {
		return from
	}
	for _, node := range p.members {
		if present := p.PoolOf(node); present != nil && present.Name != p.Name {
			from[present] = append(from[present], node)
		}
	}
	return from
}

func (p *poolForecast) moveNewcomers(target *mco.Config) {
	newcomers := p.newcomers()
	if len(newcomers) == 0 {
		if p.isNew {
			p.because("the pool is new and selects no node yet; the diff is against pool/%s", p.base.Name)
		}
		return
	}
	next, err := p.renderer.render(p.Name, p.sources)
	if err != nil {
		next = target
	}
	counted := p.Verdict == OK && !p.isNew
	p.Verdict = OK
	for _, from := range p.Pools {
		nodes := newcomers[from]
		if len(nodes) == 0 {
			continue
		}
		if p.because("%s would move in from pool/%s: %s", mco.Count(len(nodes), "node"), from.Name, mco.ListNames(mco.NodeNames(nodes))); !counted {
			p.Nodes += len(nodes)
		}
		if blindSpot := p.blindSpot(from); blindSpot != "" {
			p.Verdict, p.Exact = Unknown, false
			p.because("%s", blindSpot)
			return
		}
		p.update(p.Bodies[from.Spec.Configuration.Name], next)
	}
}
