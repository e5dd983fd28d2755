package rules

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (d *doctor) checkMissingConfigs(degraded map[cause][]mco.Node) {
	needed := map[string][]mco.Node{}
	for c, nodes := range degraded {
		if c.id == ConfigMissing {
			needed[c.subject] = nodes
		}
	}
	// A few source configs in a capture say nothing of the rendered ones.
	if d.Captured.Configs && (!d.Partial || d.holdsRenderedConfigs()) {
		for _, name := range d.MissingConfigs() {
			needed[name] = append(d.Dependents(name), slices.DeleteFunc(needed[name], func(n mco.Node) bool { return n.Current() != "" })...)
		}
	}
	for _, name := range keysOf(needed) {
		nodes := needed[name]
		if d.neverMatched(name, nodes) {
			d.bootstrapMismatch(name, nodes)
		} else {
			d.configMissing(name, nodes)
		}
	}
}

func (d *doctor) holdsRenderedConfigs() bool {
	for _, config := range d.Configs {
		if _, _, rendered := ondisk.SplitRenderedName(config.Name); rendered {
			return true
		}
	}
	return false
}

// neverMatched tells an install-time mismatch from a deletion: the control
// plane has then never finished any config. A new machine of an established
// pool uses the bootstrap wording for a deleted config too.
func (d *doctor) neverMatched(name string, nodes []mco.Node) bool {
	owner, _, _ := ondisk.SplitRenderedName(name)
	if master := d.Pool(mco.MasterPool); master != nil && master.Status.Configuration.Name == "" {
		pool := d.Pool(owner)
		return len(nodes) > 0 && (pool == nil || pool.Status.Configuration.Name == "")
	}
	return owner == mco.MasterPool && !d.namedByPool(name) && slices.ContainsFunc(nodes, func(n mco.Node) bool { return strings.Contains(n.Reason(), "bootstrap generated MC") })
}

func (d *doctor) namedByPool(name string) bool {
	return slices.ContainsFunc(d.Pools, func(p *mco.Pool) bool {
		return p.Spec.Configuration.Name == name || p.Status.Configuration.Name == name
	})
}

func (d *doctor) bootstrapMismatch(name string, nodes []mco.Node) {
	f := d.reportNodes(BootstrapMismatch, nodes, "The installer gave %s the config %s, and the cluster rendered another; nothing was deleted", who(nodes), name)
	for _, pool := range d.poolsOf(nodes) {
		if pool.Status.Configuration.Name == "" {
			f.show("pool/%s has never finished a config, and its target is %s", pool.Name, pool.Spec.Configuration.Name)
		}
	}
	d.showDisks(f, nodes)
	f.advise("Bring back the installer's config from a node, so that the nodes can move to the cluster's one at a time, and see from the difference which install input to fix. Never force all masters at once.")
	f.run(d.Advice.MCO("restore-rendered {name}", name))
	for _, pool := range d.poolsOf(nodes) {
		f.run(d.Advice.MCO("diff {name} pool/{name}", name, pool.Name))
	}
}

func (d *doctor) configMissing(name string, nodes []mco.Node) {
	if d.HasConfig(name) {
		f := d.reportNodes(ConfigMissing, nodes, "%s exists again, but %s has not noticed yet", name, who(nodes))
		f.advise("The daemon retries within a minute, and keeps this reason until an update that was waiting has finished. If it stays longer, its log says why.")
		f.run(d.daemonLog(nodes[0]))
		return
	}
	f := d.report(ConfigMissing, Error, "%s was deleted while in use", name)
	d.aboutNodes(f, nodes)
	f.about("machineconfig", name)
	showReasons(f, nodes)
	if quiet := slices.DeleteFunc(slices.Clone(nodes), mco.Node.Degraded); len(quiet) > 0 {
		f.show("it is also needed by %s, where the daemon fails as soon as its Node changes or it restarts", who(quiet))
	}
	for _, pool := range d.Pools {
		if pool.Spec.Configuration.Name == name || pool.Status.Configuration.Name == name {
			f.about("pool", pool.Name)
			f.show("pool/%s names it", pool.Name)
		}
		if mco.ServedConfig(pool) == name {
			f.show("the config server answers new machines of pool/%s with HTTP 500", pool.Name)
		}
	}
	d.showDisks(f, nodes)
	f.advise("Restore it from a verified copy. Do not touch the force file: it cannot help, and fires once the config is back.")
	if !mco.ReleaseBefore(d.release(), "4.17") {
		f.advise("Afterwards, %s has the API server refuse such a deletion.", d.Advice.MCO("protect"))
	}
	if d.holdLostSources(f, name) {
		return
	}
	f.run(d.Advice.MCO("restore-rendered {name}", name))
}

// release is "" if it is not known.
func (d *doctor) release() string {
	if d.Version == nil {
		return ""
	}
	return d.Version.Status.Desired.Version
}
