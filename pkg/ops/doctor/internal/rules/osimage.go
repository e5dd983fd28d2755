package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (d *doctor) osMismatch(kernelArguments string, nodes []mco.Node) *Finding {
	if kernelArguments != "" {
		return d.kernelArgumentsMissing(strings.Fields(kernelArguments), nodes)
	}
	f := d.reportNodes(OSImageMismatch, nodes, "%s booted another OS image than the config has", who(nodes))
	f.advise("The new OS was staged but not finalised, or the old boot entry was chosen; %s on the node tells which. "+
		"A reset has the daemon do the OS step again, with a drain and a reboot. Do not just mark the node Done.", advice.Local("journalctl -b -1 -u ostree-finalize-staged"))
	f.run(d.resets(nodes)...)
	return f
}

func (d *doctor) kernelArgumentsMissing(reported []string, nodes []mco.Node) *Finding {
	f := d.reportNodes(OSImageMismatch, nodes, "%s booted without the kernel arguments %s", who(nodes), strings.Join(reported, " "))
	node := nodes[0]
	arguments := d.kernelArgumentsAmong(node, reported)
	if len(arguments) == 0 {
		f.advise("No config of %s that could be read has those arguments, so do not set them on the node's word. Compare its config with its log.", node.Name)
		f.run(d.daemonLog(node))
		return f
	}
	// A forced update would throw the staged arguments away.
	f.advise("The daemon sets kernel arguments only when a config changes them, so a reset cannot help. The dry run checks that the node can be spared; " +
		"only then does the line drain it, stage the config's arguments and reboot it. Uncordon it once it is back, and run doctor for the next node.")
	steps := []advice.Command{d.Advice.MCO("reset node/{name} --skip-check=os-state --dry-run", node.Name)}
	if !d.SingleNode() || !node.ControlPlane() {
		steps = append(steps, d.Advice.Kube("adm drain {name} --ignore-daemonsets --delete-emptydir-data", node.Name))
	}
	stage := advice.Local("rpm-ostree kargs --append-if-missing={text...}", arguments...)
	f.run(append(steps, d.onNode(node, stage), d.onNode(node, advice.Local("systemctl reboot")))...)
	return f
}

// kernelArgumentsAmong picks from the node's configs. Its own text only says which, since a node may say anything.
func (d *doctor) kernelArgumentsAmong(node mco.Node, reported []string) (arguments []string) {
	text := " " + strings.Join(reported, " ") + " "
	for _, name := range []string{node.Current(), node.Desired()} {
		if config := d.Bodies[name]; config != nil {
			for _, argument := range ondisk.KernelArguments(config.Spec.KernelArguments...) {
				if strings.Contains(text, " "+argument+" ") {
					arguments = appendNew(arguments, argument)
				}
			}
		}
	}
	return arguments
}

func (d *doctor) osUpdateFailed(problem string, nodes []mco.Node) *Finding {
	f := d.reportNodes(OSUpdateFailed, nodes, "%s cannot stage the new OS: %s", who(nodes), cmp.Or(problem, "rpm-ostree fails"))
	for _, pool := range d.poolsOf(nodes) {
		for _, source := range d.sourcesOf(pool) {
			if len(source.Spec.Extensions) > 0 {
				f.show("machineconfig/%s asks for the extensions %s", source.Name, strings.Join(source.Spec.Extensions, ", "))
			}
			if source.Spec.OSImageURL != "" && !source.Generated() {
				f.show("machineconfig/%s sets the OS image to %s", source.Name, source.Spec.OSImageURL)
			}
		}
	}
	f.advise("Look at the node's layered packages, and remove the one at fault with %s, or its extension from the MachineConfig; the daemon then retries by itself. "+
		"If every node fails alike, suspect the release. Forcing or editing annotations does not help.", advice.Local("rpm-ostree uninstall PACKAGE"))
	for _, node := range nodes {
		f.run(d.onNode(node, advice.Local("rpm-ostree status")))
	}
	f.run(d.daemonLog(nodes[0]))
	return f
}

func (d *doctor) imagePullFailed(problem string, nodes []mco.Node) *Finding {
	f := d.reportNodes(ImagePullFailed, nodes, "%s cannot pull an image: %s", who(nodes), cmp.Or(problem, "the pull fails"))
	f.advise("Fix the DNS, proxy, mirror or pull secret, and the daemon retries by itself; no reset is needed.")
	if i := slices.IndexFunc(nodes, func(n mco.Node) bool { return imageIn(n.Reason()) != "" }); i >= 0 {
		f.advise("This tries the registry from the node.")
		f.run(d.onNode(nodes[i], advice.Local("skopeo inspect --no-tags --authfile {path} docker://{text}", ondisk.PullSecretPath, imageIn(nodes[i].Reason()))))
	}
	f.run(d.daemonLog(nodes[0]))
	return f
}
