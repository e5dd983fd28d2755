package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// onNode runs a command in the host's root, through the daemon's pod if that runs, since it needs no pull.
func onNode(e *exam, node mco.Node, command advice.Command) advice.Command {
	if kubeletIsGone(node) {
		return command.OverSSH(node.Address())
	} else if pod := e.Daemons[node.Name]; pod != nil && podTrouble(pod) == "" {
		return e.Advice.Kube("exec -n {name} {name} -c {name} -- chroot /rootfs", mco.Namespace, pod.Name, mco.DaemonName).Running(command)
	}
	return e.Advice.OC("debug node/{name} -- chroot /host", node.Name).Running(command)
}

// kubeletIsGone reports a node on which exec, logs and debug pods all fail. A kubelet that says NotReady itself still serves them.
func kubeletIsGone(node mco.Node) bool {
	return node.Condition(corev1.NodeReady).Status == corev1.ConditionUnknown
}

func daemonLog(e *exam, node mco.Node) advice.Command { return daemonLogTail(e, node, "100") }

// daemonLogTail looks the daemon's pod up if it is not known.
func daemonLogTail(e *exam, node mco.Node, lines string) advice.Command {
	if kubeletIsGone(node) {
		// Each line begins with its time, which orders those of several runs.
		return onNode(e, node, advice.Local("grep -Rh --include={text} . /var/log/containers", "*_"+mco.DaemonName+"-*.log")).
			Into(advice.Local("sort")).Into(advice.Local("tail -n {number}", lines))
	} else if pod := e.Daemons[node.Name]; pod != nil {
		return e.Advice.Kube("logs -n {name} -c {name} --tail={number} {name}", mco.Namespace, mco.DaemonName, lines, pod.Name)
	}
	pod := e.Advice.Kube("get pods -n {name} -o name -l k8s-app={name} --field-selector spec.nodeName={name}", mco.Namespace, mco.DaemonName, node.Name)
	return e.Advice.Kube("logs -n {name} -c {name} --tail={number}", mco.Namespace, mco.DaemonName, lines).Taking(pod)
}

func controllerLog(e *exam) advice.Command {
	return e.Advice.Kube("logs -n {name} deployment/machine-config-controller -c machine-config-controller --tail=100", mco.Namespace)
}

func operatorLog(e *exam) advice.Command {
	return e.Advice.Kube("logs -n {name} deployment/machine-config-operator --tail=100", mco.Namespace)
}

// setDesiredConfig is safe only for the config that the node is on, while it has written nothing. Any other needs a reset's checks first.
func setDesiredConfig(e *exam, node mco.Node, config string) advice.Command {
	return e.Advice.Kube("annotate node {name} --overwrite {label}={name}", node.Name, ondisk.DesiredConfigKey, config)
}

// reset takes the nodes in turn, and stops at the first that fails.
func reset(e *exam, nodes []mco.Node) advice.Command {
	return e.Advice.MCO("reset node/{name...}", mco.NodeNames(nodes)...)
}

func showDrift(e *exam, nodes []mco.Node) advice.Command {
	return e.Advice.MCO("drift node/{name...}", mco.NodeNames(nodes)...)
}

func repair(e *exam, nodes []mco.Node) advice.Command {
	return e.Advice.MCO("drift node/{name...} --repair", mco.NodeNames(nodes)...)
}

// runChange adds a line that changes nodes. While one of our jobs has their lock, it would be refused, and is left out.
func runChange(e *exam, f *Finding, nodes []mco.Node, commands ...advice.Command) {
	for _, job := range e.Jobs {
		if len(commands) > 0 && slices.ContainsFunc(nodes, func(n mco.Node) bool { return job.Locks(e.Snapshot, n) }) {
			f.advise("%s, and another change to its nodes would be refused. Run doctor again once it has ended.", job.Summary())
			f.run(job.Next)
			return
		}
	}
	f.run(commands...)
}

// jobAt finds an unfinished job of ours that works on the node.
func jobAt(e *exam, node mco.Node) (state.Job, bool) {
	for _, job := range e.Jobs {
		if slices.Contains(job.Nodes, node.Name) {
			return job, true
		}
	}
	return state.Job{}, false
}

