package rules

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	bootstrapMismatch = "bootstrap-config-mismatch"
	configMissing     = "rendered-config-missing"
	bootstrapWording  = "bootstrap generated MC"
)

var _ = register(rule{
	ID: "damaged-annotation", Order: 30, Find: findDamagedAnnotations,
	Meaning: "A node's `currentConfig` or `desiredConfig` is not a valid name, or not one that the operator makes.",
	Remedy:  "`reset`.",
}, rule{
	ID: bootstrapMismatch, Order: 40, Find: findBootstrapMismatches,
	Meaning: "A config is not found, and the master pool has never finished one.",
	Remedy:  "`restore-rendered`, then `diff`.",
}, rule{
	ID: configMissing, Order: 50, MatchOrder: 10, Find: findDeletedConfigs,
	Meaning: "A pool or node names a config that does not exist, whether or not it is Degraded. The finding names any source that was deleted with it.",
	Remedy:  "`restore-rendered`. If a source is gone too, the remedy first pauses the pool, and takes back any update that has not begun.",
	Match: func(_ *exam, node mco.Node, reason string) (string, bool) {
		name := mco.ConfigMissingIn(reason)
		return name, advice.IsName(name) || (name != "" && node.Damage() != nil)
	},
})

// damageOf adds the names that are valid, but that no rendered config can have had.
func damageOf(e *exam, node mco.Node) error {
	if err := node.Damage(); err != nil {
		return err
	}
	for _, name := range []string{node.Current(), node.Desired()} {
		if name != "" && mco.RenderedFor(name) == "" && (!e.HasConfig(name) || mco.ConfigMissingIn(node.Reason()) == name) {
			return fmt.Errorf("node/%s names the config %s, which is not rendered-POOL-HASH, so the operator never made it", node.Name, name)
		}
	}
	return nil
}

// findDamagedAnnotations puts their text in no command.
func findDamagedAnnotations(e *exam) {
	nodes := e.NodesWhere(func(n mco.Node) bool { return damageOf(e, n) != nil && !n.Windows() })
	if len(nodes) == 0 {
		return
	}
	f := e.reportNodes(Error, nodes, "The config annotations of %s are damaged", who(nodes))
	for _, node := range nodes {
		f.show("%v", damageOf(e, node))
	}
	f.advise("The operator never writes such a value, so find out who did: anyone with root on the node can.")
	f.advise("A reset writes both annotations again, with a drain and a reboot.")
	runChange(e, f, nodes, reset(e, nodes))
}

// missingConfigs gives the nodes that need each missing config.
func missingConfigs(e *exam) map[string][]mco.Node {
	needed := map[string][]mco.Node{}
	for name, nodes := range e.degraded[configMissing] {
		// A damaged annotation is the cause, and has a finding of its own.
		if undamaged := mco.Filter(nodes, func(n mco.Node) bool { return damageOf(e, n) == nil }); len(undamaged) > 0 {
			needed[name] = undamaged
		}
	}
	// A few source configs in offline files say nothing of the rendered ones.
	holdsRendered := slices.ContainsFunc(e.Configs, func(c metav1.ObjectMeta) bool { return mco.RenderedFor(c.Name) != "" })
	if e.Captured.Configs && (!e.Partial || holdsRendered) {
		// Nor do a few rendered ones, where a node fails on something else.
		failsOtherwise := len(e.degraded) > min(1, len(e.degraded[configMissing])) || slices.ContainsFunc(e.Nodes, downForUpdate) ||
			len(Draining(e.Snapshot)) > 0
		for _, name := range mco.Filter(e.MissingConfigs(), func(c string) bool { return mco.RenderedFor(c) != "" || len(poolsNaming(e, c)) > 0 }) {
			if needed[name] == nil && failsOtherwise && !holdsAllConfigs(e) && !neverMatched(e, name, e.Dependents(name)) {
				e.note("%s is not in the files, which do not seem to hold all MachineConfigs", name)
				continue
			}
			needed[name] = append(e.Dependents(name), mco.Filter(needed[name], func(n mco.Node) bool { return n.Current() == "" })...)
		}
	}
	return needed
}

// holdsAllConfigs is false for offline files that lack what every cluster has.
func holdsAllConfigs(e *exam) bool {
	return e.Captured.Configs && (!e.Partial || (e.HasConfig("00-master") && e.HasConfig("00-worker")))
}

// neverMatched tells an install-time mismatch from a deletion: the control
// plane has then never finished any config. A new machine of an established
// pool uses the bootstrap wording for a deleted config too.
func neverMatched(e *exam, name string, nodes []mco.Node) bool {
	owner := mco.RenderedFor(name)
	if master := e.Pool(mco.MasterPool); master != nil && master.Status.Configuration.Name == "" {
		pool := e.Pool(owner)
		return len(nodes) > 0 && (pool == nil || pool.Status.Configuration.Name == "")
	}
	if e.Pool(mco.MasterPool) == nil && owner == mco.MasterPool && isInstalling(e) {
		return true
	}
	return owner == mco.MasterPool && len(poolsNaming(e, name)) == 0 &&
		slices.ContainsFunc(nodes, func(n mco.Node) bool { return strings.Contains(n.Reason(), bootstrapWording) })
}

