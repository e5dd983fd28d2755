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

func (d *doctor) checkMembership() {
	contested := map[string][]mco.Node{}
	var orphans []mco.Node
	for _, node := range d.NodesWhere(func(n mco.Node) bool { return !n.Windows() }) {
		pools := d.poolsSelecting(node)
		custom := slices.DeleteFunc(slices.Clone(pools), func(p *mco.Pool) bool { return !mco.Custom(p) })
		if len(custom) > 1 || (len(custom) == 1 && slices.Contains(pools, d.Pool(mco.MasterPool))) {
			contested[namesOf(pools)] = append(contested[namesOf(pools)], node)
		} else if len(pools) == 0 && d.Pool(mco.MasterPool) != nil && d.Pool(mco.WorkerPool) != nil && node.Current() != "" {
			orphans = append(orphans, node)
		}
	}
	for _, pools := range keysOf(contested) {
		d.contest(contested[pools])
	}
	if len(orphans) > 0 {
		d.inNoPool(orphans)
	}
	d.checkDeletedPools()
	for _, pool := range d.Pools {
		if mco.LeavesOutWorker(pool) {
			d.leavesOutWorker(pool)
		}
		if members := d.Members(pool); pool.DeletionTimestamp != nil && mco.Custom(pool) && len(members) > 0 {
			f := d.report(Membership, Error, "pool/%s is being deleted and still selects %s, so no update arrives there", pool.Name, who(members))
			f.about("pool", pool.Name)
			f.show("it waits for %s", strings.Join(pool.Finalizers, ", "))
			f.advise("Take the nodes out, which updates them to the worker pool's config and lets the deletion finish.")
			f.run(d.Advice.MCO("pool remove-node {name} {name...}", append([]string{pool.Name}, mco.NodeNames(members)...)...))
		}
	}
}

// checkDeletedPools finds nodes that no pool has taken over. The node controller ignores a deletion, and
// syncs the pool that now selects them only when that or one of its nodes changes.
func (d *doctor) checkDeletedPools() {
	stranded := map[string][]mco.Node{}
	for _, pool := range d.Pools {
		members := d.members[pool]
		if pool.Spec.Paused || int(pool.Status.MachineCount) >= len(members) || slices.ContainsFunc(members, mco.Node.UpdateInProgress) {
			continue
		}
		for _, node := range members {
			if owner := mco.RenderedFor(node.Desired()); owner != "" && d.Pool(owner) == nil && !node.ControlPlane() {
				stranded[owner] = append(stranded[owner], node)
			}
		}
	}
	for _, owner := range keysOf(stranded) {
		nodes := stranded[owner]
		f := d.report(Membership, Error, "pool/%s was deleted, and the operator has not moved %s to another pool", owner, who(nodes))
		d.aboutNodes(f, nodes)
		for _, node := range nodes {
			f.show("%s is still told to be on %s, and pool/%s does not count it", node.Name, node.Desired(), d.PoolOf(node).Name)
		}
		f.advise("The operator ignores the deletion of a pool until something else changes, and then updates the nodes unannounced. Finish the deletion, which moves them now, with its checks.")
		f.run(d.Advice.MCO("pool delete {name}", owner))
	}
}

// leftSecondPool is for nodes that complain of a second custom pool, and have none in what was read.
func (d *doctor) leftSecondPool(_ string, nodes []mco.Node) *Finding {
	if slices.ContainsFunc(nodes, d.poolsUnknown) {
		f := d.reportNodes(Membership, nodes, "%s: the daemon reports more than one custom pool", who(nodes))
		f.advise("The node's labels or its pools were not read, so there is no telling whether that still holds. Run doctor with both.")
		f.run(d.Advice.Kube("get nodes,mcp -o yaml"))
		return f
	}
	f := d.reportNodes(Membership, nodes, "%s is no longer in two custom pools, but the daemon has not noticed yet", who(nodes))
	f.advise("The daemon retries within a minute. If it does not, its log says why.")
	f.run(d.daemonLog(nodes[0]))
	return f
}

