package effects

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// poolPreview is a Pool in the making.
type poolPreview struct {
	Pool
	*previewer
	members []mco.Node
	// isNew marks a pool that the proposal creates, whose base is then the worker pool.
	isNew bool
	base  *mco.Pool
	// old and sources are the pool's sources before and after.
	old, sources []*mco.Config
	renderer     renderer
}

func previewPool(f *previewer, pool *mco.Pool, members []mco.Node) Pool {
	p := &poolPreview{previewer: f, members: members, base: f.Pool(pool.Name), sources: mco.SourcesOf(pool, f.after)}
	p.Pool = Pool{
		Name: pool.Name, Paused: pool.Spec.Paused, MaxUnavailable: mco.MaxUnavailable(pool, len(members)),
		Actions: []string{}, Files: []string{}, Units: []string{}, Reasons: []string{}, Changes: []diff.Change{},
		Failures: []lint.Warning{}, BadCredentials: []lint.Warning{},
	}
	p.isNew = p.base == nil
	if p.isNew {
		p.base = cmp.Or(f.Pool(mco.WorkerPool), pool)
	} else {
		p.Current = p.base.Spec.Configuration.Name
	}
	p.old = mco.SourcesOf(p.base, f.before)
	p.judge()
	p.Failures = append(p.Failures, losses(p, pool)...)
	for _, bad := range p.BadCredentials {
		p.warn(bad.ID, "%s", bad.Message)
	}
	return p.Pool
}

func (p *poolPreview) because(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(p.Reasons, reason) {
		p.Reasons = append(p.Reasons, reason)
	}
}

// reject gives a verdict under which nothing is rendered.
func (p *poolPreview) reject(verdict Verdict) {
	p.Verdict = verdict
	p.Rendered = ""
}

func (p *poolPreview) noDisruption() {
	p.Reboot, p.Drain = false, false
	p.Actions = []string{}
}

func (p *poolPreview) judge() {
	// A deleted source may be known only from the pool's record.
	deletesSource := slices.ContainsFunc(p.proposal.Deletes, func(name string) bool { return mco.Lists(p.base.Spec.Configuration.Source, name) })
	touched := p.isNew || !slices.Equal(p.old, p.sources) || deletesSource
	target := p.Bodies[p.base.Spec.Configuration.Name]
	if why := whyUnknown(p.previewer, p.base); why != "" {
		release := p.Defaults.Release
		if target != nil {
			release = cmp.Or(target.Release(), release)
		}
		p.Verdict = Unknown
		if !touched && p.Captured.Configs && len(newcomers(p)) == 0 && !p.unpauses() {
			p.Verdict = Unchanged
		} else if findInvalid(p, release) {
			p.Verdict = Invalid
		}
		p.because("%s", why)
		return
	}
	var doubt string
	p.renderer, doubt = calibrate(p.previewer, p.base.Name, p.old, target)
	p.Exact = doubt == ""
	p.Verdict = Unchanged
	p.Rendered = p.Current
	if touched {
		p.render(target)
	}
	if p.Verdict == Unchanged || p.Verdict == OK {
		moveNewcomers(p, target)
		releaseWaiting(p, target)
	}
	if doubt != "" {
		p.because("not exact: %s", doubt)
	}
}

// losses finds what the change takes away although the pool's nodes cannot do without it.
func losses(p *poolPreview, pool *mco.Pool) (failures []lint.Warning) {
	for _, name := range p.proposal.Deletes {
		// The operator renders a pool's target again, and no other config.
		if name != p.Rendered && slices.ContainsFunc(p.members, func(n mco.Node) bool { return n.Names(name) }) {
			failures = append(failures, lint.Warning{ID: "rendered-in-use", Message: "its nodes need machineconfig/" + name + "; do not delete it"})
		}
	}
	if p.Verdict == OK && p.Nodes > 0 && mco.LeavesOutWorker(pool) && (p.isNew || !mco.LeavesOutWorker(p.base)) {
		const message = "its nodes would lose the kubelet's own files; select the configs of role worker too"
		failures = append(failures, lint.Warning{ID: "pool-leaves-out-worker", Message: message})
	}
	return failures
}

