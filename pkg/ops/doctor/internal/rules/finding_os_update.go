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
	"the disk is full":                          explainFullDisk,
	"its root disk is full":                     explainFullDisk,
	"the node's image policy rejects the image": explainImagePolicy,
	"the image lacks a signature that the node's image policy accepts":    explainSignature,
	"an extension does not exist":                                         explainUnknownExtension,
	"the kernel type does not exist for the node":                         explainUnknownKernel,
	"a kernel argument that the update deletes is not on the node":        explainAbsentArgument,
	"a layered package has no repository to come from":                    explainPackages,
	"a layered package or extension is in none of its repositories":       explainPackages,
	"a layered package or extension needs one that the new release lacks": explainPackages,
	"a layered package conflicts with the new release":                    explainPackages,
	"the install script of a layered package or extension fails":          explainPackages,
	"a layered package's file clashes with one of the new release":        explainClash,
	"the node cannot reach the repository of a layered package":           explainRepository,
	"the new OS's programs do not run on the node":                        explainUnrunnable,
	"the new OS is already staged or booted":                              explainStaged,
	"another rpm-ostree transaction is running":                           explainService,
	"the packages of an extension are not installed":                      explainAbsentPackages,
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
		if strings.Contains(reason, "rpm-ostree override") {
			f.Summary = strings.TrimSuffix(who(alike)+" cannot switch its kernel: "+meaning, ": rpm-ostree cannot switch its kernel")
		}
		if packages := blamedPackages(reason); packages != nil {
			f.Summary += " (" + mco.ListNames(packages) + ")"
		}
		switch {
		case explainLayeredRHEL(e, f, alike), backOutOfImage(e, f, alike), explainRevert(e, f, alike, meaning):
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
				f.Summary = strings.TrimSuffix(f.Summary, ": "+meaning)
				f.advise("If the reason is only that of a retry, the first error is further up in the daemon's log.")
			}
			nodeError(reason).advise(f)
			if followsAnError(nodeError(reason)) {
				showEarlierError(e, f, alike[0])
			}
			showOSSources(e, f, alike)
			showSourceOfSetting(e, f, alike)
			if dropped := packagesAfter("--uninstall", reason); dropped != nil && nodeError(reason).inner == "" {
				f.show("the update uninstalls %s, which fails if the node no longer has that layered", mco.ListNames(dropped))
			}
			f.advise("The daemon's log has the whole error. Forcing does not help.")
			if !strings.Contains(reason, `"rpm-ostree": executable file not found`) {
				f.run(onNode(e, alike[0], showDeployments))
			}
			f.run(daemonLog(e, alike[0]))
		}
	}
}

// showOSSources lists what the configs ask of the OS. A config is a subject only if the failed command or its error has a part of it.
func showOSSources(e *exam, f *Finding, nodes []mco.Node) {
	reason := wholeReason(e, nodes[0])
	for _, pool := range e.poolsOf(nodes) {
		if config := e.OSConfigOf(pool.Name); config != nil && pullsLayeredImage(e, nodes[0]) {
			f.about("machineosconfig", config.Name).show("the image is the layered one of machineosconfig/%s", config.Name)
		}
		for _, source := range sourcesOf(e, pool) {
			show := func(involved bool, what string) {
				f.show("machineconfig/%s %s%s", source.Name, what, strings.Replace(madeFrom(source), "which", "and", 1))
				if involved {
					f.about("machineconfig", source.Name)
				}
			}
			if extensions := source.Spec.Extensions; len(extensions) > 0 {
				installs := strings.Contains(reason, "--install") && isNew(source, pool.Status.Configuration)
				show((installs || containsAny(reason, extensions...)) && !layeredBefore(reason), "asks for the extensions "+strings.Join(extensions, ", "))
			}
			for _, argument := range ondisk.KernelArguments(source.Spec.KernelArguments...) {
				if strings.Contains(reason, "="+argument) {
					show(true, "has the kernel argument "+argument)
				}
			}
			if switchesKernel(source) {
				show(containsAny(reason, "kernel-", "updating kernel"), "asks for the "+source.Spec.KernelType+" kernel")
			}
			if image := source.Spec.OSImageURL; image != "" && !source.Generated() {
				show(strings.Contains(reason, image), "sets the OS image to "+image)
			}
		}
	}
}

