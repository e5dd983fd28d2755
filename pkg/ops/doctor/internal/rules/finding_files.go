package rules

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

var _ = register(rule{
	ID: "current-config-damaged", Order: 80, MatchOrder: 40, Explain: explainDamagedCurrentConfig,
	Meaning: "The daemon gives a bare JSON error, such as `unexpected EOF`. That error is about its `currentconfig` file. Or that file is missing.",
	Remedy:  "`drift --repair`, or `reset` in the middle of an update.",
	Match: func(_ *exam, _ mco.Node, reason string) (string, bool) {
		// During bootstrap the daemon reads the file only because the cluster lacks the config.
		if strings.Contains(reason, ondisk.CurrentConfigPath+": no such file") && !strings.Contains(reason, "during bootstrap") {
			return "missing", true
		}
		return "", jsonError().MatchString(reason)
	},
}, rule{
	ID: "file-write-failed", Order: 90, MatchOrder: 130, Match: matchFailedWrite, Explain: explainFailedWrite,
	Meaning: "The daemon cannot write a path.",
	Remedy:  "Take the source out of the pool, then `reset`. For a full disk, shows its use.",
}, rule{
	ID: "update-half-written", Order: 120, MatchOrder: 90, Match: matchHalfWritten, Explain: explainHalfWritten,
	Meaning: "The mismatch that the daemon reports is a file of its own failed update.",
	Remedy: "Shows the true reason from the log. For a file that no node could write, or a unit that is both masked and enabled, takes the source out, " +
		"then `reset`.",
	Details: "The daemon does not roll back a failed write. Within a second its retry finds the files that it did write, and reports a mismatch " +
		"in place of the true reason. `doctor` tells that from drift if the update changes the file, and either the node was drained for the update " +
		"or the update holds a file that no node could write. For any other update it needs `--nodes`, which compares the file with both configs.",
}, rule{
	ID: "file-drift", Order: 180, MatchOrder: 100, Match: matchDrift, Explain: explainDrift,
	Meaning: "A managed file or unit was changed on the node. Or, in a new cluster, the installer gave a pool's nodes another version of it.",
	Remedy:  "`drift --repair`. If the pool's present update has only just written the file, `drift` alone comes first.",
})

var (
	// jsonError is what Go's decoder says. The daemon passes it on bare, and only for its currentconfig.
	jsonError = pattern(`(?:^|error reading config from disk: |current config on disk during bootstrap: )` +
		`(?:(?:unexpected )?EOF\b|invalid character '|json: cannot unmarshal |unexpected end of JSON input)`)
	driftedPath   = pattern(`(?:for file:?|stat file|read file|path:?|unit) "([^"]+)"|for file:? (/[^\s":;,\]]+)`)
	unwrittenPath = pattern(`"(/[^"]+)"|(?:open|write|mkdir|rename|stat|symlink) (/[^\s:]+)`)
	// specialMode has the permissions that were expected, with a setuid, setgid or sticky bit, and those that were found.
	specialMode = pattern(`expected: (\S+)/\d+/0[1-7]\d{3}; received: (\S+?)/`)
	// temporaryName is the file that the daemon writes before it renames it.
	temporaryName = pattern(`/\.([^/]*?)(?:\d{6,}|\.tmp)$`)
)

func explainDamagedCurrentConfig(e *exam, missing string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "The daemon cannot parse %s on %s", ondisk.CurrentConfigPath, who(nodes))
	mends := "saves the damaged file and writes it again"
	if missing != "" {
		f.Summary, mends = "The daemon on "+who(nodes)+" has lost its record of the current config, "+ondisk.CurrentConfigPath, "writes the file again"
	} else {
		f.show("the daemon gives the JSON error without the file's name")
	}
	settled, updating := split(nodes, func(n mco.Node) bool { return n.Desired() == n.Current() })
	if len(settled) > 0 {
		f.advise("A repair %s from the node's config, with no drain or reboot unless an update is waiting.", mends)
		runChange(e, f, settled, repair(e, settled))
	}
	if len(updating) > 0 {
		f.advise("In the middle of an update it is not known which config the disk holds, so %s needs a reset, with a drain and a reboot.", who(updating))
		runChange(e, f, updating, reset(e, updating))
	}
}

