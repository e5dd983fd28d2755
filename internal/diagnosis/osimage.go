package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

func (d *doctor) osMismatch(kernelArguments string, nodes []mco.Node) *Finding {
	if kernelArguments != "" {
		return d.kernelArgumentsMissing(strings.Fields(kernelArguments), nodes)
	}
	f := d.reportNodes(OSImageMismatch, nodes, "%s booted another OS image than the config has", who(nodes))
	f.advise("The new OS was staged but not finalised, or the old boot entry was chosen; `journalctl -b -1 -u ostree-finalize-staged` on the node tells which. " +
		"A reset has the daemon do the OS step again, with a drain and a reboot. Do not just mark the node Done.")
	f.run(d.resets(nodes)...)
	return f
}

func (d *doctor) kernelArgumentsMissing(arguments []string, nodes []mco.Node) *Finding {
	f := d.reportNodes(OSImageMismatch, nodes, "%s booted without the kernel arguments %s", who(nodes), strings.Join(arguments, " "))
	// A forced update would throw the staged arguments away.
	f.advise("The daemon sets kernel arguments only when a config changes them, so a reset cannot help. Go on only if the dry run passes, which checks that the node can be spared; " +
		"then drain it, stage the arguments and reboot it. Do one node at a time, and run doctor for the next.")
	node, stage := nodes[0], []string{"rpm-ostree", "kargs"}
	for _, argument := range arguments {
		stage = append(stage, "--append-if-missing="+argument)
	}
	f.run(d.reset(node, "--skip-check=os-state", "--dry-run"))
	if !node.SingleReplica() {
		f.run(d.client("adm", "drain", node.Name, "--ignore-daemonsets", "--delete-emptydir-data"))
	}
	f.run(d.onNode(node, stage...), d.onNode(node, "systemctl", "reboot"))
	return f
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
	f.advise("Look at the node's layered packages, and remove the one at fault with `rpm-ostree uninstall`, or its extension from the MachineConfig; the daemon then retries by itself. " +
		"If every node fails alike, suspect the release. Forcing or editing annotations does not help.")
	for _, node := range nodes {
		f.run(d.onNode(node, "rpm-ostree", "status"))
	}
	f.run(d.daemonLog(nodes[0]))
	return f
}

func (d *doctor) imagePullFailed(problem string, nodes []mco.Node) *Finding {
	f := d.reportNodes(ImagePullFailed, nodes, "%s cannot pull an image: %s", who(nodes), cmp.Or(problem, "the pull fails"))
	f.advise("Fix the DNS, proxy, mirror or pull secret, and the daemon retries by itself; no reset is needed.")
	if i := slices.IndexFunc(nodes, func(n mco.Node) bool { return imageIn(n.Reason()) != "" }); i >= 0 {
		f.advise("This tries the registry from the node.")
		f.run(d.onNode(nodes[i], "skopeo", "inspect", "--no-tags", "--authfile", ondisk.PullSecretPath, "docker://"+imageIn(nodes[i].Reason())))
	}
	f.run(d.daemonLog(nodes[0]))
	return f
}