// showJobs notes each unfinished job of ours, and names it in the findings about its nodes.
func showJobs(e *exam) {
	for _, job := range e.Jobs {
		e.note("%s; next, run %s", job.Summary(), job.Next)
		for _, f := range e.findings {
			if slices.ContainsFunc(job.Nodes, func(name string) bool { return f.names("node", name) }) {
				f.show("%s; next, run %s", job.Summary(), job.Next)
			}
		}
	}
}

// runReleasing adds a command that lets the operator update the nodes of a pool; change does to each of
// the nodes what the command will. The operator does not ask etcd, so a pool of the control plane is
// paused meanwhile, and unpausing it passes the availability check. A refusal there leaves the pool
// paused, so the line is given only if that check would pass now.
func runReleasing(e *exam, f *Finding, pool *mco.Pool, command advice.Command, nodes []mco.Node, change func(*corev1.Node)) {
	if pool == nil || (pool.Name != mco.MasterPool && pool.Name != mco.ArbiterPool) || pool.Spec.Paused || e.SingleNode() {
		f.run(command)
		return
	}
	after := pausedAndChanged(e.Snapshot, pool, nodes, change)
	behind := after.Behind(after.Pool(pool.Name))
	if len(behind) == 0 {
		f.run(command)
		return
	}
	// The guard pod of a drained node comes back once it is uncordoned, and the line waits for that.
	etcd := e.Etcd
	etcd.DisruptionsAllowed = 1
	if err := after.AdmitUpdates(mco.Updates{InTurn: behind}, etcd); err != nil {
		f.show("%v", err)
		f.advise("Leave %s as it is for now: the operator does not ask etcd, and the control plane cannot spare a node. Run doctor again later.", who(nodes))
		f.run(e.Advice.Kube("get clusteroperator/etcd mcp/{name}", pool.Name))
		return
	}
	unpause := e.Advice.MCO("pool unpause {name}", pool.Name)
	f.advise("The operator does not ask etcd, so the line pauses pool/%s first. The unpause checks etcd, and asks you before the update starts.", pool.Name)
	f.advise("If a step fails or is interrupted, pool/%s stays paused and takes no update. Then run doctor again, or finish with %s.", pool.Name, unpause)
	steps := []advice.Command{pause(e, f, pool), command}
	if !e.Etcd.FromNodes && e.Etcd.DisruptionsAllowed < 1 {
		steps = append(steps, e.Advice.Kube("wait -n openshift-etcd pdb/etcd-guard-pdb --for=jsonpath={.status.disruptionsAllowed}=1 --timeout=5m"))
	}
	f.run(append(steps, unpause)...)
}

func pause(e *exam, f *Finding, pool *mco.Pool) advice.Command {
	if !e.upgrading() {
		return e.Advice.MCO("pool pause {name}", pool.Name)
	}
	f.advise("The upgrade that is under way waits for as long as the pool is paused.")
	return e.Advice.MCO("pool pause {name} --skip-check=upgrade", pool.Name)
}

// pausedAndChanged is the cluster as the unpause will find it.
func pausedAndChanged(s *mco.Snapshot, pool *mco.Pool, nodes []mco.Node, change func(*corev1.Node)) *mco.Snapshot {
	after := *s
	after.Nodes, after.Pools = slices.Clone(s.Nodes), slices.Clone(s.Pools)
	paused := pool.DeepCopy()
	paused.Spec.Paused = true
	after.Pools[slices.Index(s.Pools, pool)] = paused
	for i, node := range after.Nodes {
		if slices.Contains(nodes, node) {
			after.Nodes[i] = mco.Node{Node: node.DeepCopy()}
			change(after.Nodes[i].Node)
		}
	}
	return &after
}

// warnOfEtcd is for advice that suits any node, such as that of errors.tsv, where it is given for a master.
func warnOfEtcd(e *exam) {
	for _, f := range e.findings {
		if containsAny(f.Advice, "replace the machine", "remove it from the cluster") &&
			slices.ContainsFunc(e.Nodes, func(n mco.Node) bool { return n.ControlPlane() && f.names("node", n.Name) }) {
			f.advise("A master holds etcd's data, so never just delete one. Back etcd up, and follow its procedure for replacing a member.")
		}
	}
}