func matchFailedWrite(_ *exam, _ mco.Node, reason string) (path string, ok bool) {
	// That is what Go says when it would replace a directory.
	overDirectory := strings.Contains(reason, "rename ") && strings.Contains(reason, "file exists")
	return temporaryName().ReplaceAllString(captured(unwrittenPath, reason), "/$1"), overDirectory ||
		containsAny(strings.ToLower(reason), "disk quota exceeded",
			"failed to create directory", "not a directory", "is a directory", "read-only file system", "could not decode file",
			"no space left on device", "daemon could not write systemd unit", "failed to retrieve file ownership", "creating orig file")
}

func explainFailedWrite(e *exam, path string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot write %s", who(nodes), cmp.Or(path, "a file of the new config"))
	switch reason := strings.ToLower(wholeReason(e, nodes[0])); {
	case diskFull(reason):
		f.Summary += ": the disk is full"
		f.advise("Free space on the node, and the daemon retries by itself. No MachineConfig is at fault, and a reset would fail in the same way.")
		f.run(onNode(e, nodes[0], showSpace))
		return
	case containsAny(reason, "permission denied", "operation not permitted"):
		showSourceOf(e, f, nodes, path)
		f.advise("The daemon is root, so look on the node for an immutable file or a wrong SELinux label. It retries by itself.")
		f.run(daemonLog(e, nodes[0]))
		return
	case diskFails(reason) || (strings.Contains(reason, "read-only file system") && (lint.Within(path, "/etc") || lint.Within(path, "/var"))):
		f.Summary += ": its filesystem reports errors or has become read-only"
		f.advise("A healthy node can write there, so no MachineConfig is at fault. Look at its mounts, and at its kernel log for disk errors.")
		f.run(onNode(e, nodes[0], advice.Local("findmnt --real")))
		f.run(onNode(e, nodes[0], advice.Local("journalctl --no-pager --dmesg --priority=err --lines=50")))
		return
	case strings.Contains(reason, "file ownership"):
		f.advise("The node has no such user or group, so the config has to give a numeric id.")
	case strings.Contains(reason, "read-only file system"):
		f.Summary += ": that part of the OS is read-only"
		f.advise("A MachineConfig can write only under /etc and /var, and where links such as /usr/local and /opt lead there.")
	case containsAny(reason, "not a directory", "is a directory", "file exists"):
		f.Summary += ": the path clashes with a file or directory on the node"
	case strings.Contains(nodeError(reason).cause, "decoded"):
		f.Summary += nodeError(reason).because()
		if !showInheritedCompression(e, f, nodes, path) {
			nodeError(reason).advise(f)
		}
	case nodeError(reason).stepOnly:
		nodeError(wholeReason(e, nodes[0])).advise(f)
		pointToDaemonLog(e, f, nodes[0])
		return
	}
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		_, undecodable := source.Entries()
		return (path != "" && writesUnder(source, path)) || (path == "" && undecodable != nil && !source.Generated())
	})
}

// showInheritedCompression is for a file that decodes in its own source, and not once it has replaced a compressed one. It reports whether that is so.
func showInheritedCompression(e *exam, f *Finding, nodes []mco.Node, path string) (found bool) {
	for _, pool := range e.poolsOf(nodes) {
		setters := mco.Filter(sourcesOf(e, pool), func(c *mco.Config) bool { return path != "" && writesUnder(c, path) })
		// Once the pool has rendered again, its sources are no longer those of the config that fails.
		if len(setters) < 2 || !strings.Contains(nodes[0].Reason(), "gzip") || nodes[0].Desired() != pool.Spec.Configuration.Name {
			continue
		}
		earlier, winner := setters[len(setters)-2], setters[len(setters)-1]
		if lint.UnwritableFiles(nil, winner)[path] == "" {
			f.about("machineconfig", earlier.Name, winner.Name)
			f.show("the file of machineconfig/%s is plain, and inherits gzip from that of machineconfig/%s, which it replaces", winner.Name, earlier.Name)
			f.advise(`Set compression: "" beside the plain file's source, or let only one MachineConfig write the path.`)
			found = true
		}
	}
	return found
}