// poolsUnknown is also true if a capture lacks the pool of one of the node's roles.
func (d *doctor) poolsUnknown(node mco.Node) bool {
	if _, read := d.Node(node.Name); !read || !d.Captured.Pools {
		return true
	}
	for key := range node.Labels {
		if role, isRole := strings.CutPrefix(key, mco.RoleLabel("")); isRole && d.Partial && role != "control-plane" && d.Pool(role) == nil {
			return true
		}
	}
	return false
}

func (d *doctor) inNoPool(nodes []mco.Node) {
	f := d.report(Membership, Warning, "No pool selects %s, so no update reaches it", who(nodes))
	d.aboutNodes(f, nodes)
	f.advise("Give it the role of a pool, which starts an update to that pool's config.")
	for _, node := range nodes {
		f.show("%s is on %s, and has no label that a pool's nodeSelector matches", node.Name, node.Current())
		switch owner := mco.RenderedFor(node.Current()); {
		case node.ControlPlane():
			role := mco.RoleLabel(mco.MasterPool)
			label := d.Advice.Kube("label node {name} {label}=", node.Name, role)
			d.runReleasing(f, d.Pool(mco.MasterPool), label, []mco.Node{node}, func(node *corev1.Node) { node.Labels[role] = "" })
		case owner == mco.MasterPool || owner == mco.ArbiterPool:
			// A node writes its own annotations, so they cannot earn it a control-plane role. Nor may a real master become a worker.
			f.advise("Only its own annotation says that %s is of the control plane, so see whether it runs etcd before you pick its role.", node.Name)
			f.run(d.Advice.Kube("get pods -n openshift-etcd --field-selector spec.nodeName={name}", node.Name))
		default:
			f.run(d.Advice.Kube("label node {name} {label}=", node.Name, mco.RoleLabel(mco.WorkerPool)))
		}
	}
}

func (d *doctor) poolsSelecting(node mco.Node) []*mco.Pool {
	return slices.DeleteFunc(slices.Clone(d.Pools), func(p *mco.Pool) bool { return !mco.Selects(p.Spec.NodeSelector, node.Labels) })
}

func namesOf(pools []*mco.Pool) string {
	var names []string
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return strings.Join(names, ", ")
}

// contest reports nodes that the same pools select.
func (d *doctor) contest(nodes []mco.Node) {
	pools := d.poolsSelecting(nodes[0])
	var f *Finding
	if winner, err := mco.PoolFor(nodes[0].Labels, d.Pools); err != nil {
		f = d.report(Membership, Error, "No update reaches %s: %v", who(nodes), err)
	} else {
		f = d.report(Membership, Warning, "A custom pool selects %s, but pool/%s wins, so the custom pool's configs never arrive", who(nodes), winner.Name)
	}
	f.about("node", mco.NodeNames(nodes)...)
	for _, pool := range pools {
		f.show("pool/%s selects by %s", pool.Name, metav1.FormatLabelSelector(pool.Spec.NodeSelector))
		if mco.Custom(pool) {
			f.about("pool", pool.Name)
		}
	}
	showReasons(f, nodes)
	f.advise("Leave each node one custom role, and a master none. These commands keep the pool whose config the node is on, or else the first. " +
		"Relabelling may start an update. Where a command removes a label itself, remove it from the node's Machine too, or it comes back.")
	for _, node := range nodes {
		surplus := surplusPools(node, pools)
		labels := surplusLabels(node, surplus)
		unlabel := d.Advice.Kube("label node {name} {label...}-", append([]string{node.Name}, labels...)...)
		switch {
		case len(labels) == 0:
			f.run(d.Advice.Kube("get mcp -o custom-columns=NAME:.metadata.name,SELECTOR:.spec.nodeSelector"))
		case node.ControlPlane():
			d.runReleasing(f, d.controlPlanePool(pools), unlabel, []mco.Node{node}, func(node *corev1.Node) {
				maps.DeleteFunc(node.Labels, func(key, _ string) bool { return slices.Contains(labels, key) })
			})
		case len(surplus) == 1:
			f.run(d.Advice.MCO("pool remove-node {name} {name}", surplus[0].Name, node.Name))
		default:
			f.run(unlabel)
		}
	}
}

