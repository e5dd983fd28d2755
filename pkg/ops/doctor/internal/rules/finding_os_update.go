package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const osUpdateFailed = "os-update-failed"

// unknownOSError is the cause in the row of errors.tsv that knows only the wrapper.
const unknownOSError = "rpm-ostree or bootc cannot stage the new OS"

var _ = register(rule{
	ID: osUpdateFailed, Order: 160, MatchOrder: 120, Explain: explainFailedOSUpdate,
	Meaning: "rpm-ostree fails, or the node refuses an extension or a kernel. The finding gives the innermost cause, such as a full disk or an image policy.",
	Remedy:  "Shows what is at fault on the node. For an extension or a kernel, takes the source out, then `reset`.",
	Match:   func(_ *exam, _ mco.Node, reason string) (string, bool) { return "", updatesOS(reason) },
})

func updatesOS(reason string) bool {
	return containsAny(strings.ToLower(reason), "failed to update os", "error running rpm-ostree", "failed to execute rpm-ostree",
		"failed to run command rpm-ostree", "failed to run pivot", "error running bootc", "invalid extensions found", "unhandled kernel type", "64k-pages "+
			"is only supported",
		"rejected by policy", "source image rejected", "signature was required")
}

// osRemedies are for those causes in errors.tsv that need more than their row's step.
var osRemedies = map[string]func(*exam, *Finding, []mco.Node){
	"the disk is full":                                                    explainFullDisk,
	"its root disk is full":                                               explainFullDisk,
	"the node's image policy rejects the image":                           explainImagePolicy,
	"an extension does not exist":                                         explainUnknownExtension,
	"the kernel type does not exist for the node":                         explainUnknownKernel,
	"a kernel argument that the update deletes is not on the node":        explainAbsentArgument,
	"a layered package has no repository to come from":                    explainPackages,
	"a layered package or extension is not in the new release":            explainPackages,
	"a layered package or extension needs one that the new release lacks": explainPackages,
	"a layered package conflicts with the new release":                    explainPackages,
	"the install script of a layered package or extension fails":          explainPackages,
	"a layered package's file clashes with one of the new release":        explainPackages,
	"the node cannot reach the repository of a layered package":           explainRepository,
	"the new OS's programs do not run on the node":                        explainUnrunnable,
	"the new OS is already staged or booted":                              explainStaged,
	"another rpm-ostree transaction is running":                           explainService,
	"rpm-ostreed does not answer":                                         explainService,
}

var showSpace, showDeployments = advice.Local("df -h /boot /sysroot /var"), advice.Local("rpm-ostree status")

var showServiceLog = advice.Local("journalctl --no-pager --lines=50 --unit=rpm-ostreed")

func explainFailedOSUpdate(e *exam, _ string, nodes []mco.Node) {
	meanings := func(n mco.Node) []string {
		return []string{cmp.Or(nodeError(wholeReason(e, n)).cause, "rpm-ostree fails")}
	}
	for meaning, alike := range groupBy(nodes, meanings) {
		f, reason := e.reportDegraded(alike, "%s cannot stage the new OS: %s", who(alike), meaning), wholeReason(e, alike[0])
		if alike[0].Current() == alike[0].Desired() && !alike[0].ChangesImage() {
			f.Summary = "The daemon on " + who(alike) + " fails on rpm-ostree: " + meaning
		}
		switch {
		case osRemedies[meaning] != nil:
			osRemedies[meaning](e, f, alike)
		case hidesCause(reason) && meaning == unknownOSError && !strings.Contains(reason, "error running"):
			f.Summary = who(alike) + " cannot stage the new OS, after several tries"
			f.advise("The reason leaves out the real error, which is in the log's \"(will retry)\" lines. Often the registry lacks the image.")
			showOSSources(e, f, alike)
			f.run(daemonLogTail(e, alike[0], "100000").Into(advice.Local("grep -F {text}", "will retry")))
			tryImage(e, f, alike)
		default:
			if meaning == unknownOSError {
				f.Summary = who(alike) + " cannot stage the new OS, because of an error that doctor does not know"
				f.advise("If the reason is only that of a retry, the first error is further up in the daemon's log.")
			}
			nodeError(reason).advise(f)
			showOSSources(e, f, alike)
			showSourceOfSetting(e, f, alike)
			f.advise("The daemon's log has the whole error. Forcing or editing annotations does not help.")
			f.run(onNode(e, alike[0], showDeployments))
			f.run(daemonLog(e, alike[0]))
		}
	}
}

