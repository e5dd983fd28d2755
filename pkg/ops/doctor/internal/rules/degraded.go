package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (d *doctor) degradedByCause() map[cause][]mco.Node {
	byCause := map[cause][]mco.Node{}
	for _, node := range append(d.NodesWhere(mco.Node.Degraded), d.knownOnlyFromPools()...) {
		c := classify(node.Reason())
		if c.id == ConfigMissing && node.Damage() != nil {
			// The damage is the cause, and has a finding of its own.
			continue
		} else if c.id == ConfigMissing && !advice.IsName(c.subject) {
			c.id = UnknownReason
		}
		if c.id == Membership && mco.InSeveralPools(node.Labels, d.Pools) != nil {
			// The labels are the cause, and have a finding of their own.
			continue
		}
		if c.id == FileDrift && d.halfWritten(node, c.subject) {
			c = cause{UpdateHalfWritten, node.Desired()}
		}
		if c.id == UnknownReason || c.id == Unreconcilable {
			c.subject = gist(node.Reason(), node.Name)
		}
		if c.id == UnknownReason && node.State() == ondisk.StateUnreconcilable {
			c.id = Unreconcilable
		}
		byCause[c] = append(byCause[c], node)
	}
	return byCause
}

// knownOnlyFromPools stands in for degraded nodes that could not be read, from what their pools say of them.
func (d *doctor) knownOnlyFromPools() (nodes []mco.Node) {
	if d.Captured.Nodes && !d.Partial {
		return nil
	}
	for _, pool := range d.Pools {
		reasons := mco.ReasonsIn(mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Message)
		labels, _ := mco.JoiningLabels(pool, nil)
		for _, name := range keysOf(reasons) {
			if _, read := d.Node(name); !read {
				annotations := map[string]string{ondisk.StateKey: ondisk.StateDegraded, ondisk.ReasonKey: reasons[name]}
				nodes = append(nodes, mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: annotations}}})
			}
		}
	}
	return nodes
}

// checkDegraded leaves missing configs and drains to their own checks, which also see nodes that are not Degraded.
func (d *doctor) checkDegraded(degraded map[cause][]mco.Node) {
	explain := map[string]func(string, []mco.Node) *Finding{
		Unreconcilable: d.unreconcilable, FileWriteFailed: d.fileWriteFailed, FileDrift: d.fileDrift, UnknownReason: d.unknownReason,
		OSImageMismatch: d.osMismatch, OSUpdateFailed: d.osUpdateFailed, ImagePullFailed: d.imagePullFailed, Membership: d.leftSecondPool,
		UnitEnableFailed: d.unitsFailed, ServiceFailed: d.serviceFailed, CurrentConfigDamaged: d.currentConfigDamaged, UpdateHalfWritten: d.updateHalfWritten,
	}
	for _, c := range slices.SortedFunc(maps.Keys(degraded), func(a, b cause) int { return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.id, b.id)) }) {
		if explain[c.id] != nil {
			f := explain[c.id](c.subject, degraded[c])
			d.showDisks(f, degraded[c])
			d.showEffects(f, degraded[c])
		}
	}
}

// reportNodes starts a finding about degraded nodes, with what they say.
func (d *doctor) reportNodes(id string, nodes []mco.Node, summary string, args ...any) *Finding {
	f := d.report(id, Error, summary, args...)
	d.aboutNodes(f, nodes)
	showReasons(f, nodes)
	return f
}

// showReasons quotes each reason once, however many nodes give it.
func showReasons(f *Finding, nodes []mco.Node) {
	alike := map[string][]mco.Node{}
	for _, node := range nodes {
		if node.Degraded() {
			wording := gist(node.Reason(), node.Name)
			alike[wording] = append(alike[wording], node)
		}
	}
	for _, wording := range keysOf(alike) {
		first, others := alike[wording][0], ""
		if count := len(alike[wording]) - 1; count > 0 {
			others = ", like " + mco.Count(count, "other") + ","
		}
		f.show("%s%s is %s: %s", first.Name, others, first.State(), cmp.Or(mco.PlainReason(first.Reason()), "(it gives no reason)"))
	}
}

