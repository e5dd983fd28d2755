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

// poolForecast is a Pool in the making.
type poolForecast struct {
	Pool
	*forecaster
	members []mco.Node
	// isNew marks a pool that the proposal creates, whose base is then the worker pool.
	isNew bool
	base  *mco.Pool
	// old and sources are the pool's sources before and after.
	old, sources []*mco.Config
	renderer     renderer
}

func (f *forecaster) forecastPool(pool *mco.Pool, members []mco.Node) Pool {
	p := &poolForecast{forecaster: f, members: members, base: f.Pool(pool.Name), sources: mco.SourcesOf(pool, f.after)}
	p.Pool = Pool{
		Name: pool.Name, Paused: pool.Spec.Paused, MaxUnavailable: mco.MaxUnavailable(pool, len(members)),
		Actions: []string{}, Files: []string{}, Units: []string{}, Reasons: []string{}, Changes: []diff.Change{},
		Failures: []lint.Warning{}, BadCredentials: []lint.Warning{},
	}
	if p.isNew = p.base == nil; p.isNew {
		p.base = cmp.Or(f.Pool(mco.WorkerPool), pool)
	} else {
		p.Current = p.base.Spec.Configuration.Name
	}
	p.old = mco.SourcesOf(p.base, f.before)
	p.judge()
	p.Failures = append(p.Failures, p.losses(pool)...)
	for _, bad := range p.BadCredentials {
		p.warn(bad.ID, "%s", bad.Message)
	}
	return p.Pool
}

func (p *poolForecast) because(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(p.Reasons, reason) {
		p.Reasons = append(p.Reasons, reason)
	}
}

func (p *poolForecast) judge() {
	touched := p.isNew || !slices.Equal(p.old, p.sources) || p.deletesSource()
	target := p.Bodies[p.base.Spec.Configuration.Name]
	if blindSpot := p.blindSpot(p.base); blindSpot != "" {
		release := p.Defaults.Release
		if target != nil {
			release = cmp.Or(target.Release(), release)
		}
		if p.Verdict = Unknown; !touched && p.Captured.Configs && len(p.newcomers()) == 0 && !p.unpauses() {
			p.Verdict = Unchanged
		} else if p.findInvalid(release) {
			p.Verdict = Invalid
		}
		p.because("%s", blindSpot)
		return
	}
	var doubt string
	p.renderer, doubt = p.calibrate(p.base.Name, p.old, target)
	p.Exact = doubt == ""
	if p.Verdict, p.Rendered = Unchanged, p.Current; touched {
		p.render(target)
	}
	if p.Verdict == Unchanged || p.Verdict == OK {
		p.moveNewcomers(target)
		p.release(target)
	}
	if doubt != "" {
		p.because("not exact: %s", doubt)
	}
}

// losses finds what the change takes away although the pool's nodes cannot do without it.
func (p *poolForecast) losses(pool *mco.Pool) (failures []lint.Warning) {
	for _, name := range p.proposal.Deletes {
		// The operator renders a pool's target again, and no other config.
		if name != p.Rendered && slices.ContainsFunc(p.members, func(n mco.Node) bool { return n.Current() == name || n.Desired() == name }) {
			failures = append(failures, lint.Warning{"rendered-in-use", "its nodes need machineconfig/" + name + "; do not delete it"})
		}
	}
	if p.Verdict == OK && p.Nodes > 0 && mco.LeavesOutWorker(pool) && (p.isNew || !mco.LeavesOutWorker(p.base)) {
		failures = append(failures, lint.Warning{"pool-leaves-out-worker", "its nodes would lose the kubelet's own files; select the configs of role worker too"})
	}
	return failures
}

// deletesSource also sees a source that is known only from the pool's record.
func (p *poolForecast) deletesSource() bool {
	return slices.ContainsFunc(p.proposal.Deletes, func(name string) bool { return mco.Lists(p.base.Spec.Configuration.Source, name) })
}

func (p *poolForecast) findInvalid(release string) (found bool) {
	for _, source := range p.sources {
		for _, problem := range mco.RenderProblems(source, release) {
			found = true
			p.because("%s: %s", p.where(source, problem.Field), problem.Message)
		}
	}
	return found
}

func (p *poolForecast) render(target *mco.Config) {
	p.Verdict, p.Rendered = Invalid, ""
	if p.findInvalid(p.renderer.defaults.Release) {
		return
	}
	next, err := p.renderer.render(p.Name, p.sources)
	if err != nil {
		if len(p.sources) == 0 {
			p.because("pool/%s: spec.machineConfigSelector: it would select no MachineConfig", p.Name)
			return
		}
		p.because("%s: %v", p.culprits(func(c *mco.Config) bool { return p.isProposed(c) }, "spec"), err)
		return
	}
	p.warnOfSources()
	if !p.isNew && (target.HoldsContentOf(next.Name) || (!p.Exact && p.rendersAlready(next))) {
		p.Verdict, p.Rendered = Unchanged, p.Current
		return
	}
	if p.Changes, err = diff.Compare(target, next, p.showSecrets); err != nil {
		p.Changes = []diff.Change{}
		p.because("the merged config is not valid: %v", err)
		return
	}
	p.Verdict, p.Rendered = OK, next.Name
	// A pool's first render is not checked against any other.
	if p.isNew {
		p.inspect(target, next)
	} else {
		p.update(target, next)
		p.Nodes = len(slices.DeleteFunc(slices.Clone(p.members), func(n mco.Node) bool { return n.Current() == next.Name && n.Desired() == next.Name }))
		if !p.Captured.Nodes {
			p.Nodes = int(p.base.Status.MachineCount)
		} else if p.Nodes == 0 && len(p.members) > 0 && p.Verdict == OK {
			p.Reboot, p.Drain, p.Actions = false, false, []string{}
			p.Failures, p.BadCredentials = []lint.Warning{}, []lint.Warning{}
			p.Reasons = []string{"every node is on this config already, so this cancels the waiting update"}
		}
	}
	if p.Verdict == OK {
		p.remark(target, next)
	}
}

func (p *poolForecast) rendersAlready(next *mco.Config) bool {
	present, err := p.renderer.render(p.Name, p.old)
	return err == nil && present.Name == next.Name
}

// remark adds what limits the forecast.
func (p *poolForecast) remark(target, next *mco.Config) {
	if next.Spec.OSImageURL == unknownImage || next.Spec.BaseOSExtensionsContainerImage == unknownImage {
		p.Exact, p.Rendered = false, ""
		p.because("not exact: the release's own OS image is not known without the ControllerConfig, so neither is the rendered name")
	} else if _, _, hashed := ondisk.SplitRenderedName(target.Name); hashed && !target.HoldsContentOf(target.Name) {
		p.because("%s does not hash to its name, as in a censored capture, so the real rendered name will differ from this one", target.Name)
	}
	behind := slices.DeleteFunc(slices.Clone(p.members), func(n mco.Node) bool {
		return p.PoolOf(n) != p.base || n.Current() == target.Name || n.Current() == next.Name
	})
	if len(behind) > 0 && !p.isNew {
		inspected := map[*mco.Config]bool{nil: true}
		for _, node := range behind {
			if own := p.Bodies[node.Current()]; !inspected[own] && !own.Stripped() {
				inspected[own] = true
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
}
