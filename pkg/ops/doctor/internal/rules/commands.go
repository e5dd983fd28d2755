package rules

import (
	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// onNode runs a command in the host's root, through the daemon's pod if that runs, since it needs no pull.
func (d *doctor) onNode(node mco.Node, command advice.Command) advice.Command {
	if pod := d.Daemons[node.Name]; pod != nil && daemonProblem(pod) == "" {
		return d.Advice.Kube("exec -n {name} {name} -c {name} -- chroot /rootfs", mco.Namespace, pod.Name, mco.DaemonName).Running(command)
	}
	return d.Advice.OC("debug node/{name} -- chroot /host", node.Name).Running(command)
}

func (d *doctor) daemonLog(node mco.Node) advice.Command {
	return d.logOf(node, "100")
}

// degradationsInLog lists each reason that the daemon has given, in order.
func (d *doctor) degradationsInLog(node mco.Node) advice.Command {
	return d.logOf(node, "100000").Into(advice.Local("grep -F {text}", "Marking Degraded due to")).Into(advice.Local("uniq -f 4"))
}

// logOf looks the daemon's pod up if it is not known.
func (d *doctor) logOf(node mco.Node, lines string) advice.Command {
	if pod := d.Daemons[node.Name]; pod != nil {
		return d.Advice.Kube("logs -n {name} -c {name} --tail={number} {name}", mco.Namespace, mco.DaemonName, lines, pod.Name)
	}
	pod := d.Advice.Kube("get pods -n {name} -o name -l k8s-app={name} --field-selector spec.nodeName={name}", mco.Namespace, mco.DaemonName, node.Name)
	return d.Advice.Kube("logs -n {name} -c {name} --tail={number}", mco.Namespace, mco.DaemonName, lines).Taking(pod)
}

func (d *doctor) controllerLog() advice.Command {
	return d.Advice.Kube("logs -n {name} deployment/machine-config-controller -c machine-config-controller --tail=100", mco.Namespace)
}

// retarget is safe only for the config that the node is on, while it has written nothing.
func (d *doctor) retarget(node mco.Node, config string) advice.Command {
	return d.Advice.Kube("annotate node {name} --overwrite {label}={name}", node.Name, ondisk.DesiredConfigKey, config)
}

// resets is one command, which takes the nodes in turn and stops at the first that fails.
func (d *doctor) resets(nodes []mco.Node) []advice.Command {
	return []advice.Command{d.Advice.MCO("reset node/{name...}", mco.NodeNames(nodes)...)}
}