func showOSSources(e *exam, f *Finding, nodes []mco.Node) {
	for _, pool := range e.poolsOf(nodes) {
		for _, source := range sourcesOf(e, pool) {
			if len(source.Spec.Extensions) > 0 {
				f.show("machineconfig/%s asks for the extensions %s", source.Name, strings.Join(source.Spec.Extensions, ", "))
				if reason := wholeReason(e, nodes[0]); containsAny(reason, source.Spec.Extensions...) ||
					(strings.Contains(reason, "--install") && isNew(source, pool.Status.Configuration)) {
					f.about("machineconfig", source.Name)
				}
			}
			for _, argument := range ondisk.KernelArguments(source.Spec.KernelArguments...) {
				if strings.Contains(wholeReason(e, nodes[0]), "="+argument) {
					f.about("machineconfig", source.Name).show("machineconfig/%s%s has the kernel argument %s", source.Name, madeFrom(source), argument)
				}
			}
			if kind := source.Spec.KernelType; kind != "" && kind != "default" {
				f.show("machineconfig/%s%s asks for the %s kernel", source.Name, madeFrom(source), kind)
				if strings.Contains(wholeReason(e, nodes[0]), "kernel-") {
					f.about("machineconfig", source.Name)
				}
			}
			if source.Spec.OSImageURL != "" && !source.Generated() {
				f.show("machineconfig/%s sets the OS image to %s", source.Name, source.Spec.OSImageURL)
				if strings.Contains(wholeReason(e, nodes[0]), source.Spec.OSImageURL) {
					f.about("machineconfig", source.Name)
				}
			}
		}
	}
}

func explainPackages(e *exam, f *Finding, nodes []mco.Node) {
	showOSSources(e, f, nodes)
	if strings.Contains(wholeReason(e, nodes[0]), "rpm-ostree override") {
		f.Summary = who(nodes) + " cannot switch its kernel, since the packages do not fit together"
		f.advise("If no package was layered by hand, the kernel type does not suit this OS image, so take spec.kernelType back.")
	}
	var askers []string
	for _, pool := range e.poolsOf(nodes) {
		for _, source := range sourcesOf(e, pool) {
			if len(source.Spec.Extensions) > 0 || cmp.Or(source.Spec.KernelType, "default") != "default" {
				askers = appendNew(askers, source.Name)
			}
		}
	}
	if len(askers) == 0 {
		f.advise("Look at the node's layered packages. Remove the one at fault with %s.", advice.Local("rpm-ostree uninstall PACKAGE"))
	} else {
		f.advise("Look at the node's layered packages. Do not uninstall those of %s, which the daemon manages; only one that was layered by hand may go.",
			mco.ListNames(askers))
		if strings.Contains(f.Summary, "no repository") {
			f.about("machineconfig", askers...)
			f.advise("The config's packages come from the release's extensions, which the daemon has to unpack first. If it has not, the release is at fault.")
		} else {
			f.advise("If the error names a package of the config, and the nodes can do without it, take it out of that MachineConfig.")
		}
	}
	f.advise("The daemon then retries by itself. If every node fails alike, suspect the release. Forcing or editing annotations does not help.")
	for _, node := range nodes {
		f.run(onNode(e, node, showDeployments))
	}
	f.run(daemonLog(e, nodes[0]))
}

func explainFullDisk(e *exam, f *Finding, nodes []mco.Node) {
	f.advise("Free space on the node, and the daemon retries by itself. In /boot, %s removes the previous deployment's kernel.",
		advice.Local("rpm-ostree cleanup -r"))
	f.advise("Elsewhere look for unused images and logs. Until then a reset would fail in the same way.")
	f.run(onNode(e, nodes[0], showSpace))
}

