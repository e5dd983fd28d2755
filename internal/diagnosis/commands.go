package diagnosis

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// onNode runs a command in the host's root, through the daemon's pod if that runs, since it needs no pull.
func (d *doctor) onNode(node mco.Node, command advice.Command) advice.Command {
	if pod := d.Daemons[node.Name]; pod != nil && daemonProblem(pod) == "" {
		return d.Advice.Kube("exec -n {name} {name} -c {name} -- chroot /rootfs", mco.Namespace, pod.Name, mco.DaemonName).Running(command)
	}
	return d.Advice.OC("debug node/{name} -- chroot /host", node.Name).Running(command)
}

// daemonLog looks the pod up if it is not known.
func (d *doctor) daemonLog(node mco.Node) advice.Command {
	if pod := d.Daemons[node.Name]; pod != nil {
		return d.Advice.Kube("logs -n {name} -c {name} --tail=100 {name}", mco.Namespace, mco.DaemonName, pod.Name)
	}
	pod := d.Advice.Kube("get pods -n {name} -o name -l k8s-app={name} --field-selector spec.nodeName={name}", mco.Namespace, mco.DaemonName, node.Name)
	return d.Advice.Kube("logs -n {name} -c {name} --tail=100", mco.Namespace, mco.DaemonName).Taking(pod)
}

func (d *doctor) controllerLog() advice.Command {
	return d.Advice.Kube("logs -n {name} deployment/machine-config-controller -c machine-config-controller --tail=100", mco.Namespace)
}

// releasing is for a command that lets the operator update a node. The operator does not ask etcd,
// so the masters are held meanwhile, and unpausing them passes the availability check.
func (d *doctor) releasing(pool *mco.Pool, commands ...advice.Command) []advice.Command {
	if pool == nil || pool.Name != mco.MasterPool || pool.Spec.Paused {
		return commands
	}
	// The pause is too brief to hang an upgrade.
	pause := d.Advice.MCO("pool pause master --skip-check=upgrade")
	return slices.Concat([]advice.Command{pause}, commands, []advice.Command{d.Advice.MCO("pool unpause master")})
}

// retarget is safe only for the config that the node is on, while it has written nothing.
func (d *doctor) retarget(node mco.Node, config string) advice.Command {
	return d.Advice.Kube("annotate node {name} --overwrite {label}={name}", node.Name, ondisk.DesiredConfigKey, config)
}

// resets is one command, which takes the nodes in turn and stops at the first that fails.
func (d *doctor) resets(nodes []mco.Node) []advice.Command {
	return []advice.Command{d.Advice.MCO("reset node/{name...}", mco.NodeNames(nodes)...)}
}
