package rules

import "github.com/oc-mco/oc-mco/internal/mco"

// checkAnnotations finds config annotations that name no possible config. Their text enters no command.
func (d *doctor) checkAnnotations() {
	nodes := d.NodesWhere(func(n mco.Node) bool { return n.Damage() != nil && !n.Windows() })
	if len(nodes) == 0 {
		return
	}
	f := d.report(DamagedAnnotation, Error, "The config annotations of %s are damaged", who(nodes))
	d.aboutNodes(f, nodes)
	for _, node := range nodes {
		f.show("%v", node.Damage())
	}
	f.advise("The operator never writes such a value, so find out who did: anyone with root on the node can. A reset writes both annotations anew, with a drain and a reboot.")
	f.run(d.resets(nodes)...)
}
