package rules

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// packageAskers names the sources for which the daemon layers packages.
func packageAskers(e *exam, nodes []mco.Node) (askers []string) {
	for _, pool := range e.poolsOf(nodes) {
		for _, source := range sourcesOf(e, pool) {
			if len(source.Spec.Extensions) > 0 || switchesKernel(source) {
				askers = appendNew(askers, source.Name)
			}
		}
	}
	return askers
}

// explainRevert is for a node that lacks its config's packages on the way back from a layered image. It reports whether that is so.
func explainRevert(e *exam, f *Finding, nodes []mco.Node, meaning string) bool {
	askers := packageAskers(e, nodes)
	if len(askers) == 0 || !strings.Contains(meaning, "repositor") ||
		slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Image() == "" || n.DesiredImage() != "" }) {
		return false
	}
	f.Summary = who(nodes) + " cannot go back from its layered image to the stock OS: rpm-ostree looks for the packages of " + mco.ListNames(askers) + " " +
		"in a repository that it cannot use"
	showOSSources(e, f.about("machineconfig", askers...), nodes)
	f.advise("They have to come from the release's extensions, which some releases do not unpack on this way back. Take a release that has the fix, " +
		"or give the pool its MachineOSConfig again. A retry or a reset would fail in the same way.")
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
	return true
}

// explainAbsentPackages is for a check that runs whenever the daemon starts, and not only after an update.
func explainAbsentPackages(e *exam, f *Finding, nodes []mco.Node) {
	showOSSources(e, f, nodes)
	switch updates := slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Current() != n.Desired() || n.ChangesImage() }); {
	case updates:
		nodeError(wholeReason(e, nodes[0])).advise(f)
	case e.upgrading():
		f.Summary = "The new release's daemon on " + who(nodes) + " expects packages of an extension that the old OS does not have"
		f.show("the cluster is upgrading to %s, and the OS update of %s has not begun", e.clusterRelease(), who(nodes))
		f.advise("Unless they were removed by hand, the release lists other packages for the extension than the last one did, which is its own fault.")
		f.advise("Look for a release that has the fix. A retry or a reset only repeats the check.")
	default:
		f.Summary = "The daemon on " + who(nodes) + " misses the packages of an extension, though no update is under way"
		f.advise("See whether they were removed by hand, or another deployment was booted. Retrying only repeats the check.")
	}
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
}

var namedPackages = pattern(`Packages not found: ([\w.+-]+(?:, [\w.+-]+)*)|Checkout ([\w.+-]+)-[^\s-]+-[^\s-]+: |Package/capability '([\w.+-]+)'`)

// blamedPackages are those that rpm-ostree's own error names.
func blamedPackages(reason string) []string {
	if names := captured(namedPackages, reason); names != "" {
		return strings.Split(names, ", ")
	}
	return nil
}

// packagesAfter are those that the failed command gives with a flag.
func packagesAfter(flag, reason string) (packages []string) {
	words := strings.FieldsFunc(reason, func(r rune) bool { return strings.ContainsRune(" \"[]:", r) })
	for i := 1; i < len(words); i++ {
		if words[i-1] == flag {
			packages = appendNew(packages, words[i])
		}
	}
	return packages
}

// layeredBefore reports an install that fails only on packages that it does not ask for. rpm-ostree layers all of them anew each time.
func layeredBefore(reason string) bool {
	blamed, asked := blamedPackages(reason), packagesAfter("--install", reason)
	return blamed != nil && asked != nil && !slices.ContainsFunc(blamed, func(name string) bool { return slices.Contains(asked, name) })
}

// lacksWhatItAdds reports an update that keeps the OS image, and fails only on packages that it asks for itself. The way back then needs none.
func lacksWhatItAdds(e *exam, nodes []mco.Node, reason string) bool {
	blamed, asked := blamedPackages(reason), packagesAfter("--install", reason)
	return strings.Contains(reason, "Packages not found") && blamed != nil &&
		!slices.ContainsFunc(blamed, func(name string) bool { return !slices.Contains(asked, name) }) &&
		!slices.ContainsFunc(nodes, func(n mco.Node) bool {
			old, next := e.Bodies[n.Current()], e.Bodies[n.Desired()]
			return old == nil || next == nil || old == next || n.Layered() || old.Spec.OSImageURL != next.Spec.OSImageURL
		})
}

var uninstall = advice.Local("rpm-ostree uninstall PACKAGE")

func explainClash(e *exam, f *Finding, nodes []mco.Node) {
	showOSSources(e, f, nodes)
	f.advise("The new OS probably has that package itself. Then remove the layered one with %s on the node, and the daemon retries by itself.", uninstall)
	f.advise("If it came as an extension, a later update that drops the extension will miss it, and fail.")
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
}

func explainPackages(e *exam, f *Finding, nodes []mco.Node) {
	showOSSources(e, f, nodes)
	reason := wholeReason(e, nodes[0])
	if lacksWhatItAdds(e, nodes, reason) {
		f.advise("The release has no such package for this OS, so a retry fails in the same way. A later release may have it.")
		backOut(e, f, nodes, reset, func(source *mco.Config) bool {
			if strings.Contains(reason, "rpm-ostree override") {
				return switchesKernel(source)
			}
			// Most extensions are named like their packages, but not all.
			return containsAny(strings.Join(blamedPackages(reason), " "), source.Spec.Extensions...) ||
				len(source.Spec.Extensions) > 0 && len(packageAskers(e, nodes)) == 1
		})
		return
	} else if strings.Contains(reason, "rpm-ostree override") {
		f.advise("If no package was layered by hand, the kernel type does not suit this OS image, so take spec.kernelType back.")
	}
	switch askers := packageAskers(e, nodes); {
	case layeredBefore(reason):
		f.advise("The error is not about what the update installs, but about what was layered before. Give that a repository, or, if it was layered "+
			"by hand, remove it with %s.", uninstall)
	case len(askers) == 0:
		f.advise("Look at the node's layered packages. Remove the one at fault with %s.", uninstall)
	default:
		f.advise("Look at the node's layered packages. Do not uninstall those of %s, which the daemon manages; only one that was layered by hand may go.",
			mco.ListNames(askers))
		if strings.Contains(f.Summary, "no repository") {
			f.about("machineconfig", askers...)
			f.advise("The config's packages come from the release's extensions, which the daemon has to unpack first. If it has not, the release is at fault.")
		} else {
			f.advise("If the error names a package of the config, and the nodes can do without it, take it out of that MachineConfig.")
		}
	}
	f.advise("After a change on the node, the daemon retries by itself. If every node fails alike, suspect the release. Forcing does not help.")
	for _, node := range nodes {
		f.run(onNode(e, node, showDeployments))
	}
	f.run(daemonLog(e, nodes[0]))
}

func explainRepository(e *exam, f *Finding, nodes []mco.Node) {
	showSourceOf(e, f, nodes, "/etc/yum.repos.d")
	if askers := packageAskers(e, nodes); len(askers) > 0 {
		f.show("rpm-ostree reads every enabled repository to layer the packages of %s, though they come from the release", mco.ListNames(askers))
	}
	f.advise("Make that repository reachable, or disable it in /etc/yum.repos.d if no layered package needs it. The daemon then retries by itself.")
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
}

var invalidExtensions = pattern(`invalid extensions found: \[([^\]]*)\]`)

func explainUnknownExtension(e *exam, f *Finding, nodes []mco.Node) {
	names := strings.Fields(captured(invalidExtensions, mco.PlainReason(nodes[0].Reason())))
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		return slices.ContainsFunc(source.Spec.Extensions, func(name string) bool { return slices.Contains(names, name) })
	})
}
