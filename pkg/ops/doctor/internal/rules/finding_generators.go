package rules

import (
	"cmp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
)

const (
	nodeConfigFailed = "node-config-failed"
	mirrorsInvalid   = "mirror-sets-invalid"
)

var _ = register(rule{
	ID: nodeConfigFailed, Order: 6, Find: findUnacceptedObjects,
	Meaning: "The operator has rejected a KubeletConfig or ContainerRuntimeConfig, or has not accepted it within `--stuck-after`. " +
		"From 4.14 its pools then render nothing, and show no error.",
	Remedy: "Shows the object.",
}, rule{
	ID: mirrorsInvalid, Order: 7, Find: findInvalidMirrors,
	Meaning: "Mirror sets contradict one another, or one is malformed. No change to the registries reaches a node, and an upgrade stalls. " +
		"An old release passes the fault on to the nodes, which then cannot pull.",
	Remedy: "Shows the mirror sets.",
}, rule{
	ID: "source-not-rendered", Order: 12, Stage: unexplained, Find: findUnrenderedSources,
	Meaning: "A pool has selected a MachineConfig for `--stuck-after`, and has neither rendered it nor said why.",
	Remedy:  "Shows the controller's log.",
}, rule{
	ID: "generated-config-unused", Order: 275, Stage: breaksLater, Find: findUnusedGenerated,
	Meaning: "A KubeletConfig or ContainerRuntimeConfig says Success, but its pool does not select the role of the config that was generated.",
	Remedy:  "Shows the pool's selector.",
})

func perPoolObjects(e *exam) []*mco.Object {
	return mco.Filter(e.Objects, func(o *mco.Object) bool {
		return slices.Contains(mco.PerPoolKinds, o.Kind) && o.DeletionTimestamp == nil
	})
}

// unrendered lists the configs that a pool has long selected, and that its target does not have.
func unrendered(e *exam, pool *mco.Pool) (names []string) {
	sources := pool.Spec.Configuration.Source
	if len(sources) == 0 || mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type != "" {
		return nil
	}
	least := max(e.StuckAfter, evictionGrace)
	for _, name := range e.SourceNames(pool) {
		config, _ := e.Config(name)
		if !mco.Lists(sources, name) && e.lasted(lastChange(&config, "labels"), least) && e.Now.Sub(lastChange(pool, "machineConfigSelector")) >= least {
			names = append(names, name)
		}
	}
	return names
}

func showUnrendered(e *exam, f *Finding, pool *mco.Pool) {
	for _, name := range unrendered(e, pool) {
		config, _ := e.Config(name)
		f.about("machineconfig", name).show("pool/%s has not rendered machineconfig/%s%s", pool.Name, name, e.forHowLong(lastChange(&config, "labels")))
	}
}

func findUnacceptedObjects(e *exam) {
	release := cmp.Or(e.Release(), e.clusterRelease())
	for _, object := range perPoolObjects(e) {
		why, mention := generated.HoldsRender(object, release), mco.Mention(object.Kind, object.Name)
		message, rejected := strings.CutPrefix(why, "is rejected: ")
		known := lookUp(inAGenerator, message)
		changed := lastChange(object, "spec")
		// Without a status or a cluster around it, it is only a manifest.
		if why == "" || (!rejected && !e.Captured.Pools && !e.Captured.Nodes) {
			continue
		} else if (!rejected || known.finding == noFinding) && !changed.IsZero() && !e.lasted(changed, e.StuckAfter) {
			e.note("%s %s", mention, mco.PlainReason(why))
			continue
		}
		pools := mco.Filter(e.Pools, func(p *mco.Pool) bool { return generated.SelectsPool(object, p) })
		f := e.report(Error, "The operator does not apply %s", mention).about(strings.ToLower(object.Kind), object.Name).about("pool", poolNames(pools)...)
		f.show("%s %s", mention, mco.PlainReason(why))
		f.run(e.Advice.Kube("get {name} {name} -o yaml", strings.ToLower(object.Kind), object.Name))
		if rejected {
			f.Summary += known.because()
			known.advise(f)
		} else {
			f.advise("The controller has not brought its status up to date. Fix what its log says, or make the object again.")
			f.advise("Deleting it takes its settings off the nodes, with a reboot, so pause its pools first. A later z-stream may also mend the status.")
			readControllerLog(e, f, object.Name)
			f.run(controllerLog(e))
		}
		if len(pools) == 0 && e.Captured.Pools {
			selector := mco.SpecOf[mcfgv1.KubeletConfigSpec](object).MachineConfigPoolSelector
			f.show("no pool has the labels that it selects: %s", cmp.Or(selectorText(selector), "(it has no selector)"))
			f.advise("A label on a pool, or another selector, starts an update of that pool.")
			f.run(e.Advice.Kube("get mcp --show-labels"))
		} else if len(pools) > 0 && !mco.ReleaseBefore(release, "4.14") {
			f.Summary += "; until it does, no new config renders for pool " + strings.Join(poolNames(pools), ", ")
			f.advise("Until then no MachineConfig and no upgrade reaches those pools, though they show no error.")
			for _, pool := range pools {
				showUnrendered(e, f, pool)
			}
		}
		f.advise("The nodes need no repair.")
	}
}

