package effects

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// presentPool is the pool that a node is in before the change, or nil.
func (f *previewer) presentPool(node mco.Node) *mco.Pool {
	present, _ := f.Node(node.Name)
	return f.PoolOf(present)
}

// newcomers lists the nodes that move into the pool, by the name of their present pool. That is "" for those of none.
func newcomers(p *poolPreview) map[string][]mco.Node {
	from := map[string][]mco.Node{}
	if !p.proposal.movesNodes() {
		return from
	}
	for _, node := range p.members {
		if present := p.presentPool(node); present == nil {
			from[""] = append(from[""], node)
		} else if present.Name != p.Name {
			from[present.Name] = append(from[present.Name], node)
		}
	}
	return from
}

func moveNewcomers(p *poolPreview, target *mco.Config) {
	arriving := newcomers(p)
	if len(arriving) == 0 {
		if p.isNew && p.Captured.Nodes {
			p.because("the pool is new and selects no node yet; the diff is against pool/%s", p.base.Name)
		}
		return
	}
	next, err := p.renderer.render(p.Name, p.sources)
	if err != nil || p.Verdict == Unchanged {
		next = target
	}
	counted := p.Verdict == OK && !p.isNew
	p.Verdict = OK
	for _, name := range slices.Sorted(maps.Keys(arriving)) {
		nodes, from := arriving[name], p.Snapshot.Pool(name)
		origin := "no pool"
		if from != nil {
			origin = "pool/" + name
		}
		p.because("%s would move in from %s: %s", mco.Count(len(nodes), "node"), origin, mco.ListNames(mco.NodeNames(nodes)))
		if !counted {
			p.Nodes += len(nodes)
		}
		if from != nil && whyUnknown(p.previewer, from) != "" {
			p.doubt(whyUnknown(p.previewer, from))
		}
		updateEach(p, nodes, next)
		noteNewcomersImage(p, nodes)
	}
}

// updateEach starts from the config that each node is on, which behind a pause is not its pool's.
func updateEach(p *poolPreview, nodes []mco.Node, next *mco.Config) {
	for _, node := range firstOfEachConfig(nodes) {
		if own := p.Bodies[node.Current()]; own == nil || own.Stripped() || TooLarge(own) {
			p.doubt("the config that " + node.Name + " is on cannot be read")
		} else if p.Verdict != Unknown {
			p.update(own, next)
		}
	}
}

func (p *poolPreview) doubt(why string) {
	p.Verdict, p.Exact = Unknown, false
	p.because("%s", why)
}

// noteUnknownMembers is for a pool that may take over nodes which were not read.
func noteUnknownMembers(p *poolPreview, pool *mco.Pool) {
	selectsOthers := p.isNew || !equality.Semantic.DeepEqual(pool.Spec.NodeSelector, p.base.Spec.NodeSelector)
	losesPool := slices.Contains(slices.Collect(maps.Values(p.proposal.pools)), nil) && p.Name == mco.WorkerPool
	if !p.Captured.Nodes && (selectsOthers || losesPool) && (p.Verdict == OK || p.Verdict == Unchanged) {
		p.Verdict = Unknown
		p.because("the nodes could not be read, so those that would move in are not known")
	}
}