// explainLayeredRHEL is for nodes that are told to boot an image, though they have no rpm-ostree. It reports whether that is so.
func explainLayeredRHEL(e *exam, f *Finding, nodes []mco.Node) bool {
	if slices.ContainsFunc(nodes, func(n mco.Node) bool { return !n.RHEL() || e.PoolOf(n) == nil || e.OSConfigOf(e.PoolOf(n).Name) == nil }) {
		return false
	}
	f.Summary = who(nodes) + " cannot take its pool's layered image, since only CoreOS has rpm-ostree to boot one"
	for _, pool := range e.poolsOf(nodes) {
		config := e.OSConfigOf(pool.Name)
		f.about("machineosconfig", config.Name).show("machineosconfig/%s layers pool/%s", config.Name, pool.Name)
		f.run(e.Advice.Kube("get machineosconfig {name} -o yaml", config.Name))
	}
	f.advise("Give the nodes that are not CoreOS a pool without a MachineOSConfig, or remove that object, which takes the pool's other nodes out of " +
		"image mode. Until then a reset would fail in the same way.")
	return true
}

func pullsLayeredImage(e *exam, node mco.Node) bool {
	return node.DesiredImage() != "" && strings.Contains(wholeReason(e, node), node.DesiredImage())
}

// backOutOfImage is for nodes that keep trying an OS image which their pool no longer asks for. It reports whether that is so.
func backOutOfImage(e *exam, f *Finding, nodes []mco.Node) bool {
	stillWanted := slices.ContainsFunc(nodes, func(n mco.Node) bool {
		pool := e.PoolOf(n)
		if pool == nil || n.Layered() || n.Current() == n.Desired() || diskFull(wholeReason(e, n)) {
			return true
		}
		tried, target := e.Bodies[n.Desired()], e.Bodies[pool.Spec.Configuration.Name]
		// Only a node that goes back to the image it runs is sure to need no pull.
		return tried == nil || target == nil || e.Bodies[n.Current()] == nil || target.Spec.OSImageURL != e.Bodies[n.Current()].Spec.OSImageURL ||
			tried.Spec.OSImageURL == target.Spec.OSImageURL || tried.Spec.OSImageURL == "" || !strings.Contains(n.Reason(), tried.Spec.OSImageURL)
	})
	if !stillWanted {
		backOut(e, f, nodes, reset, func(*mco.Config) bool { return false })
	}
	return !stillWanted
}

func switchesKernel(config *mco.Config) bool {
	return cmp.Or(config.Spec.KernelType, "default") != "default"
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

func explainSignature(e *exam, f *Finding, nodes []mco.Node) {
	showOSSources(e, f, nodes)
	nodeError(wholeReason(e, nodes[0])).advise(f)
	f.advise("Until then a reset would fail in the same way.")
	f.run(onNode(e, nodes[0], advice.Local("cat /etc/containers/policy.json")))
	f.run(daemonLog(e, nodes[0]))
}

func explainUnknownKernel(e *exam, f *Finding, nodes []mco.Node) {
	backOut(e, f, nodes, reset, switchesKernel)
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
	f.advise("If it is booted already, this daemon misses that, and a retry or a reset fails in the same way: look for a known fault of the release.")
	f.run(onNode(e, nodes[0], showDeployments))
	f.run(daemonLog(e, nodes[0]))
}

func explainService(e *exam, f *Finding, nodes []mco.Node) {
	f.advise("See what rpm-ostreed is doing. The daemon retries by itself.")
	adviseOnService(f)
	f.run(onNode(e, nodes[0], showServiceLog))
	f.run(onNode(e, nodes[0], showDeployments))
}

func adviseOnService(f *Finding) {
	f.advise("If the service fails or times out as it starts, a restart only repeats that, so look at its error, and at the node's load and mounts.")
	f.advise("Only if it runs and hangs, with no transaction making progress, run %s on the node.", advice.Local("systemctl restart rpm-ostreed"))
}