// surplusPools lists the custom pools that a node has to leave, so that only one pool is left.
func surplusPools(node mco.Node, pools []*mco.Pool) []*mco.Pool {
	custom := slices.DeleteFunc(slices.Clone(pools), func(p *mco.Pool) bool { return !mco.Custom(p) })
	if slices.ContainsFunc(pools, func(p *mco.Pool) bool { return p.Name == mco.MasterPool }) {
		return custom
	}
	owner := mco.RenderedFor(node.Current())
	if node.ControlPlane() {
		owner = mco.ArbiterPool
	}
	kept := max(slices.IndexFunc(custom, func(p *mco.Pool) bool { return p.Name == owner }), 0)
	return slices.Delete(custom, kept, kept+1)
}

// controlPlanePool is the one of these that a control-plane node stays in.
func (d *doctor) controlPlanePool(pools []*mco.Pool) *mco.Pool {
	if arbiter := d.Pool(mco.ArbiterPool); slices.Contains(pools, arbiter) {
		return arbiter
	}
	return d.Pool(mco.MasterPool)
}

// surplusLabels lists the labels to remove so that the node leaves these
// pools. It is empty where no label belongs to one of them alone.
func surplusLabels(node mco.Node, surplus []*mco.Pool) (labels []string) {
	for _, pool := range surplus {
		// Other labels, such as the zone, are not ours to take away.
		role := mco.RoleLabel(pool.Name)
		rest := map[string]string{}
		for key, value := range node.Labels {
			if key != role {
				rest[key] = value
			}
		}
		if mco.Selects(pool.Spec.NodeSelector, rest) {
			return nil
		}
		labels = append(labels, role)
	}
	return labels
}

func (d *doctor) leavesOutWorker(pool *mco.Pool) {
	severity := Warning
	failure := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded)
	if len(d.members[pool]) > 0 || failure.Type != "" {
		severity = Error
	}
	f := d.report(Membership, severity, "pool/%s does not inherit the worker configs, so its nodes lose the kubelet's own files", pool.Name)
	f.about("pool", pool.Name)
	f.show("its machineConfigSelector is %s", metav1.FormatLabelSelector(pool.Spec.MachineConfigSelector))
	roles := []string{mco.WorkerPool, pool.Name}
	if failure.Type != "" {
		f.show("it is RenderDegraded: %s", mco.PlainReason(failure.Message))
	}
	if owner := mco.GitOpsOwner(pool); owner != "" {
		f.advise("Select the worker role too, where %s takes the pool from, since a change here would be undone.", owner)
		f.run(d.Advice.Kube("get mcp {name} -o yaml", pool.Name))
		return
	}
	// The new selector must keep every present source.
	var steps []advice.Command
	for _, name := range d.SourceNames(pool) {
		if source, _ := d.Config(name); source.Labels[ondisk.RoleKey] != "" {
			roles = appendNew(roles, source.Labels[ondisk.RoleKey])
		} else {
			steps = append(steps, d.Advice.Kube("label mc {name} {label}={name}", name, ondisk.RoleKey, pool.Name))
		}
	}
	selector, _ := json.Marshal(metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: roles}}})
	f.advise("Select the worker role too. That renders a new config, to which the pool's nodes update.")
	patch := d.Advice.Kube(`patch mcp {name} --type=json -p [{"op":"add","path":"/spec/machineConfigSelector","value":{text}}]`, pool.Name, string(selector))
	f.run(append(steps, patch)...)
}