func diskFull(reason string) bool {
	return containsAny(strings.ToLower(reason), "no space left", "disk quota exceeded")
}

func diskFails(reason string) bool {
	return containsAny(strings.ToLower(reason), "input/output error", "structure needs cleaning")
}

func writesUnder(source *mco.Config, path string) bool {
	return slices.ContainsFunc(lint.ParsedOrEmpty(source).Files(), func(file ignition.File) bool { return lint.Within(file.Path, path) })
}

// matchHalfWritten tells the daemon's own writes from drift. The subject is the config of the failed update.
func matchHalfWritten(e *exam, node mco.Node, reason string) (config string, ok bool) {
	path, mismatch := matchDrift(e, node, reason)
	if !mismatch || !updateChanges(e, node, path) {
		return "", false
	}
	if disk := e.Disks[node.Name]; len(disk.Differences) > 0 {
		return node.Desired(), slices.Contains(disk.Updated, path)
	}
	if next, _ := entryAt(e.Bodies[node.Desired()], path); next.Masked && strings.Contains(reason, "received: L") {
		return node.Desired(), true
	}
	// The daemon validates the disk before it asks for the drain.
	return node.Desired(), node.DrainedFor(node.Desired()) || len(lint.UnwritableFiles(e.Bodies[node.Current()], e.Bodies[node.Desired()])) > 0
}

// updateChanges reports whether the node fails validation against its old config, on a path that its update writes or removes.
func updateChanges(e *exam, node mco.Node, path string) bool {
	old, next := e.Bodies[node.Current()], e.Bodies[node.Desired()]
	if old == nil || next == nil || old == next || slices.Contains(mco.RenderedNamesIn(node.Reason()), next.Name) {
		return false
	}
	before, had := entryAt(old, path)
	after, has := entryAt(next, path)
	return had && (!has || before.Mode != after.Mode || before.Masked != after.Masked || !bytes.Equal(before.Contents, after.Contents))
}

// validated is the config that the node's reason names, or nil.
func validated(e *exam, node mco.Node) *mco.Config {
	return e.Bodies[cmp.Or(append(mco.RenderedNamesIn(node.Reason()), node.Current())...)]
}

func entryAt(config *mco.Config, path string) (ondisk.Entry, bool) {
	entries, _ := cmp.Or(config, &mco.Config{}).Entries()
	if i := slices.IndexFunc(entries, func(entry ondisk.Entry) bool { return entry.Path == path }); i >= 0 {
		return entries[i], true
	}
	return ondisk.Entry{}, false
}

func explainHalfWritten(e *exam, config string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s failed part of the way through writing %s", who(nodes), config)
	f.show("the update itself changes that file, and the daemon's retry has replaced the true reason with the mismatch")
	var unwritable []string
	for path, problem := range sorted(lint.UnwritableFiles(e.Bodies[nodes[0].Current()], e.Bodies[config])) {
		unwritable = append(unwritable, path)
		f.show("%s", problem)
	}
	f.advise("Do not reboot %s, whose files are of two configs. The daemon's log has the true reason, before the first mismatch.", who(nodes))
	f.run(daemonLogTail(e, nodes[0], "100000").Into(advice.Local("grep -F {text}", "Marking Degraded due to")).Into(advice.Local("uniq -f 4")))
	if backOutMask(e, f, nodes) {
		return
	}
	if len(unwritable) == 0 {
		f.advise("If the cause is on the node, such as a full disk or an immutable file, fix it and run %s.", repair(e, nodes))
		f.advise("Until then a repair only repeats the failure. If the cause is not on the node, the new config is at fault.")
	}
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		return slices.ContainsFunc(unwritable, func(path string) bool { return writesUnder(source, path) })
	})
}

func matchDrift(_ *exam, _ mco.Node, reason string) (path string, ok bool) {
	return captured(driftedPath, reason), mco.FailedValidation(reason) && !updatesOS(reason) && !diskFails(reason) &&
		// These say that the config itself cannot be checked.
		!containsAny(reason, "couldn't decode file", "failed to parse Ignition for validation", "found an append section", "couldn't parse file",
			"permission denied")
}