func findInvalid(p *poolPreview, release string) (found bool) {
	for _, source := range p.sources {
		for _, problem := range mco.RenderProblems(source, release) {
			found = true
			p.because("%s: %s", p.where(source, problem.Field), problem.Message)
		}
	}
	return found
}

func (p *poolPreview) render(target *mco.Config) {
	// The verdict stays Invalid until the render has passed.
	p.reject(Invalid)
	if findInvalid(p, p.renderer.defaults.Release) {
		return
	}
	next, err := p.renderer.render(p.Name, p.sources)
	if len(p.sources) == 0 {
		p.because("pool/%s: spec.machineConfigSelector: it would select no MachineConfig", p.Name)
		return
	} else if err != nil {
		p.because("%s: %v", culprits(p, p.isProposed, "spec"), err)
		return
	}
	warnOfSources(p, next)
	if !p.isNew && (target.HoldsContentOf(next.Name) || (!p.Exact && rendersAlready(p, next))) {
		p.Verdict = Unchanged
		p.Rendered = p.Current
		return
	}
	if p.Changes, err = diff.Compare(target, next, p.showSecrets); err != nil {
		p.Changes = []diff.Change{}
		p.because("the merged config is not valid: %v", err)
		return
	}
	p.Verdict = OK
	p.Rendered = next.Name
	// A pool's first render is not checked against any other.
	if p.isNew {
		p.inspect(target, next)
	} else {
		p.update(target, next)
		p.Nodes = len(mco.Filter(p.members, func(n mco.Node) bool { return n.Current() != next.Name || n.Desired() != next.Name }))
		if !p.Captured.Nodes {
			p.Nodes = int(p.base.Status.MachineCount)
		} else if p.Nodes == 0 && len(p.members) > 0 && p.Verdict == OK {
			p.noDisruption()
			p.Failures, p.BadCredentials = []lint.Warning{}, []lint.Warning{}
			p.Reasons = []string{"every node is on this config already, so this cancels the waiting update"}
		}
	}
	if p.Verdict == OK {
		noteLimits(p, target, next)
	}
}

func rendersAlready(p *poolPreview, next *mco.Config) bool {
	present, err := p.renderer.render(p.Name, p.old)
	return err == nil && present.Name == next.Name
}

// noteLimits adds what limits the preview.
func noteLimits(p *poolPreview, target, next *mco.Config) {
	if next.Spec.OSImageURL == unknownImage || next.Spec.BaseOSExtensionsContainerImage == unknownImage {
		p.Exact = false
		p.Rendered = ""
		p.because("not exact: the release's own OS image is not known without the ControllerConfig, so neither is the rendered name")
	} else if _, _, hashed := ondisk.SplitRenderedName(target.Name); hashed && !target.HoldsContentOf(target.Name) {
		p.because("%s does not hash to its name, as in a censored must-gather, so the real rendered name will differ from this one", target.Name)
	}
	behind := mco.Filter(p.members, func(n mco.Node) bool {
		return p.PoolOf(n) == p.base && n.Current() != target.Name && n.Current() != next.Name
	})
	if len(behind) == 0 || p.isNew {
		return
	}
	for _, node := range firstOfEachConfig(behind) {
		if own := p.Bodies[node.Current()]; own != nil && !own.Stripped() {
			p.inspect(own, next)
		}
	}
	effect := ""
	if own := p.Bodies[behind[0].Current()]; own != nil {
		if disruption, err := mco.DisruptionOf(own, target, p.policy()); err == nil && disruption.Reboot {
			effect = ", and reboot for it"
		}
	}
	p.because("%s not yet on the present target will take that update too%s; see %s",
		mco.Count(len(behind), "node"), effect, p.Advice.MCO("diff pool/{name}", p.Name))
}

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