// isInstalling is for files without the master pool.
func isInstalling(e *exam) bool {
	return strings.Contains(operatorTrouble(e).Message, "configuration status for pool master is empty") ||
		(e.Version != nil && len(e.Version.Status.History) == 1 && e.Version.Status.History[0].State == configv1.PartialUpdate)
}

func poolsNaming(e *exam, config string) []*mco.Pool {
	return mco.Filter(e.Pools, func(p *mco.Pool) bool {
		return p.Spec.Configuration.Name == config || p.Status.Configuration.Name == config
	})
}

// copiesOnDisk says which of a node's missing configs its disk holds.
func copiesOnDisk(e *exam, node mco.Node, disk Disk) (facts []string) {
	for _, name := range []string{disk.Current, disk.FirstBoot} {
		if name != "" && !e.HasConfig(name) && node.Names(name) {
			facts = appendNew(facts, "there is a copy of "+name)
		}
	}
	return facts
}

func findBootstrapMismatches(e *exam) {
	for name, nodes := range sorted(missingConfigs(e)) {
		if !neverMatched(e, name, nodes) {
			continue
		}
		f := e.reportDegraded(nodes, "The installer gave %s the config %s, and the cluster rendered another; nothing was deleted", who(nodes), name)
		f.advise("Restore the installer's config from a node, so that the nodes can move to the cluster's config one at a time.")
		f.advise("The difference between the two shows which install input to fix. Never force all masters at once.")
		showLoggedDiff(e, f, nodes)
		runChange(e, f, nodes, e.Advice.MCO("restore-rendered {name}", name))
		for _, pool := range e.poolsOf(nodes) {
			if pool.Status.Configuration.Name == "" {
				f.show("pool/%s has never finished a config, and its target is %s", pool.Name, pool.Spec.Configuration.Name)
			}
			f.run(e.Advice.MCO("diff {name} pool/{name}", name, pool.Name))
		}
		showDisks(e, f, nodes, func(node mco.Node, disk Disk) []string {
			if disk.BootstrapDiff == "" {
				return copiesOnDisk(e, node, disk)
			}
			return append(copiesOnDisk(e, node, disk), ondisk.BootstrapDiffPath+" changes: "+changedLines(disk.BootstrapDiff))
		})
	}
}

// installInputs says what the operator makes a file from.
var installInputs = map[string]string{
	"/etc/kubernetes/cloud.conf":      "the ConfigMap cloud-provider-config",
	"/etc/kubernetes/kubelet.conf":    "the KubeletConfigs, the feature gates and the TLS profile",
	"/etc/containers/registries.conf": "the mirror sets and image/cluster",
	"/etc/containers/policy.json":     "image/cluster and the image policies",
	"/etc/mco/proxy.env":              "proxy/cluster",
	ondisk.PullSecretPath:             "the pull secret",
}

var (
	diffedPath    = pattern(`"path":"(/[\w./@:-]+)"`)
	differingPart = pattern(`\b(osUpdate|kargs|fips|passwd|files|units|kernelType|extensions):true`)
)

// showLoggedDiff names the files in the daemon's own comparison, and quotes none of their contents. A file's path follows its contents.
func showLoggedDiff(e *exam, f *Finding, nodes []mco.Node) {
	i := slices.IndexFunc(nodes, func(n mco.Node) bool { return strings.Contains(ownLog(e, n), "Granular diff:") })
	if i < 0 {
		return
	}
	log := ownLog(e, nodes[i])
	var parts, paths []string
	var changed bool
	for line := range strings.SplitSeq(log[strings.LastIndex(log, "Granular diff:"):], "\n") {
		if errorLine().MatchString(line) || informs().MatchString(line) {
			break
		}
		for _, match := range differingPart().FindAllStringSubmatch(line, -1) {
			parts = appendNew(parts, match[1])
		}
		line = linePrefix().ReplaceAllString(line, "")
		changed = (changed && !strings.Contains(line, " identical ")) || strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+")
		if path := captured(diffedPath, line); path != "" && changed {
			paths, changed = appendNew(paths, path), false
		}
	}
	if len(parts) > 0 {
		f.show("the daemon's log says that the two differ in: %s", strings.Join(parts, ", "))
	}
	if len(paths) > 0 {
		f.Summary += ", but they differ in " + mco.ListNames(paths)
	}
	for _, path := range paths {
		if input := installInputs[path]; input != "" {
			f.advise("%s is made from %s, so look there in the install's manifests.", path, input)
		} else {
			showSourceOf(e, f, nodes, path)
		}
	}
}