// otherWriters are the programs of the OS that rewrite a file, whatever a config says.
var otherWriters = map[string]string{
	"/etc/resolv.conf": "NetworkManager", "/etc/hosts": "The DNS operator's node-resolver", "/etc/hostname": "systemd-hostnamed",
	"/etc/passwd": "systemd-sysusers", "/etc/group": "systemd-sysusers", "/etc/shadow": "systemd-sysusers",
}

// differsSinceInstall reports all the nodes of a pool that has never finished a config, in a cluster that is being installed.
func differsSinceInstall(e *exam, nodes []mco.Node) bool {
	pools := e.poolsOf(nodes)
	return len(pools) > 0 && (isInstalling(e) || slices.Contains(poolNames(pools), mco.MasterPool)) &&
		!slices.ContainsFunc(pools, func(pool *mco.Pool) bool {
			return pool.Status.Configuration.Name != "" || slices.ContainsFunc(e.members[pool], func(member mco.Node) bool {
				return !slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Name == member.Name })
			})
		})
}

func explainDrift(e *exam, path string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s was changed on %s, outside the operator", cmp.Or(path, "A managed file"), who(nodes))
	within := func(folder string) bool { return lint.Within(path, folder) }
	if slices.ContainsFunc([]string{"/run", "/var/run", "/tmp"}, within) && strings.Contains(nodes[0].Reason(), "could not stat") {
		f.Summary = who(nodes) + " has lost " + path + ", which its config puts where no file outlives a reboot"
		f.advise("A repair or a reset would last only until the next boot, so move the file to /etc or /var in its MachineConfig.")
		f.advise("The daemon then still needs the old file, to validate the config that it has: run %s.", repair(e, nodes))
		showSourceOf(e, f, nodes, path)
		f.run(showDrift(e, nodes))
		return
	}
	if bareMismatch().MatchString(wholeReason(e, nodes[0])) {
		f.Summary = who(nodes) + " does not match its config, and only the daemon's log says whether a file or the OS image differs"
		f.advise("Read the errors before the last Marking Degraded. For a file, %s restores it. For expected target osImageURL, it takes a reset.",
			repair(e, nodes))
		f.run(daemonLog(e, nodes[0]))
		f.run(showDrift(e, nodes))
		return
	}
	if modes := specialMode().FindStringSubmatch(nodes[0].Reason()); modes != nil && modes[1] == modes[2] {
		f.Summary = "The config of " + who(nodes) + " gives " + path + " a mode above 0777, which the daemon cannot set"
		showSourceOf(e, f, nodes, path)
		f.advise("Nobody changed the file, and a repair would fail in the same way. Correct the mode in its MachineConfig: in JSON, 0644 is 420.")
		f.advise("Once the pool has rendered again, run %s.", reset(e, nodes))
		f.run(showDrift(e, nodes))
		return
	} else if entry, _ := entryAt(validated(e, nodes[0]), path); entry.Masked && strings.Contains(nodes[0].Reason(), "received: L") {
		f.Summary = "The config of " + who(nodes) + " both masks " + entry.Unit + " and gives it contents, and this daemon cannot validate both"
		showSourceOf(e, f, nodes, path)
		f.advise("The link is the mask, so nobody changed the file, and a repair would fail in the same way. Take the contents out of the masked unit.")
		f.advise("Once the pool has rendered again, run %s.", reset(e, nodes))
		f.run(showDrift(e, nodes))
		return
	} else if strings.Contains(nodes[0].Reason(), "received: L") {
		f.advise("The file has become a symbolic link. If a service makes that link, the drift comes back until the path is taken out of the MachineConfig.")
	}
	var fresh, operatorsOwn bool
	for _, pool := range e.poolsOf(nodes) {
		if source := sourceOf(e, pool, path); path != "" && source != nil {
			f.show("%s comes from machineconfig/%s%s", path, source.Name, madeFrom(source))
			operatorsOwn = source.Generated() && mco.Origin(source.Name) == ""
			fresh = isNew(source, pool.Status.Configuration) && !pool.Spec.Paused && nodes[0].Current() == pool.Spec.Configuration.Name
		}
	}
	if fresh && otherWriters[path] == "" && len(e.Disks[nodes[0].Name].Differences) == 0 {
		f.Summary = "The daemon on " + who(nodes) + " finds " + path + " changed, though the pool's present update has only just written it"
		f.advise("Look at the difference first. If there is one, stop what writes the file, and run %s.", repair(e, nodes))
		f.advise("If there is none, the daemon misjudges the file, as early builds of 4.10 did with a compressed one. No repair lasts then: " +
			"give the file plainly in its MachineConfig, or take a release that has the fix.")
		f.run(showDrift(e, nodes))
		return
	}
	if operatorsOwn && otherWriters[path] == "" && e.upgrading() && upgradeHasReached(e) && len(e.poolsOf(nodes)) > 1 {
		f.Summary = "The new release's daemon finds " + path + " changed on " + who(nodes) + ", in several pools at once"
		f.advise("That points to the release, which may write its own file in two ways, and a repair may not last. Look at the difference first.")
		f.advise("If it is only a final newline or the order of certificates, look for a known fault. If something else wrote it, stop that and run %s.",
			repair(e, nodes))
		f.run(showDrift(e, nodes))
		return
	}
	if strings.Contains(nodes[0].Reason(), "no such file") {
		f.Summary = strings.Replace(f.Summary, " was changed on ", " was deleted on ", 1)
	}
	if otherWriters[path] == "" && differsSinceInstall(e, nodes) {
		f.Summary = "The installer gave " + who(nodes) + " another " + cmp.Or(path, "file") + " than the cluster has rendered"
		f.show("pool/%s has never finished a config, and all its nodes differ alike", e.PoolOf(nodes[0]).Name)
		f.advise("That points to an input that only bootstrap had, such as a mirror set, a manifest or an edited Ignition file, and not to an edit.")
		f.advise("Look at the difference first, since the nodes may need their version. If so, give the cluster that input too.")
		f.advise("Then run %s, which writes the config's version.", repair(e, nodes))
		f.run(showDrift(e, nodes))
		return
	}
	if writer := otherWriters[path]; writer != "" {
		f.advise("%s writes that file too, so the drift comes back until it is taken out of the MachineConfig or that writer is stopped.", writer)
	} else if node := nodes[0]; node.Current() != node.Desired() && slices.Contains(mco.RenderedNamesIn(node.Reason()), node.Desired()) {
		f.advise("The update has only just written it, so look for a service that changes it at boot. Until that is stopped, the drift comes back.")
	} else if len(nodes) > 1 {
		f.advise("Several nodes differ alike, so look for a DaemonSet, service or playbook that writes it. Until that is stopped, the drift comes back.")
		if e.upgrading() {
			f.advise("If it began with the upgrade, the release itself may write the file differently, so look for a known fault too.")
		}
	}
	f.advise("A repair saves the edited files and restores them from the config, with no drain or reboot unless an update is waiting.")
	if len(nodes) > 1 && slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Current() != n.Desired() || e.upgrading() }) {
		f.advise("Nodes that then have to drain go one at a time.")
	}
	f.advise("To keep an edit, use --adopt PATH in place of --repair.")
	if slices.ContainsFunc(nodes, e.RebootsToRecover) {
		f.advise("A layered node is the exception: it drains and reboots as it leaves Degraded.")
	}
	if path == ondisk.PullSecretPath || containsAny(path, ".crt", ".pem") {
		f.advise("Check first that the cluster's copy of %s still works: the node may hold the only one that does.", path)
	}
	if e.Disks == nil && slices.ContainsFunc(nodes, func(n mco.Node) bool { return updateChanges(e, n, path) }) {
		f.advise("The waiting update changes that file too, so the daemon may have written it before it failed; %s finds out.", e.Advice.MCO("doctor --nodes"))
	}
	if e.Disks == nil {
		f.advise("The daemon names only the first difference; without --repair the command lists them all.")
	}
	runChange(e, f, nodes, repair(e, nodes))
}
