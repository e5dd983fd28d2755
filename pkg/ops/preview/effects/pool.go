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
	// stated holds the Reasons.
	stated map[string]bool
}

func previewPool(f *previewer, pool *mco.Pool) Pool {
	members := f.members[pool]
	p := &poolPreview{previewer: f, members: members, base: f.Pool(pool.Name), sources: mco.SourcesOf(pool, f.after), stated: map[string]bool{}}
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
	applyOSConfig(p)
	releaseWaitingImage(p)
	noteUnknownMembers(p, pool)
	noteWaiting(p)
	p.Failures = append(p.Failures, losses(p, pool)...)
	for _, bad := range p.BadCredentials {
		p.warn(bad.ID, "%s", bad.Message)
	}
	return p.Pool
}

func (p *poolPreview) because(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !p.stated[reason] {
		p.Reasons, p.stated[reason] = append(p.Reasons, reason), true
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
	deletesSource := slices.ContainsFunc(p.proposal.deletes, func(name string) bool { return mco.Lists(p.base.Spec.Configuration.Source, name) })
	touched := p.isNew || !slices.Equal(p.old, p.sources) || deletesSource || p.unblocks() || p.changesStream()
	target := p.Bodies[p.base.Spec.Configuration.Name]
	if why := whyUnknown(p.previewer, p.base); why != "" {
		release := p.Defaults.Release
		if target != nil {
			release = cmp.Or(target.Release(), release)
		}
		p.Verdict = Unknown
		if p.newlyBlocked() {
			applyBlock(p)
		} else if !touched && p.Captured.Configs && len(newcomers(p)) == 0 && !p.unpauses() && len(unpredictable(p)) == 0 {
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
	if !followStream(p) {
		return
	} else if touched {
		p.render(target)
	}
	applyGuesses(p)
	applyBlock(p)
	if p.Verdict == Unchanged || p.Verdict == OK {
		moveNewcomers(p, target)
		releaseWaiting(p, target)
	}
	noteOSStream(p)
	if doubt != "" {
		p.because("not exact: %s", doubt)
	}
}

// losses finds what the change takes away although the pool's nodes cannot do without it.
func losses(p *poolPreview, pool *mco.Pool) (failures []lint.Warning) {
	for _, name := range p.proposal.deletes {
		// The operator renders a pool's target again, and no other config.
		if name != p.Rendered && slices.ContainsFunc(p.members, func(n mco.Node) bool { return n.Names(name) }) {
			failures = append(failures, lint.Warning{ID: "rendered-in-use", Message: "its nodes need machineconfig/" + name + "; do not delete it"})
		}
	}
	for from, nodes := range newcomers(p) {
		if next, edited := p.proposal.pools[from]; edited && next == nil {
			failures = append(failures, lint.Warning{ID: "rendered-in-use", Message: fmt.Sprintf("the rendered configs of pool/%s go with it, while %s "+
				"would still need them; use %s", from, mco.ListNames(mco.NodeNames(nodes)), p.Advice.MCO("pool delete {name}", from))})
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
	warnOfSources(p, target, next)
	if !p.isNew && (target.HoldsContentOf(next.Name) || (!p.Exact && !p.unblocks() && rendersAlready(p, next))) {
		p.Verdict = Unchanged
		p.Rendered = p.Current
		return
	}
	if p.Changes, err = diff.Compare(target, next, p.showSecrets); err != nil {
		p.Changes = []diff.Change{}
		explainInvalidMerge(p, next, err)
		return
	} else if lacksRunc(p, next) || overridesStream(p, next) {
		p.Changes = []diff.Change{}
		return
	}
	p.Verdict = OK
	p.Rendered = next.Name
	// A pool's first render is not checked against any other.
	if p.isNew {
		p.inspect(target, next)
	} else {
		p.update(target, next)
		p.Nodes = len(mco.Filter(p.members, func(n mco.Node) bool {
			// Without its old build, a config gets a new image.
			rebuilt := p.Build && p.LayeringKnown && p.ImageFor(p.base, next.Name) != n.Image()
			return n.Current() != next.Name || n.Desired() != next.Name || rebuilt
		}))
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
		return p.presentPool(n) == p.base && n.Current() != target.Name && n.Current() != next.Name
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
	updateEach(p, behind, target)
}

// noteWaiting counts the nodes of a pool that stays paused which will get more than this change.
func noteWaiting(p *poolPreview) {
	target := p.base.Spec.Configuration.Name
	if !p.Paused || p.isNew {
		return
	}
	image := p.ImageOf(p.base)
	p.Waiting = len(mco.Filter(p.members, func(n mco.Node) bool {
		return p.presentPool(n) == p.base && ((n.Current() != target && n.Current() != p.Rendered) || (n.Current() == target && image.Differs(n.Image())))
	}))
	if finished := p.base.Status.Configuration.Name; !p.Captured.Nodes && finished != target && finished != p.Rendered {
		p.Waiting = int(p.base.Status.MachineCount - p.base.Status.UpdatedMachineCount)
	}
	if p.Waiting > 0 && p.Verdict != OK {
		p.because("an earlier update of %s is waiting behind the pause; see %s", mco.Count(p.Waiting, "node"), p.Advice.MCO("diff pool/{name}", p.Name))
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

// noteOSStream is for a pool that changes its OS, whose image only the cluster knows.
func noteOSStream(p *poolPreview) {
	stream := p.next.Pool(p.Name).Spec.OSImageStream.Name
	if p.Streams == nil && stream != p.base.Spec.OSImageStream.Name && (p.Verdict == OK || p.Verdict == Unchanged) {
		p.doubt("spec.osImageStream changes, so expect another OS image and a reboot")
		p.Rendered = ""
	}
}
