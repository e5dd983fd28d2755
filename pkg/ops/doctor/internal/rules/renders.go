package rules

import (
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// renderFailure is one cause that keeps pools from rendering, as custom pools share the worker's sources.
type renderFailure struct {
	id, message string
	pools       []*mco.Pool
	// culprits says what is wrong with each source at fault.
	culprits map[string][]string
}

func (d *doctor) checkRenders() {
	failures := map[string]*renderFailure{}
	for _, pool := range d.Pools {
		condition := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded)
		message := mco.PlainReason(condition.Message)
		// During an upgrade the render waits for the other controllers, and says so this way.
		waits := containsAny(message, "ignoring ", "Ignoring ", "the object has been modified")
		// The membership finding has the selector that mends this.
		selectsNothing := strings.Contains(message, "no MachineConfigs found") && mco.LeavesOutWorker(pool)
		if condition.Type == "" || selectsNothing || (waits && !d.lasted(condition.LastTransitionTime.Time, d.StuckAfter)) {
			continue
		}
		failure := &renderFailure{id: RenderFailed, message: message, culprits: d.invalidSources(pool)}
		if containsAny(message, "reconciliation failed", "reconciliation error", "can't reconcile") {
			failure.id, failure.culprits = Unreconcilable, d.firstBootSources(pool)
		}
		key := failure.id + strings.Join(keysOf(failure.culprits), " ")
		if len(failure.culprits) == 0 {
			key += gist(message, pool.Name)
		}
		if failures[key] == nil {
			failures[key] = failure
		}
		failures[key].pools = append(failures[key].pools, pool)
	}
	for _, key := range keysOf(failures) {
		d.renderFailed(failures[key])
	}
}

func (d *doctor) releaseOf(pool *mco.Pool) string {
	if target := d.Bodies[pool.Spec.Configuration.Name]; target != nil && target.Release() != "" {
		return target.Release()
	} else if d.Version != nil {
		return d.Version.Status.Desired.Version
	}
	return ""
}

func (d *doctor) invalidSources(pool *mco.Pool) map[string][]string {
	problems := map[string][]string{}
	for _, source := range d.sourcesOf(pool) {
		// In an upgrade the operator's own sources are ahead of the pool's release.
		if source.Generated() {
			continue
		}
		for _, problem := range mco.RenderProblems(source, d.releaseOf(pool)) {
			problems[source.Name] = append(problems[source.Name], problem.String())
		}
	}
	return problems
}

func (d *doctor) firstBootSources(pool *mco.Pool) map[string][]string {
	problems := map[string][]string{}
	target := d.Bodies[pool.Spec.Configuration.Name]
	next, err := mco.Render(pool.Name, d.sourcesOf(pool), mco.RenderDefaults{}, mco.RenderRulesOf(d.releaseOf(pool)))
	if target == nil || err != nil {
		return problems
	}
	fields, _ := mco.Irreconcilable(target, next, nil)
	for _, field := range fields {
		setters := slices.DeleteFunc(d.sourcesOf(pool), func(c *mco.Config) bool { return !mco.SetsFirstBootField(c, field) })
		// Where a new source sets it, the older ones that do are in use and right.
		if slices.ContainsFunc(setters, func(c *mco.Config) bool { return d.neverRendered(pool, c) }) {
			setters = slices.DeleteFunc(setters, func(c *mco.Config) bool { return !d.neverRendered(pool, c) })
		}
		for _, source := range setters {
			problems[source.Name] = append(problems[source.Name], mco.SpecField(field)+" can be set only at first boot")
		}
	}
	return problems
}

func (d *doctor) renderFailed(failure *renderFailure) {
	first, cause := failure.pools[0], "its configs do not merge"
	switch names := mco.ListNames(keysOf(failure.culprits)); {
	case failure.id == Unreconcilable:
		cause = strings.TrimSuffix("only a first boot can make the change in "+names, " in ")
	case names != "":
		cause = names + " is not valid"
	case strings.Contains(failure.message, "no MachineConfigs found"):
		cause = "its selector matches no MachineConfig"
	}
	f := d.report(failure.id, Error, "No new config renders for pool %s: %s", namesOf(failure.pools), cause)
	for _, pool := range failure.pools {
		f.about("pool", pool.Name)
	}
	f.show("pool/%s is RenderDegraded: %s", first.Name, failure.message)
	var steps []advice.Command
	for _, name := range keysOf(failure.culprits) {
		for _, problem := range failure.culprits[name] {
			f.show("machineconfig/%s: %s", name, problem)
		}
		command, _ := d.withdraw(f, first, d.Bodies[name])
		steps = append(steps, command)
	}
	f.run(steps...)
	if len(failure.culprits) == 0 {
		var gone []string
		for _, recorded := range first.Spec.Configuration.Source {
			if len(d.SourceNames(first)) > 0 && !slices.Contains(d.SourceNames(first), recorded.Name) {
				gone = append(gone, recorded.Name)
				f.show("machineconfig/%s was a source of the present config, and no longer is", recorded.Name)
			}
		}
		if len(gone) > 0 && failure.id == Unreconcilable {
			f.advise("Bring back %s as it was: a first-boot setting cannot be taken away either. The present config still holds it.", mco.ListNames(gone))
			f.run(d.Advice.MCO("show pool/{name}", first.Name))
			return
		}
		f.advise("Fix the pool's selector, or the config that the message points to.")
		f.run(d.Advice.Kube("get mc --selector={text}", strings.TrimPrefix(metav1.FormatLabelSelector(first.Spec.MachineConfigSelector), "<none>")))
	}
	if f.advise("Leave the nodes alone."); failure.id == Unreconcilable {
		f.advise(firstBootAdvice)
	}
}