// changedLines cuts each line before any encoded contents, which no mask would recognise.
func changedLines(diff string) string {
	var lines []string
	for line := range strings.SplitSeq(diff, "\n") {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			line, _, _ = strings.Cut(line, "data:")
			lines = appendNew(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return mco.ListNames(mco.Filter(lines, func(line string) bool { return len(line) <= 200 }))
}

func findDeletedConfigs(e *exam) {
	for name, nodes := range sorted(missingConfigs(e)) {
		switch {
		case neverMatched(e, name, nodes):
		case e.HasConfig(name):
			f := e.reportDegraded(nodes, "%s exists again, but %s has not noticed yet", name, who(nodes))
			f.advise("The daemon retries within a minute, and keeps this reason until a waiting update has finished. If it stays longer, its log says why.")
			f.run(daemonLog(e, nodes[0]))
		default:
			reportDeleted(e, name, nodes)
		}
	}
}

func reportDeleted(e *exam, name string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s was deleted while in use", name).about("machineconfig", name)
	if e.Pool(mco.MasterPool) == nil && mco.RenderedFor(name) == mco.MasterPool {
		f.Summary = name + " is in use and does not exist"
		f.advise("If the cluster is being installed, the installer and the cluster rendered different configs. Otherwise it was deleted.")
	}
	if _, quiet := split(nodes, mco.Node.Degraded); len(quiet) > 0 {
		f.show("it is also needed by %s, where the daemon fails as soon as its Node changes or it restarts", who(quiet))
	}
	for _, pool := range poolsNaming(e, name) {
		f.about("pool", pool.Name).show("pool/%s names it", pool.Name)
		if mco.ServedConfig(pool) == name {
			f.show("the config server answers new machines of pool/%s with HTTP 500", pool.Name)
		}
	}
	showDisks(e, f, nodes, func(node mco.Node, disk Disk) []string { return copiesOnDisk(e, node, disk) })
	f.advise("Restore it from a verified copy. Do not create the force file: it cannot help, and reboots the node once the config is back.")
	if !mco.ReleaseBefore(e.clusterRelease(), "4.17") {
		f.advise("Afterwards, %s has the API server refuse such a deletion.", e.Advice.MCO("protect"))
	}
	if i := slices.IndexFunc(e.Pools, func(p *mco.Pool) bool { return p.Status.Configuration.Name == name }); i >= 0 && len(e.LostSources(e.Pools[i])) > 0 {
		showLosses(e, f, e.Pools[i], name)
		runChange(e, f, nodes, holdAndRestore(e, f, e.Pools[i], name)...)
		return
	}
	runChange(e, f, nodes, e.Advice.MCO("restore-rendered {name}", name))
}

// showLosses is for a missing config whose return would roll out the loss of a source.
func showLosses(e *exam, f *Finding, pool *mco.Pool, name string) {
	lost := e.LostSources(pool)
	f.about("machineconfig", lost...)
	f.advise("Once it is back, the operator updates the nodes of pool/%s, and they lose all that %s set.", pool.Name, mco.ListNames(lost))
	for _, source := range lost {
		if e.HasConfig(source) {
			f.show("its source machineconfig/%s is no longer selected by pool/%s", source, pool.Name)
		} else {
			f.show("its source machineconfig/%s was deleted too", source)
		}
	}
	old, next := e.Copies[name], e.Bodies[pool.Spec.Configuration.Name]
	if old == nil || next == nil {
		f.show("what the nodes would lose is known only from a node's copy of %s, which --nodes reads", name)
		return
	}
	changes, err := diff.Compare(old, next, false)
	if err != nil {
		f.show("what the nodes would lose is not known: %v", err)
	}
	for _, change := range changes {
		f.show("on the nodes, %s %s would be %s", change.Kind, change.Name, change.Status)
	}
}

// holdAndRestore keeps the nodes where they are, and only then restores the config.
func holdAndRestore(e *exam, f *Finding, pool *mco.Pool, name string) (steps []advice.Command) {
	if !pool.Spec.Paused {
		steps = append(steps, e.Advice.MCO("pool pause {name}", pool.Name))
	}
	// A pause does not hold a node that was told to update already.
	told := mco.Filter(e.members[pool], func(n mco.Node) bool { return n.Current() == name && n.Desired() != name })
	stalled, begun := split(told, func(n mco.Node) bool { return stalledBeforeUpdate(e, n) })
	for _, node := range stalled {
		steps = append(steps, setDesiredConfig(e, node, name))
	}
	if len(begun) > 0 {
		f.advise("Nothing can hold %s, which may have begun that update, so the restore is only a dry run.", listNodes(begun))
		f.advise("If you apply the source again, that update finishes, and a second update then brings the files back.")
		return append(steps, e.Advice.MCO("restore-rendered {name} --dry-run", name))
	}
	f.advise("This holds the nodes where they are and restores the config. Then %s shows the loss.", e.Advice.MCO("diff pool/{name}", pool.Name))
	f.advise("If you do not want that loss, apply the source again before you unpause.")
	return append(steps, e.Advice.MCO("restore-rendered {name}", name))
}

// stalledBeforeUpdate reports a daemon that could not read its current config, and so has drained and written nothing.
func stalledBeforeUpdate(e *exam, node mco.Node) bool {
	disk, read := e.Disks[node.Name]
	return node.StalledOnCurrent() && (!read || disk.Current == node.Current())
}