// showEffects says what waits for the nodes, so that no finding of its own has to.
func (d *doctor) showEffects(f *Finding, nodes []mco.Node) {
	for _, pool := range d.poolsOf(nodes) {
		if state := d.allowanceOf(pool); state.exhausted && len(state.waiting) > 0 && !pool.Spec.Paused {
			f.show("pool/%s has no allowance left, so %s cannot start to update", pool.Name, who(state.waiting))
		}
	}
}

func (d *doctor) unknownReason(_ string, nodes []mco.Node) *Finding {
	f := d.reportNodes(UnknownReason, nodes, "%s: Degraded, for a reason that is not a known one", who(nodes))
	f.advise("The daemon's log has the whole error.")
	f.run(d.daemonLog(nodes[0]))
	return f
}

func (d *doctor) fileDrift(path string, nodes []mco.Node) *Finding {
	f := d.reportNodes(FileDrift, nodes, "%s was changed on %s, outside the operator", cmp.Or(path, "A managed file"), who(nodes))
	f.advise("A repair saves the edited files and puts the config's back, with no drain or reboot unless an update is waiting. To keep an edit, use --adopt PATH in place of --repair.")
	if slices.ContainsFunc(nodes, d.RebootsToRecover) {
		f.advise("A layered node is the exception: it drains and reboots as it leaves Degraded.")
	}
	if path == ondisk.PullSecretPath || containsAny(path, ".crt", ".pem") {
		f.advise("Check first that the cluster's copy of %s still works: the node may hold the only one that does.", path)
	}
	if d.Disks == nil && slices.ContainsFunc(nodes, func(n mco.Node) bool { return d.updateChanges(n, path) }) {
		f.advise("The waiting update changes that file too, so the daemon may have written it before it failed; %s tells which.", d.Advice.MCO("doctor --nodes"))
	}
	if d.Disks == nil {
		f.advise("The daemon names only the first difference; without --repair the command lists them all.")
	}
	f.run(d.Advice.MCO("drift node/{name...} --repair", mco.NodeNames(nodes)...))
	return f
}

func (d *doctor) fileWriteFailed(path string, nodes []mco.Node) *Finding {
	f := d.reportNodes(FileWriteFailed, nodes, "%s cannot write %s", who(nodes), cmp.Or(path, "a file of the new config"))
	d.backOut(f, nodes, d.resets, func(source *mco.Config) bool { return path != "" && writesUnder(source, path) })
	return f
}

func writesUnder(source *mco.Config, path string) bool {
	parsed, err := source.Ignition()
	if err != nil {
		return false
	}
	for _, file := range parsed.Files() {
		if file.Path == path || strings.HasPrefix(file.Path, path+"/") {
			return true
		}
	}
	return false
}

// unreconcilable is how releases before 4.16 refuse a change. The node has written nothing.
func (d *doctor) unreconcilable(_ string, nodes []mco.Node) *Finding {
	f := d.reportNodes(Unreconcilable, nodes, "%s cannot take a change that only a first boot can make", who(nodes))
	d.backOut(f, nodes, d.retargets, func(source *mco.Config) bool {
		return makesIrreconcilable(source, d.Bodies[nodes[0].Current()], d.Bodies[nodes[0].Desired()])
	})
	f.advise(firstBootAdvice)
	return f
}

const firstBootAdvice = "Do not force it. For a new disk layout, make a new pool and MachineSet, and replace the machines."

func makesIrreconcilable(source, old, next *mco.Config) bool {
	if old == nil || next == nil {
		return false
	}
	fields, _ := mco.Irreconcilable(old, next, nil)
	return slices.ContainsFunc(fields, func(field string) bool { return mco.SetsFirstBootField(source, field) })
}