func findUnrenderedSources(e *exam) {
	for _, pool := range e.Pools {
		if names := mco.Filter(unrendered(e, pool), func(name string) bool { return !e.reported("machineconfig", name) }); len(names) > 0 {
			f := renderStopper(e)
			if f == nil {
				f = controllerFinding(e, pool, "pool/%s selects %s, but does not render it", pool.Name, mco.ListNames(names))
			}
			showUnrendered(e, f, pool)
			readControllerLog(e, f, pool.Name)
			if f.ID == e.id {
				f.advise("It waits silently while a KubeletConfig or ContainerRuntimeConfig is not accepted, and overlooks a change of labels alone.")
				f.run(e.Advice.Kube("get kubeletconfigs,containerruntimeconfigs -o yaml"))
			}
		}
	}
}

var generatedEarlier = pattern(`[Ii]gnoring MC (\S+) generated by older version`)

// staleSource names the generated config for which a render waits after an upgrade, or is "".
func staleSource(pool *mco.Pool) string {
	return captured(generatedEarlier, mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Message)
}

// explainsStale adds a pool to the finding that says why its source is not generated again, if there is one.
func explainsStale(e *exam, pool *mco.Pool, message string) bool {
	name := staleSource(pool)
	for _, f := range e.findings {
		if (f.ID == mirrorsInvalid && strings.Contains(name, "-generated-registries")) || (f.ID == nodeConfigFailed && name != "" && ownerIsNamed(e, f, name)) {
			f.about("pool", pool.Name).about("machineconfig", name).show("pool/%s is RenderDegraded: %s", pool.Name, message)
			return true
		}
	}
	return false
}

func ownerIsNamed(e *exam, f *Finding, config string) bool {
	meta, _ := e.Config(config)
	return slices.ContainsFunc(meta.OwnerReferences, func(owner metav1.OwnerReference) bool { return f.names(strings.ToLower(owner.Kind), owner.Name) })
}

// showMakers names the objects behind a config that is not generated again, and reports whether it has found their fault.
func showMakers(e *exam, f *Finding, config string) (found bool) {
	stored, _ := e.Config(config)
	for _, object := range perPoolObjects(e) {
		owns := slices.ContainsFunc(stored.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == object.Kind && o.Name == object.Name })
		if !owns && !slices.Contains(object.Finalizers, config) {
			continue
		}
		mention := mco.Mention(object.Kind, object.Name)
		f.about(strings.ToLower(object.Kind), object.Name).show("machineconfig/%s is generated from %s", config, mention)
		for _, name := range object.Finalizers {
			// Such a finalizer is common, and harmless unless the controller trips over it.
			if strings.Contains(logOf(e, controllerName), `"`+name+`" not found`) && strings.Contains(name, "-generated-") && !e.HasConfig(name) {
				found = true
				f.Summary += ", since " + mention + " has the leftover finalizer " + name
				f.advise("The controller fails on the finalizer %s of %s, which names a MachineConfig that is gone. Remove that one alone, "+
					"or take a release that has the fix. Keep the object and %s, or the nodes lose their settings.", name, mention, config)
			}
		}
	}
	return found
}

// unparsedRegistries is a cause in errors.tsv.
const unparsedRegistries = "its registries configuration does not parse"

