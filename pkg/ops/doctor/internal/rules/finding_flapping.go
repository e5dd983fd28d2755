package rules

import (
	"cmp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = register(rule{
	ID: "config-flapping", Order: 65, Find: findFlapping,
	Meaning: "A pool is on its way back to an older config, and a source that it already had has been rewritten 20 times or more. " +
		"Or the Node Tuning Operator works out different kernel arguments for the nodes of one pool.",
	Remedy: "`pool pause`.",
})

// manyRewrites is more than people make by hand.
const manyRewrites = 20

// Profile is what the Node Tuning Operator has worked out for the node of that name.
type Profile struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		KernelArguments string `json:"bootcmdline"`
	} `json:"status"`
}

func isTuned(config string) bool { return strings.HasPrefix(config, "50-nto-") }

// NeedsProfiles reports a pool that is updating, with kernel arguments from the Node Tuning Operator.
func NeedsProfiles(s *mco.Snapshot) bool {
	return slices.ContainsFunc(s.Pools, func(p *mco.Pool) bool { return slices.ContainsFunc(s.SourceNames(p), isTuned) && isUpdating(p) })
}

func isUpdating(pool *mco.Pool) bool {
	return pool.Spec.Configuration.Name != pool.Status.Configuration.Name || mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating).Type != ""
}

// tunedArguments are in the Profile on older releases, and in an annotation of the Node on newer ones.
func tunedArguments(e *exam, node mco.Node) string {
	if i := slices.IndexFunc(e.Profiles, func(p *Profile) bool { return p.Name == node.Name }); i >= 0 {
		return cmp.Or(node.Annotations["tuned.openshift.io/bootcmdline"], e.Profiles[i].Status.KernelArguments)
	}
	return node.Annotations["tuned.openshift.io/bootcmdline"]
}

func findFlapping(e *exam) {
	for _, pool := range e.Pools {
		abandoned := abandonedConfig(e.Snapshot, pool, e.members[pool])
		topologies := map[string][]mco.Node{}
		for arguments, nodes := range groupBy(e.members[pool], func(n mco.Node) []string { return []string{tunedArguments(e, n)} }) {
			if arguments != "" {
				topologies[arguments] = nodes
			}
		}
		for _, name := range e.SourceNames(pool) {
			source, _ := e.Config(name)
			disagree := isTuned(name) && len(topologies) > 1
			// Every upgrade rewrites the operator's own.
			rewritten := source.Generation >= manyRewrites && mco.Lists(pool.Status.Configuration.Source, name) &&
				source.Annotations[ondisk.GeneratedByKey] == ""
			// The nodes disagree for a moment after any change to their profile.
			lasting := abandoned != "" || source.Generation > 2 || e.Now.Sub(lastChange(&source, "spec")) >= e.StuckAfter
			if (abandoned != "" && rewritten) || (disagree && lasting) {
				reportFlapping(e, pool, source, abandoned, topologies)
			}
		}
	}
}

func reportFlapping(e *exam, pool *mco.Pool, source metav1.ObjectMeta, abandoned string, topologies map[string][]mco.Node) {
	f := e.report(Warning, "pool/%s may be rebooting back and forth, since machineconfig/%s keeps being rewritten", pool.Name, source.Name)
	f.about("pool", pool.Name).about("machineconfig", source.Name)
	f.show("machineconfig/%s is at generation %d%s", source.Name, source.Generation, lastWriter(&source, "spec"))
	if abandoned != "" {
		f.show("pool/%s is going back from %s to the older %s", pool.Name, abandoned, pool.Spec.Configuration.Name)
	}
	if isTuned(source.Name) {
		for arguments, nodes := range sorted(topologies) {
			f.show("for %s, the Node Tuning Operator works out %s", listNodes(nodes), arguments)
		}
		if len(topologies) > 1 && isUpdating(pool) {
			f.Severity = Error
		} else if !isUpdating(pool) {
			f.Summary = "The nodes of pool/" + pool.Name + " need different kernel arguments, and machineconfig/" + source.Name + " can hold only one set"
		}
		f.advise("The Node Tuning Operator writes that config for the whole pool, from each node's CPUs in turn. Give each topology a pool of its own.")
	} else {
		f.advise("If you have just reverted it on purpose, nothing is wrong. Otherwise look for two tools that both write it.")
	}
	if pool.Spec.Paused || !isUpdating(pool) {
		f.run(e.Advice.Kube("get mc {name} -o yaml --show-managed-fields", source.Name))
		return
	}
	f.advise("A pause stops the reboots meanwhile.")
	f.run(e.Advice.MCO("pool pause {name}", pool.Name))
}
