package rules

import (
	"encoding/json"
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

var _ = register(rule{
	ID: "pool-membership-conflict", Order: 60, MatchOrder: 30, Explain: explainSecondPool, Find: findMembershipConflicts,
	Meaning: "A node is in two custom pools or in none, a custom pool selects a master, a pool does not inherit `worker`, " +
		"a pool that is being deleted still has nodes, or no pool has taken over the nodes of a deleted one.",
	Remedy: "`pool remove-node` or `pool delete`. Otherwise relabel the node, or patch the pool's selector.",
	Match:  func(_ *exam, _ mco.Node, reason string) (string, bool) { return "", mco.BlamesSeveralPools(reason) },
})

// explainSecondPool is for nodes that complain of a second custom pool, and have none in what was read.
func explainSecondPool(e *exam, _ string, nodes []mco.Node) {
	// Where the labels are the cause, they have a finding of their own.
	nodes = mco.Filter(nodes, func(n mco.Node) bool { return mco.InSeveralPools(n.Labels, e.Pools) == nil })
	if slices.ContainsFunc(nodes, func(n mco.Node) bool { return poolsUnknown(e, n) }) {
		f := e.reportDegraded(nodes, "%s: the daemon reports more than one custom pool", who(nodes))
		f.advise("The node's labels or its pools were not read, so it is not known whether that is still true. Run doctor with both.")
		f.run(e.Advice.Kube("get nodes,mcp -o yaml"))
	} else if len(nodes) > 0 {
		f := e.reportDegraded(nodes, "%s is no longer in two custom pools, but the daemon has not noticed yet", who(nodes))
		f.advise("The daemon retries within a minute. If it does not, its log says why.")
		f.run(daemonLog(e, nodes[0]))
	}
}

// poolsUnknown is also true if the offline files lack the pool of one of the node's roles.
func poolsUnknown(e *exam, node mco.Node) bool {
	for key := range node.Labels {
		if role, isRole := strings.CutPrefix(key, mco.RoleLabel("")); isRole && e.Partial && role != "control-plane" && e.Pool(role) == nil {
			return true
		}
	}
	_, read := e.Node(node.Name)
	return !read || !e.Captured.Pools
}

func findMembershipConflicts(e *exam) {
	contested := map[string][]mco.Node{}
	var orphans []mco.Node
	selecting := mco.PoolsSelecting(e.Pools)
	for _, node := range e.NodesWhere(func(n mco.Node) bool { return !n.Windows() }) {
		pools := selecting(node.Labels)
		if custom := len(mco.Filter(pools, mco.Custom)); custom > 1 || (custom == 1 && slices.Contains(pools, e.Pool(mco.MasterPool))) {
			key := strings.Join(poolNames(pools), ", ")
			contested[key] = append(contested[key], node)
		} else if len(pools) == 0 && e.Pool(mco.MasterPool) != nil && e.Pool(mco.WorkerPool) != nil && node.Current() != "" {
			orphans = append(orphans, node)
		}
	}
	for _, nodes := range sorted(contested) {
		reportContested(e, nodes)
	}
	if len(orphans) > 0 {
		reportNoPool(e, orphans)
	}
	findDeletedPools(e)
	for _, pool := range e.Pools {
		if mco.LeavesOutWorker(pool) {
			reportLeavesOutWorker(e, pool)
		}
		if members := e.members[pool]; pool.DeletionTimestamp != nil && mco.Custom(pool) && len(members) > 0 {
			f := e.report(Error, "pool/%s is being deleted and still selects %s, so no update arrives there", pool.Name, who(members))
			f.about("pool", pool.Name).show("it waits for %s", strings.Join(pool.Finalizers, ", "))
			f.advise("Take the nodes out, which updates them to the worker pool's config and lets the deletion finish.")
			runChange(e, f, members, e.Advice.MCO("pool remove-node {name} {name...}", append([]string{pool.Name}, mco.NodeNames(members)...)...))
		}
	}
}

func poolsSelecting(e *exam, node mco.Node) []*mco.Pool {
	return mco.PoolsSelecting(e.Pools)(node.Labels)
}

// findDeletedPools finds nodes that no pool has taken over. The node controller ignores a deletion, and
// syncs the pool that now selects them only when that or one of its nodes changes.
func findDeletedPools(e *exam) {
	stranded := map[string][]mco.Node{}
	for _, pool := range e.Pools {
		members := e.members[pool]
		if pool.Spec.Paused || int(pool.Status.MachineCount) >= len(members) || slices.ContainsFunc(members, mco.Node.UpdateInProgress) {
			continue
		}
		for _, node := range members {
			if owner := mco.RenderedFor(node.Desired()); owner != "" && e.Pool(owner) == nil && !node.ControlPlane() {
				stranded[owner] = append(stranded[owner], node)
			}
		}
	}
	for owner, nodes := range sorted(stranded) {
		f := e.reportNodes(Error, nodes, "pool/%s was deleted, and the operator has not moved %s to another pool", owner, who(nodes))
		for _, node := range nodes {
			f.show("%s is still told to be on %s, and pool/%s does not count it", node.Name, node.Desired(), e.PoolOf(node).Name)
		}
		f.advise("The operator ignores the deletion of a pool until something else changes, and then updates the nodes without warning.")
		f.advise("Finish the deletion. That checks the nodes and moves them now.")
		runChange(e, f, nodes, e.Advice.MCO("pool delete {name}", owner))
	}
}

func reportNoPool(e *exam, nodes []mco.Node) {
	f := e.reportNodes(Warning, nodes, "No pool selects %s, so no update reaches it", who(nodes))
	f.advise("Give it the role of a pool, which starts an update to that pool's config.")
	for _, node := range nodes {
		f.show("%s is on %s, and has no label that a pool's nodeSelector matches", node.Name, node.Current())
		switch owner := mco.RenderedFor(node.Current()); {
		case node.ControlPlane():
			role := mco.RoleLabel(mco.MasterPool)
			label := e.Advice.Kube("label node {name} {label}=", node.Name, role)
			runReleasing(e, f, e.Pool(mco.MasterPool), label, []mco.Node{node}, func(node *corev1.Node) { node.Labels[role] = "" })
		case owner == mco.MasterPool || owner == mco.ArbiterPool:
			// A node writes its own annotations, so they cannot earn it a control-plane role. Nor may a real master become a worker.
			f.advise("Only its own annotation says that %s is of the control plane, so see whether it runs etcd before you pick its role.", node.Name)
			f.run(e.Advice.Kube("get pods -n openshift-etcd --field-selector spec.nodeName={name}", node.Name))
		default:
			f.run(e.Advice.Kube("label node {name} {label}=", node.Name, mco.RoleLabel(mco.WorkerPool)))
		}
	}
}

// kataPool is made by the sandboxed containers operator, which also labels its nodes.
const kataPool = "kata-oc"

// reportContested is for nodes that the same pools select.
func reportContested(e *exam, nodes []mco.Node) {
	pools := poolsSelecting(e, nodes[0])
	var f *Finding
	if winner, err := mco.PoolFor(nodes[0].Labels, e.Pools); err != nil {
		f = e.report(Error, "No update reaches %s: %v", who(nodes), err)
	} else {
		f = e.report(Warning, "A custom pool selects %s, but pool/%s wins, so the custom pool's configs never arrive", who(nodes), winner.Name)
	}
	f.about("node", mco.NodeNames(nodes)...).about("pool", poolNames(mco.Filter(pools, mco.Custom))...)
	for _, pool := range pools {
		f.show("pool/%s selects by %s", pool.Name, metav1.FormatLabelSelector(pool.Spec.NodeSelector))
	}
	showReasons(f, nodes)
	f.advise("Leave each node one custom role, and a master none. These commands keep the pool whose config the node is on, or else the first.")
	f.advise("Relabelling may start an update. Where a command removes a label itself, remove it from the node's Machine too, or it comes back.")
	f.advise("So does a role that an operator sets. A config of the pool that a node leaves reaches it only with the role of the pool that it keeps.")
	for _, node := range nodes {
		surplus := surplusPools(node, pools)
		labels := surplusLabels(node, surplus)
		unlabel := e.Advice.Kube("label node {name} {label...}-", append([]string{node.Name}, labels...)...)
		for _, label := range labels {
			if writer := lastWriter(node, label); writer != "" {
				f.show("the label %s was set%s", label, strings.TrimPrefix(writer, ","))
			}
		}
		switch {
		case slices.Contains(poolNames(surplus), kataPool) && !node.ControlPlane():
			f.advise("The sandboxed containers operator sets the role %s, so first narrow the kataConfigPoolSelector of its KataConfig, which takes "+
				"Kata from those nodes. Then run doctor again.", kataPool)
			f.run(e.Advice.Kube("get kataconfigs -o yaml"))
		case len(labels) == 0:
			f.run(e.Advice.Kube("get mcp -o custom-columns=NAME:.metadata.name,SELECTOR:.spec.nodeSelector"))
		case node.ControlPlane():
			staysIn := e.Pool(mco.MasterPool)
			if slices.Contains(poolNames(pools), mco.ArbiterPool) {
				staysIn = e.Pool(mco.ArbiterPool)
			}
			runReleasing(e, f, staysIn, unlabel, []mco.Node{node}, func(node *corev1.Node) {
				maps.DeleteFunc(node.Labels, func(key, _ string) bool { return slices.Contains(labels, key) })
			})
		case len(surplus) == 1:
			runChange(e, f, slices.Concat(e.members[surplus[0]], []mco.Node{node}), e.Advice.MCO("pool remove-node {name} {name}", surplus[0].Name, node.Name))
		default:
			f.run(unlabel)
		}
	}
}

// surplusPools lists the custom pools that a node has to leave, so that only one pool is left.
func surplusPools(node mco.Node, pools []*mco.Pool) []*mco.Pool {
	custom := mco.Filter(pools, mco.Custom)
	if slices.Contains(poolNames(pools), mco.MasterPool) {
		return custom
	}
	owner := mco.RenderedFor(node.Current())
	if node.ControlPlane() {
		owner = mco.ArbiterPool
	}
	kept := max(slices.Index(poolNames(custom), owner), 0)
	return slices.Delete(custom, kept, kept+1)
}

// surplusLabels lists the labels to remove so that the node leaves these
// pools. It is empty where no label belongs to one of them alone.
func surplusLabels(node mco.Node, surplus []*mco.Pool) (labels []string) {
	for _, pool := range surplus {
		// Other labels, such as the zone, are not ours to take away.
		role := mco.RoleLabel(pool.Name)
		rest := maps.Clone(node.Labels)
		delete(rest, role)
		if mco.Selects(pool.Spec.NodeSelector, rest) {
			return nil
		}
		labels = append(labels, role)
	}
	return labels
}

func reportLeavesOutWorker(e *exam, pool *mco.Pool) {
	f := e.report(Warning, "pool/%s does not inherit the worker configs, so its nodes lose the kubelet's own files", pool.Name)
	f.about("pool", pool.Name).show("its machineConfigSelector is %s", metav1.FormatLabelSelector(pool.Spec.MachineConfigSelector))
	failure := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded)
	if len(e.members[pool]) > 0 || failure.Type != "" {
		f.Severity = Error
	}
	if failure.Type != "" {
		f.show("it is RenderDegraded: %s", mco.PlainReason(failure.Message))
	}
	refusing := mco.Filter(e.members[pool], func(n mco.Node) bool { return refusesForSelector(e, n) })
	showReasons(f.about("node", mco.NodeNames(refusing)...), refusing)
	if owner := mco.GitOpsOwner(pool); owner != "" {
		f.advise("Select the worker role too, where %s takes the pool from, since a change here would be undone.", owner)
		f.run(e.Advice.Kube("get mcp {name} -o yaml", pool.Name))
		return
	}
	// The new selector must keep every present source.
	roles := metav1.LabelSelectorRequirement{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: []string{mco.WorkerPool, pool.Name}}
	var steps []advice.Command
	for _, name := range e.SourceNames(pool) {
		if source, _ := e.Config(name); source.Labels[ondisk.RoleKey] != "" {
			roles.Values = appendNew(roles.Values, source.Labels[ondisk.RoleKey])
		} else {
			steps = append(steps, e.Advice.Kube("label mc {name} {label}={name}", name, ondisk.RoleKey, pool.Name))
		}
	}
	selector, _ := json.Marshal(metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{roles}})
	f.advise("Select the worker role too. That renders a new config, to which the pool's nodes update.")
	patch := e.Advice.Kube(`patch mcp {name} --type=json -p [{"op":"add","path":"/spec/machineConfigSelector","value":{text}}]`, pool.Name, string(selector))
	f.run(append(steps, patch)...)
}
