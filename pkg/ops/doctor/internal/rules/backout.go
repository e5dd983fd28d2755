package rules

import (
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func sourcesOf(e *exam, pool *mco.Pool) []*mco.Config {
	return mco.InMergeOrder(mco.SourcesOf(pool, slices.Collect(maps.Values(e.Bodies))), mco.RenderRules{})
}

// isNew reports a user's source that was no part of a rendered config, such as the one that a pool last finished.
func isNew(source *mco.Config, in mcfgv1.MachineConfigPoolStatusConfiguration) bool {
	return len(in.Source) > 0 && !mco.Lists(in.Source, source.Name) && !source.Generated()
}

// preferNew keeps only the new suspects, if there are any. An older one is in use, and so not at fault.
func preferNew(suspects []*mco.Config, in mcfgv1.MachineConfigPoolStatusConfiguration) []*mco.Config {
	if added := mco.Filter(suspects, func(c *mco.Config) bool { return isNew(c, in) }); len(added) > 0 {
		return added
	}
	return suspects
}

// withdraw gives the command that takes a bad source out of a pool's render, and whether that
// needs no editing. A new source only loses its label, so nothing is lost.
func withdraw(e *exam, f *Finding, pool *mco.Pool, source *mco.Config) (command advice.Command, whole bool) {
	f.about("machineconfig", source.Name)
	_, labelled := source.Labels[ondisk.RoleKey]
	switch owner, origin := mco.GitOpsOwner(source), mco.Origin(source.Name); {
	case owner != "":
		f.advise("Fix or remove %s where %s takes it from, since a change here would be undone.", source.Name, owner)
		return e.Advice.Kube("get mc {name} -o yaml", source.Name), false
	case source.Generated() && origin != "":
		return pointToOrigin(e, f, source), false
	case madeFrom(source) != "":
		f.advise("Do not change %s%s: fix that, since it would undo a change here.", source.Name, madeFrom(source))
		return e.Advice.Kube("get mc {name} -o yaml", source.Name), false
	case source.Generated():
		f.advise("The operator makes %s from its own templates, and would undo an edit. Look for a known fault of the release.", source.Name)
		return e.Advice.Kube("get mc {name} -o yaml", source.Name), false
	case !labelled || (!isNew(source, pool.Status.Configuration) && !isNew(source, pool.Spec.Configuration)):
		f.advise("Correct %s, or undo the change to it. Do not delete it, because the nodes use the rest of it.", source.Name)
		return e.Advice.Kube("edit mc {name}", source.Name), false
	case installersSource().MatchString(source.Name):
		f.advise("Correct %s, and keep it in the pool, because it holds settings of the install that the nodes use.", source.Name)
		return e.Advice.Kube("edit mc {name}", source.Name), false
	}
	if lost := lostWithout(e, pool, source); len(lost) > 0 {
		f.advise("Correct %s, and keep it in the pool, because without it the nodes would lose %s.", source.Name, mco.ListNames(lost))
		return e.Advice.Kube("edit mc {name}", source.Name), false
	}
	f.advise("Take %s out of the pool by removing its role label. That keeps the object, so that you can fix it.", source.Name)
	command = e.Advice.Kube("label mc {name} {label}-", source.Name, ondisk.RoleKey)
	// The render controller ignores a change of labels alone, so each pool that selected the source has to change too.
	for _, pool := range poolsRendering(e, source) {
		mark := strings.TrimSuffix(source.Name+"@"+source.ResourceVersion, "@")
		command = command.Then(e.Advice.Kube("annotate mcp {name} --overwrite {label}={text}", pool.Name, mco.SyncKey, mark))
	}
	return command, true
}

// pointToOrigin names the objects behind a config that has an Origin, and gives the command that lists their kinds.
func pointToOrigin(e *exam, f *Finding, source *mco.Config) advice.Command {
	origin := mco.Origin(source.Name)
	aboutOwners(f, source)
	// Every mirror set goes into the registries of every pool, and none is their owner.
	for _, object := range e.Objects {
		if kind := strings.ToLower(object.Kind); strings.HasPrefix(kind, "image") && strings.HasPrefix(origin, "image") {
			f.about(kind, object.Name).show("machineconfig/%s has the mirrors of %s/%s", source.Name, kind, object.Name)
		}
	}
	f.advise("%s is generated, so fix what it is made from.", source.Name)
	return e.Advice.Kube("get {text}", origin)
}

func aboutOwners(f *Finding, source *mco.Config) {
	for _, owner := range source.OwnerReferences {
		if owner.Kind != "ControllerConfig" {
			f.about(strings.ToLower(owner.Kind), owner.Name)
		}
	}
}

// madeFrom names the owner of a generated config, as the end of a sentence, or is "".
func madeFrom(source *mco.Config) string {
	for _, owner := range source.OwnerReferences {
		if owner.Kind != "ControllerConfig" {
			return ", which is generated from " + mco.Mention(owner.Kind, owner.Name)
		}
	}
	return ""
}

// sourceOf is the source whose file or unit wins at a path, or nil.
func sourceOf(e *exam, pool *mco.Pool, path string) *mco.Config {
	for _, source := range slices.Backward(sourcesOf(e, pool)) {
		entries, _ := source.Entries()
		inUnits := "/etc/systemd/system/" + path
		if writesUnder(source, path) || slices.ContainsFunc(entries, func(entry ondisk.Entry) bool { return entry.Path == path || entry.Path == inUnits }) {
			return source
		}
	}
	return nil
}

func showSourceOf(e *exam, f *Finding, nodes []mco.Node, path string) {
	for _, pool := range e.poolsOf(nodes) {
		if source := sourceOf(e, pool, path); source != nil {
			f.about("machineconfig", source.Name).show("%s comes from machineconfig/%s%s", path, source.Name, madeFrom(source))
		}
	}
}

var settingsFile = pattern(`(/etc/[\w./-]+\.\w+)`)

// showSourceOfSetting is for a reason that names a file under /etc which a program could not use.
func showSourceOfSetting(e *exam, f *Finding, nodes []mco.Node) {
	if path := captured(settingsFile, wholeReason(e, nodes[0])); path != "" {
		showSourceOf(e, f, nodes, path)
		for _, pool := range e.poolsOf(nodes) {
			if source := sourceOf(e, pool, path); source != nil && source.Generated() && mco.Origin(source.Name) != "" {
				f.advise("That MachineConfig is generated, so correct what it is made from.")
				f.run(e.Advice.Kube("get {text}", mco.Origin(source.Name)))
			}
		}
	}
}

// showNewSources lists the suspects where nothing points to one source.
func showNewSources(e *exam, f *Finding, nodes []mco.Node) {
	for _, pool := range e.poolsOf(nodes) {
		for _, source := range sourcesOf(e, pool) {
			if finished := pool.Status.Configuration; isNew(source, finished) ||
				(len(finished.Source) > 0 && madeFrom(source) != "" && !mco.Lists(finished.Source, source.Name)) {
				f.show("machineconfig/%s is new in pool/%s", source.Name, pool.Name)
				if madeFrom(source) != "" {
					f.show("machineconfig/%s%s", source.Name, strings.TrimPrefix(madeFrom(source), ", which"))
				}
			}
		}
	}
}

func poolsRendering(e *exam, source *mco.Config) []*mco.Pool {
	return mco.Filter(e.Pools, func(p *mco.Pool) bool { return mco.Selects(p.Spec.MachineConfigSelector, source.Labels) })
}

// backOut gets nodes off a bad config: first its guilty source goes, and then, since
// the operator never retargets a failed node, move sends them after their pool.
func backOut(e *exam, f *Finding, nodes []mco.Node, move func(*exam, []mco.Node) advice.Command, guilty func(*mco.Config) bool) {
	e.backedOut[f] = true
	var ready []mco.Node
	var steps []advice.Command
	for _, pool := range e.poolsOf(nodes) {
		target, finished := pool.Spec.Configuration.Name, pool.Status.Configuration.Name
		members := mco.Filter(nodes, func(n mco.Node) bool { return e.PoolOf(n) == pool })
		culprits := preferNew(mco.Filter(sourcesOf(e, pool), guilty), pool.Status.Configuration)
		moved := !slices.ContainsFunc(members, func(n mco.Node) bool { return n.Desired() == target || n.Desired() == "" })
		if moved && (len(culprits) == 0 || target == members[0].Current()) {
			showMovedOn(f, pool, mco.System{Config: target})
			ready = append(ready, members...)
			continue
		}
		if len(culprits) == 0 {
			showNewSources(e, f, members)
			f.advise("No source is known to be at fault. See what changed in pool/%s, and revert a MachineConfig only if it is the cause.", pool.Name)
			f.run(e.Advice.MCO("diff pool/{name}", pool.Name))
			continue
		}
		// Only if nothing else changed is it known which config the pool goes back to.
		goesBack := goesBackWithout(e, pool, culprits...)
		for _, source := range culprits {
			f.show("it comes from machineconfig/%s%s", source.Name, madeFrom(source))
			command, whole := withdraw(e, f, pool, source)
			steps = appendNew(steps, command)
			goesBack = goesBack && whole
		}
		if goesBack {
			steps = append(steps, e.Advice.Kube("wait mcp/{name} --for=jsonpath={.spec.configuration.name}={name} --timeout=2m", pool.Name, finished))
			ready = append(ready, members...)
		}
	}
	if len(ready) > 0 {
		f.advise("Send each node to its pool's config.")
		steps = append(steps, move(e, ready))
	}
	runChange(e, f, nodes, steps...)
	if len(ready) < len(nodes) {
		f.advise("Once the pool has rendered again, run doctor for the next step.")
	}
	if len(f.Remedy) == 0 {
		f.run(daemonLog(e, nodes[0]))
	}
}

func showMovedOn(f *Finding, pool *mco.Pool, target mco.System) {
	f.show("pool/%s has moved on to %s, but the operator does not retarget a failed node", pool.Name, target)
}

// warnOfNoRetarget is for a finding that may lead the admin to change a source, after which its nodes would still try the old config.
func warnOfNoRetarget(e *exam, f *Finding, nodes []mco.Node) {
	if e.backedOut[f] || !slices.Contains([]string{osUpdateFailed, pullFailed, nodeUpdateFailed, unknownReason}, f.ID) {
		return
	}
	for _, node := range nodes {
		pool := e.PoolOf(node)
		if pool == nil || pool.Spec.Paused || node.Desired() == "" || node.Has() == node.Wants() {
			continue
		}
		image := e.ImageOf(pool)
		if node.Desired() != pool.Spec.Configuration.Name || (image.Ready() && image.Differs(node.DesiredImage())) {
			showMovedOn(f, pool, mco.System{Config: pool.Spec.Configuration.Name, Image: image.Image})
			f.advise("The pool's last change has not reached the node. A reset would send it there, which helps only if that change removes the cause.")
		} else if slices.ContainsFunc(f.Subjects, func(subject string) bool { return strings.HasPrefix(subject, "machineconfig/") }) {
			f.advise("If you change or withdraw a MachineConfig, run doctor again, since the operator does not retarget a failed node.")
		}
	}
}

// goesBackWithout reports whether the pool's other sources render to the config that it last finished.
func goesBackWithout(e *exam, pool *mco.Pool, sources ...*mco.Config) bool {
	target := e.Bodies[pool.Spec.Configuration.Name]
	if target == nil {
		return false
	}
	rest := mco.Filter(sourcesOf(e, pool), func(c *mco.Config) bool { return !slices.Contains(sources, c) })
	defaults := mco.RenderDefaults{OSImage: target.Spec.OSImageURL, ExtensionsImage: target.Spec.BaseOSExtensionsContainerImage}
	rendered, err := mco.Render(pool.Name, rest, defaults, mco.RenderRulesOf(target.Release()))
	return err == nil && rendered.Name == pool.Status.Configuration.Name
}

// retarget sends nodes that have written nothing back to the config that they
// are on. Any other move may reboot them, which takes a reset and its checks.
func retarget(e *exam, nodes []mco.Node) advice.Command {
	var commands []advice.Command
	var rest []mco.Node
	for _, node := range nodes {
		pool := e.PoolOf(node)
		goal := pool.Spec.Configuration.Name
		if goal == node.Desired() {
			goal = pool.Status.Configuration.Name
		}
		if goal == node.Current() && node.Ready() {
			commands = append(commands, setDesiredConfig(e, node, goal))
		} else {
			rest = append(rest, node)
		}
	}
	if len(rest) > 0 {
		commands = append(commands, reset(e, rest))
	}
	return commands[0].Then(commands[1:]...)
}
