package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const unreconcilable = "unreconcilable-change"

var _ = register(rule{
	ID: "render-failed", Order: 10, Find: findRenderFailures,
	Meaning: "A pool is RenderDegraded. The finding names the invalid source and field.",
	Remedy:  "Take that source out of the pool, or edit it if the nodes would lose something.",
}, rule{
	ID: unreconcilable, Order: 20, MatchOrder: 20, Explain: explainUnreconcilable,
	Meaning: "A pool or node refuses a change that only a first boot can make.",
	Remedy:  "Take the source out of the pool, and send the node back to its config.",
	Match: func(_ *exam, node mco.Node, reason string) (string, bool) {
		return gist(reason, node.Name), strings.Contains(reason, "can't reconcile config")
	},
})

func adviseFirstBoot(f *Finding) {
	f.advise("Do not force it.")
	if containsAny(strings.ToLower(strings.Join(f.Evidence, " ")), "disks", "filesystems", "raid", "luks") {
		f.advise("For a new disk layout, make a new pool and MachineSet, and replace the machines.")
	}
}

// explainUnreconcilable is for releases before 4.16, where the node refuses the change. It has written nothing.
func explainUnreconcilable(e *exam, _ string, nodes []mco.Node) {
	if nodes = mco.Filter(nodes, func(n mco.Node) bool { return !refusesForSelector(e, n) }); len(nodes) == 0 {
		return
	}
	f := e.reportDegraded(nodes, "%s cannot take a change that only a first boot can make", who(nodes))
	if reason := strings.ToLower(nodes[0].Reason()); strings.Contains(reason, "invalid ignition") {
		f.Summary = who(nodes) + " cannot take a config that is not valid Ignition"
		backOut(e, f, nodes, retarget, func(source *mco.Config) bool {
			return !source.Generated() && len(mco.RenderProblems(source, e.ReleaseOf(nodes[0].Desired()))) > 0
		})
		return
	}
	if known := nodeError(nodes[0].Reason()); known.finding == unreconcilable && !strings.Contains(known.signs[0], "reconcile") {
		f.Summary += known.because()
		known.advise(f)
	}
	var fields []string
	if old, next := e.Bodies[nodes[0].Current()], e.Bodies[nodes[0].Desired()]; old != nil && next != nil {
		fields, _ = mco.Irreconcilable(old, next, nil)
	}
	backOut(e, f, nodes, retarget, func(source *mco.Config) bool {
		return (fields == nil && len(refusedFields(source, nodes[0].Reason())) > 0) ||
			slices.ContainsFunc(fields, func(field string) bool { return mco.SetsFirstBootField(source, field) })
	})
	adviseFirstBoot(f)
}

// refusedFields are the first-boot fields of a source that a message speaks of. They stand in where the rendered configs were not read.
func refusedFields(source *mco.Config, message string) []string {
	fields, _ := mco.Irreconcilable(&mco.Config{}, source, nil)
	return mco.Filter(fields, func(field string) bool {
		return !source.Generated() && strings.Contains(strings.ToLower(message), strings.TrimSuffix(field[strings.LastIndex(field, ".")+1:], "s"))
	})
}

// refusesForSelector reports a node whose pool has left out all the worker configs. The finding about its selector has the remedy.
func refusesForSelector(e *exam, node mco.Node) bool {
	pool := e.PoolOf(node)
	return pool != nil && mco.LeavesOutWorker(pool) && node.Desired() == pool.Spec.Configuration.Name &&
		node.Degraded() && strings.Contains(node.Reason(), "can't reconcile config")
}

// renderFailure is one cause that keeps pools from rendering, as custom pools share the worker's sources.
type renderFailure struct {
	message       string
	firstBootOnly bool
	pools         []*mco.Pool
	// culprits says what is wrong with each source at fault.
	culprits map[string][]string
}

// findRenderFailures also finds the unreconcilable changes that the render controller refuses.
func findRenderFailures(e *exam) {
	failures := map[string]*renderFailure{}
	for _, pool := range e.Pools {
		condition := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded)
		message := mco.PlainReason(condition.Message)
		// During an upgrade the render waits for the other controllers, and says so this way.
		waits := containsAny(message, "ignoring ", "Ignoring ", "the object has been modified")
		// The membership finding has the selector that repairs this.
		selectsNothing := strings.Contains(message, "no MachineConfigs found") && mco.LeavesOutWorker(pool)
		// So has the finding about a config that is missing.
		missing := mco.ConfigMissingIn(message) != "" && len(missingConfigs(e)[mco.ConfigMissingIn(message)]) > 0
		if condition.Type == "" || selectsNothing || missing || (waits && !e.stuckSince(condition.LastTransitionTime)) || explainsStale(e, pool, message) {
			continue
		}
		failure := &renderFailure{message: message, culprits: invalidSources(e, pool)}
		if containsAny(message, "reconciliation failed", "reconciliation error", "can't reconcile") || lookUp(inARender, message).finding == unreconcilable {
			failure.firstBootOnly = true
			failure.culprits = firstBootSources(e, pool, message)
		}
		key := fmt.Sprint(failure.firstBootOnly, cmp.Or(strings.Join(slices.Sorted(maps.Keys(failure.culprits)), " "), gist(message, pool.Name)))
		failures[key] = cmp.Or(failures[key], failure)
		failures[key].pools = append(failures[key].pools, pool)
	}
	for _, failure := range sorted(failures) {
		reportRenderFailure(e, failure)
	}
}

func releaseOf(e *exam, pool *mco.Pool) string {
	return cmp.Or(e.ReleaseOf(pool.Spec.Configuration.Name), e.clusterRelease())
}

