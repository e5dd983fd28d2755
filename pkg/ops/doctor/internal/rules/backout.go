package rules

import (
	"maps"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (d *doctor) sourcesOf(pool *mco.Pool) []*mco.Config {
	return mco.InMergeOrder(mco.SourcesOf(pool, slices.Collect(maps.Values(d.Bodies))), mco.RenderRules{})
}

// isNew reports a source that was no part of the config that the pool last finished.
func isNew(pool *mco.Pool, source *mco.Config) bool {
	finished := pool.Status.Configuration.Source
	return len(finished) > 0 && !mco.Lists(finished, source.Name) && !source.Generated()
}

// withdraw gives the command that takes a bad source out of a pool's render, and whether that
// needs no editing. A new source only loses its label, so nothing is lost.
func (d *doctor) withdraw(f *Finding, pool *mco.Pool, source *mco.Config) (command advice.Command, whole bool) {
	f.about("machineconfig", source.Name)
	_, labelled := source.Labels[ondisk.RoleKey]
	advise := func(text string) {
		if !containsAny(f.Advice, text) {
			f.advise("%s", text)
		}
	}
	switch owner, origin := mco.GitOpsOwner(source), mco.Origin(source.Name); {
	case owner != "":
		advise("Fix or remove " + source.Name + " where " + owner + " takes it from, since a change here would be undone.")
		return d.Advice.Kube("get mc {name} -o yaml", source.Name), false
	case source.Generated() && origin != "":
		advise(source.Name + " is generated, so fix what it is made from.")
		return d.Advice.Kube("get {text}", origin), false
	case labelled && (isNew(pool, source) || d.neverRendered(pool, source)):
		advise("Take " + source.Name + " out of the pool by removing its role label, which keeps the object for fixing.")
		return d.unlabel(source), true
	default:
		advise("Undo the change to " + source.Name + "; the nodes use the rest of it, so do not delete it.")
		return d.Advice.Kube("edit mc {name}", source.Name), false
	}
}

// unlabel also changes each pool that selected the source, since the render controller ignores a change of labels alone.
func (d *doctor) unlabel(source *mco.Config) advice.Command {
	command := d.Advice.Kube("label mc {name} {label}-", source.Name, ondisk.RoleKey)
	for _, pool := range d.Pools {
		if mco.Selects(pool.Spec.MachineConfigSelector, source.Labels) {
			command = command.Then(d.Advice.Kube("annotate mcp {name} --overwrite {label}={text}", pool.Name, mco.SyncKey, source.Name+"@"+source.ResourceVersion))
		}
	}
	return command
}

func (d *doctor) neverRendered(pool *mco.Pool, source *mco.Config) bool {
	return len(pool.Spec.Configuration.Source) > 0 && !mco.Lists(pool.Spec.Configuration.Source, source.Name) && !source.Generated()
}

// backOut gets nodes off a bad config: first its source goes, and then, since
// the operator never retargets a failed node, move sends them after their pool.
func (d *doctor) backOut(f *Finding, nodes []mco.Node, move func([]mco.Node) []advice.Command, guilty func(*mco.Config) bool) {
	var ready []mco.Node
	var steps []advice.Command
	for _, pool := range d.poolsOf(nodes) {
		target, finished := pool.Spec.Configuration.Name, pool.Status.Configuration.Name
		members := slices.DeleteFunc(slices.Clone(nodes), func(n mco.Node) bool { return d.PoolOf(n) != pool })
		sources := d.sourcesOf(pool)
		culprits := slices.DeleteFunc(slices.Clone(sources), func(c *mco.Config) bool { return !guilty(c) })
		// An older source that matches too is in use, and so not at fault.
		if slices.ContainsFunc(culprits, func(c *mco.Config) bool { return isNew(pool, c) }) {
			culprits = slices.DeleteFunc(culprits, func(c *mco.Config) bool { return !isNew(pool, c) })
		}
		moved := !slices.ContainsFunc(members, func(n mco.Node) bool { return n.Desired() == target || n.Desired() == "" })
		if moved && (len(culprits) == 0 || target == members[0].Current()) {
			f.show("pool/%s has moved on to %s, but the operator does not retarget a failed node", pool.Name, target)
			ready = append(ready, members...)
			continue
		}
		if len(culprits) == 0 {
			f.advise("Find the change in pool/%s and revert its MachineConfig.", pool.Name)
			f.run(d.Advice.MCO("diff pool/{name}", pool.Name))
			continue
		}
		// Only if nothing else changed is it known which config the pool goes back to.
		goesBack := d.rendersAs(pool, sources, culprits, finished)
		for _, source := range culprits {
			f.show("it comes from machineconfig/%s", source.Name)
			command, whole := d.withdraw(f, pool, source)
			steps, goesBack = appendNew(steps, command), goesBack && whole
		}
		if goesBack {
			steps = append(steps, d.Advice.Kube("wait mcp/{name} --for=jsonpath={.spec.configuration.name}={name} --timeout=2m", pool.Name, finished))
			ready = append(ready, members...)
		}
	}
	if len(ready) > 0 {
		f.advise("Send each node to its pool's config.")
		steps = append(steps, move(ready)...)
	}
	f.run(steps...)
	if len(ready) < len(nodes) {
		f.advise("Once the pool has rendered again, run doctor for the next step.")
	}
	if len(f.Remedy) == 0 {
		f.run(d.daemonLog(nodes[0]))
	}
}

// rendersAs reports whether the sources, less some, give a config of this name.
func (d *doctor) rendersAs(pool *mco.Pool, sources, less []*mco.Config, name string) bool {
	target := d.Bodies[pool.Spec.Configuration.Name]
	if target == nil {
		return false
	}
	rest := slices.DeleteFunc(slices.Clone(sources), func(c *mco.Config) bool { return slices.Contains(less, c) })
	defaults := mco.RenderDefaults{OSImage: target.Spec.OSImageURL, ExtensionsImage: target.Spec.BaseOSExtensionsContainerImage}
	rendered, err := mco.Render(pool.Name, rest, defaults, mco.RenderRulesOf(target.Release()))
	return err == nil && rendered.Name == name
}

// retargets sends nodes that have written nothing back to the config that they
// are on. Any other move may reboot them, which takes a reset and its checks.
func (d *doctor) retargets(nodes []mco.Node) (commands []advice.Command) {
	var rest []mco.Node
	for _, node := range nodes {
		pool := d.PoolOf(node)
		goal := pool.Spec.Configuration.Name
		if goal == node.Desired() {
			goal = pool.Status.Configuration.Name
		}
		if goal == node.Current() && node.Ready() {
			commands = append(commands, d.retarget(node, goal))
		} else {
			rest = append(rest, node)
		}
	}
	if len(rest) > 0 {
		commands = append(commands, d.resets(rest)...)
	}
	return commands
}