func findInvalidMirrors(e *exam) {
	culprits, problem := generated.InvalidMirrors(e.Objects)
	if problem == nil {
		return
	}
	f := e.report(Error, "The operator cannot generate the registries config from the mirror sets")
	f.show("%v", problem)
	if broken := e.NodesWhere(func(n mco.Node) bool { return n.Degraded() && nodeError(wholeReason(e, n)).cause == unparsedRegistries }); len(broken) > 0 {
		f.Summary = "A mirror set is not valid, and has broken the registries config of " + who(broken)
		showReasons(f.about("node", mco.NodeNames(broken)...).about("pool", poolNames(e.poolsOf(broken))...), broken)
		f.advise("Mend the mirror sets first. That does not free a node, which can pull nothing until its /etc/containers/registries.conf is mended too.")
		f.advise("Do not reboot one meanwhile, since CRI-O would not start.")
	} else {
		f.advise("Mend the mirror sets, and the controller goes on by itself. Until then no change to them reaches a node, and an upgrade stalls.")
	}
	f.advise("Preview the mended ones first, since nodes may drain for them.")
	for _, ref := range culprits {
		kind, name := mco.SplitRef(ref)
		f.about(strings.ToLower(kind), name).run(e.Advice.Kube("get {name} {name} -o yaml", strings.ToLower(kind), name))
	}
}

func findUnusedGenerated(e *exam) {
	for _, object := range perPoolObjects(e) {
		for _, pool := range e.Pools {
			if generated.Unaccepted(object) != "" || !generated.SelectsPool(object, pool) || generated.SelectsRole(pool, pool.Name) {
				continue
			}
			mention := mco.Mention(object.Kind, object.Name)
			f := e.report(Warning, "%s says Success, but never reaches the nodes of pool/%s", mention, pool.Name)
			f.about("pool", pool.Name).about(strings.ToLower(object.Kind), object.Name)
			for _, config := range e.Configs {
				if strings.HasPrefix(config.Name, "99-"+pool.Name+"-generated-") && ownerIsNamed(e, f, config.Name) {
					f.about("machineconfig", config.Name)
				}
			}
			f.show("its generated MachineConfig has the pool's name, %s, as its role", pool.Name)
			f.show("pool/%s selects only %s", pool.Name, selectorText(pool.Spec.MachineConfigSelector))
			f.advise("Add the role %s to the pool's machineConfigSelector. Its nodes then update, and may drain and reboot.", pool.Name)
			f.run(e.Advice.Kube("get mcp {name} -o yaml", pool.Name))
		}
	}
}

// alwaysGenerated matches the configs that need no object of an admin's.
var alwaysGenerated = pattern(`^0[01]-(master|worker|arbiter)(-kubelet|-container-runtime)?$|^9[78]-.*-generated-kubelet$|-generated-registries`)

// explainStaleConfig is for a config that an older controller made, whether a pool or the operator complains of it.
func explainStaleConfig(e *exam, f *Finding, name string) {
	readControllerLog(e, f, "image config", "kubeletconfig", "containerruntimeconfig", "mirror")
	f.run(controllerLog(e))
	stored, exists := e.Config(name)
	origin, objects := mco.Origin(name), perPoolObjects(e)
	// Without an object of its kind, it may only be that they were not read. One without a finalizer may yet claim it.
	orphan := exists && len(stored.OwnerReferences) == 0 &&
		slices.ContainsFunc(objects, func(o *mco.Object) bool { return strings.ToLower(o.Kind)+"s" == origin }) &&
		!slices.ContainsFunc(objects, func(o *mco.Object) bool { return len(o.Finalizers) == 0 || slices.Contains(o.Finalizers, name) })
	switch {
	case alwaysGenerated().MatchString(name):
		f.advise("It is generated on every cluster, so keep it. If the log shows no error, restart the controller, which generates it as it starts.")
	case showMakers(e, f, name):
	case orphan:
		f.Summary += "; " + name + " is a leftover that no object claims"
		f.show("machineconfig/%s has no owner, and none of the %s has it as a finalizer", name, origin)
		f.advise("Nothing generates it again, so waiting will not help. Save it and delete it, and keep the %s and their configs.", origin)
		f.advise("The nodes lose those of its settings that no other config has, and update if that changes their config.")
	default:
		f.advise("If the log shows an error, fix the object that it names.")
		f.advise("If no object is behind it any more, as when a config with a number after its name has replaced it, it is a leftover or a copy. " +
			"Then save it and delete it; nodes update if that changes their config.")
	}
	if origin != "" {
		f.run(e.Advice.Kube("get {text} -o yaml", origin))
	}
}