func explainImagePolicy(e *exam, f *Finding, nodes []mco.Node) {
	const policy = "/etc/containers/policy.json"
	showSourceOf(e, f, nodes, policy)
	f.advise("%s has to accept the OS image. Add its registry to the allowedRegistries of image/cluster, or mend the image policy that covers it.", policy)
	if strings.Contains(nodes[0].Reason(), "containers-storage") {
		f.advise("Here the image is read from the node's own storage, so allow the containers-storage transport, or take a release that has the fix.")
	}
	f.advise("Until then a reset would fail in the same way.")
	f.run(onNode(e, nodes[0], advice.Local("cat {path}", policy)))
	f.run(e.Advice.Kube("get images.config.openshift.io cluster -o yaml"))
}

var invalidExtensions = pattern(`invalid extensions found: \[([^\]]*)\]`)

func explainUnknownExtension(e *exam, f *Finding, nodes []mco.Node) {
	names := strings.Fields(captured(invalidExtensions, mco.PlainReason(nodes[0].Reason())))
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		return slices.ContainsFunc(source.Spec.Extensions, func(name string) bool { return slices.Contains(names, name) })
	})
}

func explainUnknownKernel(e *exam, f *Finding, nodes []mco.Node) {
	backOut(e, f, nodes, reset, func(source *mco.Config) bool {
		return source.Spec.KernelType != "" && source.Spec.KernelType != "default"
	})
}

// explainAbsentArgument takes the arguments from the node's config. Its own text only says which, since a node may say anything.
func explainAbsentArgument(e *exam, f *Finding, nodes []mco.Node) {
	node := nodes[0]
	_, failure, _ := strings.Cut(node.Reason(), "error: ")
	for _, argument := range ondisk.KernelArguments(cmp.Or(e.Bodies[node.Current()], &mco.Config{}).Spec.KernelArguments...) {
		if key, _, _ := strings.Cut(argument, "="); strings.Contains(failure, "'"+key+"'") || strings.Contains(failure, "'"+argument+"'") {
			f.show("%s has the kernel argument %s, and the node's deployment does not", node.Current(), argument)
		}
	}
	for _, pool := range e.poolsOf(nodes) {
		for _, name := range e.LostSources(pool) {
			f.show("machineconfig/%s is no longer a source of pool/%s", name, pool.Name)
		}
	}
	f.advise("Later releases delete it with --delete-if-present. On this one, put the argument back with %s and reboot the drained node, "+
		"so that the deletion succeeds.", advice.Local("rpm-ostree kargs --append-if-missing=ARGUMENT"))
	f.advise("Until then a reset would fail in the same way.")
	f.run(onNode(e, node, advice.Local("rpm-ostree kargs")))
}

func explainUnrunnable(e *exam, f *Finding, nodes []mco.Node) {
	showOSSources(e, f, nodes)
	f.advise("Check the node's processor: RHEL 9 needs x86-64-v2, and RHEL 10 and CentOS Stream 10 need x86-64-v3. " +
		"A hypervisor's default CPU model may hide that. A custom image may also be for another architecture.")
	f.advise("A later `Old and new refs are equal` is only an effect. Until then a reset would fail in the same way.")
	f.run(onNode(e, nodes[0], advice.Local("lscpu")))
	f.run(onNode(e, nodes[0], showServiceLog))
}

func explainStaged(e *exam, f *Finding, nodes []mco.Node) {
	f.advise("See which deployment is booted. If the new one is only staged, %s on the node drops it, and the daemon retries by itself.",
		advice.Local("rpm-ostree cleanup -p"))
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
}

func explainService(e *exam, f *Finding, nodes []mco.Node) {
	f.advise("See what rpm-ostreed is doing. Unless a transaction is making progress, run %s on the node, and the daemon retries by itself.",
		advice.Local("systemctl restart rpm-ostreed"))
	f.run(onNode(e, nodes[0], showServiceLog))
	f.run(onNode(e, nodes[0], showDeployments))
}

func explainRepository(e *exam, f *Finding, nodes []mco.Node) {
	showSourceOf(e, f, nodes, "/etc/yum.repos.d")
	f.advise("Make that repository reachable, or disable it in /etc/yum.repos.d if no layered package needs it. The daemon then retries by itself.")
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
}
