package effects

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func (p *poolPreview) unpauses() bool { return !p.isNew && p.base.Spec.Paused && !p.Paused }

// releaseWaiting adds the update that waits in a pool which the proposal unpauses.
func releaseWaiting(p *poolPreview, target *mco.Config) {
	behind := mco.Filter(p.members, func(n mco.Node) bool { return n.Current() != target.Name && n.Current() != p.Rendered })
	if !p.unpauses() || len(behind) == 0 || (p.Verdict != Unchanged && p.Verdict != OK) {
		return
	}
	p.Verdict = OK
	p.Nodes = max(p.Nodes, len(behind))
	p.because("unpausing releases the waiting update of %s; see %s", mco.Count(len(behind), "node"), p.Advice.MCO("diff pool/{name}", p.Name))
	for _, node := range firstOfEachConfig(behind) {
		own := p.Bodies[node.Current()]
		if own == nil || own.Stripped() {
			p.Verdict = Unknown
			p.because("the config that %s is on cannot be read", node.Name)
			return
		}
		p.update(own, target)
	}
}

func firstOfEachConfig(nodes []mco.Node) (first []mco.Node) {
	for _, node := range nodes {
		if !slices.ContainsFunc(first, func(n mco.Node) bool { return n.Current() == node.Current() }) {
			first = append(first, node)
		}
	}
	return first
}

// newcomers lists, by their present pool, the nodes that a proposed pool takes over.
func newcomers(p *poolPreview) map[*mco.Pool][]mco.Node {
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

func moveNewcomers(p *poolPreview, target *mco.Config) {
	arriving := newcomers(p)
	if len(arriving) == 0 {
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
		nodes := arriving[from]
		if len(nodes) == 0 {
			continue
		}
		p.because("%s would move in from pool/%s: %s", mco.Count(len(nodes), "node"), from.Name, mco.ListNames(mco.NodeNames(nodes)))
		if !counted {
			p.Nodes += len(nodes)
		}
		if why := whyUnknown(p.previewer, from); why != "" {
			p.Verdict = Unknown
			p.Exact = false
			p.because("%s", why)
			return
		}
		p.update(p.Bodies[from.Spec.Configuration.Name], next)
	}
}