func invalidSources(e *exam, pool *mco.Pool) map[string][]string {
	problems := map[string][]string{}
	// In an upgrade the operator's own sources are ahead of the pool's release.
	_, sources := split(sourcesOf(e, pool), (*mco.Config).Generated)
	for _, source := range sources {
		for _, problem := range mco.RenderProblems(source, releaseOf(e, pool)) {
			problems[source.Name] = append(problems[source.Name], problem.String())
		}
	}
	return problems
}

func firstBootSources(e *exam, pool *mco.Pool, message string) map[string][]string {
	problems := map[string][]string{}
	target := e.Bodies[pool.Spec.Configuration.Name]
	next, err := mco.Render(pool.Name, sourcesOf(e, pool), mco.RenderDefaults{}, mco.RenderRulesOf(releaseOf(e, pool)))
	var fields []string
	if target != nil && err == nil {
		fields, _ = mco.Irreconcilable(target, next, nil)
	} else {
		for _, source := range sourcesOf(e, pool) {
			fields = append(fields, refusedFields(source, message)...)
		}
	}
	for _, field := range fields {
		setters := mco.Filter(sourcesOf(e, pool), func(c *mco.Config) bool { return mco.SetsFirstBootField(c, field) })
		for _, source := range preferNew(setters, pool.Spec.Configuration) {
			problems[source.Name] = append(problems[source.Name], mco.SpecField(field)+" can be set only at first boot")
		}
	}
	return problems
}

func reportRenderFailure(e *exam, failure *renderFailure) {
	first, pools := failure.pools[0], poolNames(failure.pools)
	known := lookUp(inARender, failure.message)
	cause := "the controller fails"
	switch names := mco.ListNames(slices.Sorted(maps.Keys(failure.culprits))); {
	case failure.firstBootOnly:
		cause = strings.TrimSuffix("only a first boot can make the change in "+names, " in ")
	case len(failure.culprits) > 1:
		cause = names + " are not valid"
	case names != "":
		cause = names + " is not valid"
	case strings.Contains(failure.message, "no MachineConfigs found"):
		cause = "its selector matches no MachineConfig"
	case known.step != "" && !known.stepOnly:
		cause = known.cause
	}
	f := e.report(Error, "No new config renders for pool %s: %s", strings.Join(pools, ", "), cause).about("pool", pools...)
	if failure.firstBootOnly {
		f.ID = unreconcilable
	}
	f.show("pool/%s is RenderDegraded: %s", first.Name, failure.message)
	var steps []advice.Command
	for name, problems := range sorted(failure.culprits) {
		for _, problem := range problems {
			f.show("machineconfig/%s: %s", name, problem)
		}
		command, _ := withdraw(e, f, first, e.Bodies[name])
		steps = append(steps, command)
	}
	if len(steps) == 0 {
		var gone []string
		for _, recorded := range first.Spec.Configuration.Source {
			if present := e.SourceNames(first); len(present) > 0 && holdsAllConfigs(e) && !slices.Contains(present, recorded.Name) {
				gone = append(gone, recorded.Name)
				f.show("machineconfig/%s was a source of the present config, and no longer is", recorded.Name)
			}
		}
		showSuspects(e, f, first, failure.message, known.step != "" && !known.stepOnly)
		if len(gone) > 0 && failure.firstBootOnly {
			f.advise("Bring back %s as it was: a first-boot setting cannot be removed either. The present config still holds it.", mco.ListNames(gone))
			f.run(e.Advice.MCO("show pool/{name}", first.Name))
			return
		}
		if name := staleSource(first); name != "" {
			explainStaleConfig(e, f.about("machineconfig", name), name)
			return
		} else if known.step != "" && !strings.Contains(failure.message, "no MachineConfigs found") {
			known.advise(f)
			f.run(controllerLog(e))
		} else if known.step != "" {
			f.advise("Fix the pool's selector, or the labels of its MachineConfigs.")
		} else {
			f.Summary += known.because()
			f.advise("The controller's log has the whole error.")
			f.run(controllerLog(e))
		}
		f.run(e.Advice.Kube("get mc --selector={text}", selectorText(first.Spec.MachineConfigSelector)))
	}
	f.run(steps...)
	f.advise("Leave the nodes alone.")
	if failure.firstBootOnly {
		adviseFirstBoot(f)
	}
}

// showSuspects is for a render that fails where doctor finds no fault in any source.
func showSuspects(e *exam, f *Finding, pool *mco.Pool, message string, understood bool) {
	sources := sourcesOf(e, pool)
	for _, source := range sources {
		named := mco.Anonymous(message, source.Name) != message ||
			(source.Spec.OSImageURL != "" && !source.Generated() && containsAny(message, "OS image", "osImageURL"))
		if named && staleSource(pool) == "" {
			f.about("machineconfig", source.Name).show("the message points to machineconfig/%s%s", source.Name, madeFrom(source))
		} else if present := pool.Spec.Configuration.Source; len(present) > 0 && !mco.Lists(present, source.Name) {
			f.show("pool/%s has never rendered machineconfig/%s%s", pool.Name, source.Name, madeFrom(source))
			if understood {
				aboutOwners(f.about("machineconfig", source.Name), source)
			}
		}
	}
	if len(sources) > 0 && containsAny(message, "too large", "larger than max", "size validation") {
		largest := slices.MaxFunc(sources, func(a, b *mco.Config) int { return len(a.Spec.Config.Raw) - len(b.Spec.Config.Raw) })
		f.about("machineconfig", largest.Name).show("its largest source is machineconfig/%s, with %d KiB%s", largest.Name, len(largest.Spec.Config.Raw)>>10,
			madeFrom(largest))
		if largest.Generated() && mco.Origin(largest.Name) != "" {
			f.run(pointToOrigin(e, f, largest))
		}
	}
}
