package rules

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const pinsNotFetched = "pinned-images-not-fetched"

var _ = register(rule{
	ID: pinsNotFetched, Order: 278, Stage: breaksLater, Find: findUnfetchedPins,
	Meaning: "A MachineConfigNode says that its node cannot fetch the images of a PinnedImageSet. Or the node has disk pressure. Its pool shows neither.",
	Remedy:  "Shows the PinnedImageSet, and the daemon's log.",
})

// NeedsConfigNodes reports a pool that pins images. Offline files cost no request, and may have lost that field.
func NeedsConfigNodes(f Facts) bool {
	return f.Partial || slices.ContainsFunc(f.Pools, func(pool *mco.Pool) bool { return len(pool.Spec.PinnedImageSets) > 0 })
}

// pinFailure is a node's error, or "", and the sets that it has not fetched. The daemon gives one error for them all.
func pinFailure(report *mcfgv1.MachineConfigNode) (message string, sets []string) {
	kind := string(mcfgv1.MachineConfigNodePinnedImageSetsDegraded)
	if !meta.IsStatusConditionTrue(report.Status.Conditions, kind) {
		return "", nil
	}
	for _, set := range report.Status.PinnedImageSets {
		if set.LastFailedGenerationError != "" {
			message, sets = set.LastFailedGenerationError, append(sets, set.Name)
		}
	}
	return mco.PlainReason(cmp.Or(message, meta.FindStatusCondition(report.Status.Conditions, kind).Message, kind)), sets
}

func findUnfetchedPins(e *exam) {
	reports := map[string]*mcfgv1.MachineConfigNode{}
	for _, report := range e.ConfigNodes {
		reports[report.Name] = report
	}
	failure := func(n mco.Node) []string {
		if report := reports[n.Name]; report != nil {
			if message, _ := pinFailure(report); message != "" {
				return []string{gist(message, n.Name)}
			}
		}
		return nil
	}
	for _, nodes := range groupBy(e.Nodes, failure) {
		message, sets := pinFailure(reports[nodes[0].Name])
		known := lookUp(inPins, message)
		if known.finding == noFinding {
			e.note("the pinned images are not yet on %s: %s", listNodes(nodes), known.cause)
			continue
		}
		if pool := e.PoolOf(nodes[0]); len(sets) == 0 && pool != nil {
			for _, set := range pool.Spec.PinnedImageSets {
				sets = append(sets, set.Name)
			}
		}
		f := e.reportNodes(Error, nodes, "The pinned images are not on %s%s", who(nodes), known.because()).about("pinnedimageset", sets...)
		f.show("machineconfignode/%s is PinnedImageSetsDegraded: %s", nodes[0].Name, message)
		known.advise(f)
		f.advise("The daemon retries by itself, and no reset is needed.")
		if len(sets) > 0 {
			f.run(e.Advice.Kube("get pinnedimagesets {name...} -o yaml", sets...))
		}
		f.run(daemonLog(e, nodes[0]))
	}
	// The daemon gives up on these before it writes any error.
	pressed := e.NodesWhere(func(n mco.Node) bool {
		return n.Condition(corev1.NodeDiskPressure).Status == corev1.ConditionTrue && failure(n) == nil &&
			e.PoolOf(n) != nil && len(e.PoolOf(n).Spec.PinnedImageSets) > 0
	})
	if len(pressed) > 0 {
		f := e.reportNodes(Warning, pressed, "No pinned image is fetched on %s, because of disk pressure", who(pressed))
		f.show("these have the condition DiskPressure: %s", listNodes(pressed))
		f.advise("Free space for container storage, or pin fewer images. The daemon then goes on by itself.")
		f.run(onNode(e, pressed[0], showSpace))
	}
}
