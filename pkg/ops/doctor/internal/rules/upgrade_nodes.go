package rules

import (
	"cmp"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "drift-would-degrade", Order: 422, Stage: beforeUpgrade, Find: findHiddenDrift,
	Meaning: "With `--nodes`: a node is Done, but its disk differs from its config in a way that degrades it at its next update or boot.",
	Remedy:  "`drift`, which lists the differences and can repair them.",
}, rule{
	ID: "boot-full", Order: 425, Stage: beforeUpgrade, Find: findFullBoot,
	Meaning: "With `--nodes`: `/boot` has less free space than its largest kernel and initramfs take, or than 100 MiB if it shows none.",
	Remedy:  "Shows what is in `/boot`.",
})

func findHiddenDrift(e *exam) {
	if e.Upgrade.Drift == nil {
		e.cannotCheck("drift on the nodes' disks and the room in /boot, which --nodes reads from a live cluster")
		return
	}
	nodes := e.NodesWhere(func(n mco.Node) bool { return len(e.Upgrade.Drift[n.Name]) > 0 && !n.Degraded() })
	if len(nodes) == 0 {
		return
	}
	f := e.reportImpact(Stalls, nodes, "Drift would degrade %s at the next update or boot", who(nodes))
	for difference, alike := range groupBy(nodes, func(n mco.Node) []string { return e.Upgrade.Drift[n.Name] }) {
		f.show("on %s, %s", listNodes(alike), difference)
	}
	f.advise("See the differences. Then add --repair to save the edits and restore the files, or --adopt PATH to keep one.")
	f.run(showDrift(e, nodes))
}

// usualKernel is about the least that a kernel of RHCOS takes with its initramfs.
const usualKernel = 100 << 20

func findFullBoot(e *exam) {
	needs := func(n mco.Node) int64 { return cmp.Or(e.Disks[n.Name].BootKernel, usualKernel) }
	nodes := e.NodesWhere(func(n mco.Node) bool {
		return e.Disks[n.Name].BootRead && e.Disks[n.Name].BootFree < needs(n) && !n.RHEL()
	})
	if len(nodes) == 0 {
		return
	}
	f := e.reportImpact(Stalls, nodes, "/boot has no room for a new kernel on %s", who(nodes))
	for _, node := range nodes {
		f.show("%s has %d MiB free there, and a kernel takes about %d MiB", node.Name, e.Disks[node.Name].BootFree>>20, needs(node)>>20)
	}
	f.advise("Remove what ostree did not put there, such as a kdump image, and unpin old deployments. Never delete a kernel by hand.")
	f.run(onNode(e, nodes[0], advice.Local("du -ah --max-depth=2 /boot")))
}
