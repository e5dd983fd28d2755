package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const pullFailed = "image-pull-failed"

var _ = register(rule{
	ID: pullFailed, Order: 150, MatchOrder: 110, Match: matchFailedPull, Explain: explainFailedPull,
	Meaning: "An image pull fails, also within an OS update, because of DNS, TLS, the proxy, the login or the registry.",
	Remedy:  "Tries the registry from the node.",
}, rule{
	ID: "os-image-mismatch", Order: 170, MatchOrder: 80, Explain: explainOSMismatch,
	Meaning: "Another OS image is booted, or kernel arguments are missing.",
	Remedy:  "`reset`, unless the node says why the new OS failed. For kernel arguments, drain the node, stage them and reboot.",
	Match: func(_ *exam, _ mco.Node, reason string) (string, bool) {
		return captured(missingArguments, reason), mco.WrongOSImage(reason) || strings.Contains(reason, "issing expected kernel arguments")
	},
})

var (
	missingArguments = pattern(`[Mm]issing expected kernel arguments: \[([^\]]*)\]`)
	anyImage         = pattern(`[a-z0-9][a-z0-9.:-]*/[a-z0-9._/-]+@sha256:[0-9a-f]{64}`)
	transport        = pattern(`^[a-z-]*registry:`)
)

func matchFailedPull(_ *exam, _ mco.Node, reason string) (cause string, ok bool) {
	known := nodeError(reason)
	pulls := containsAny(reason, "error pulling extensions image", "error pulling image", "failed to run command nice", "failed to run command podman",
		"podman pull")
	return known.cause, known.finding == pullFailed || (pulls && !updatesOS(reason))
}

func explainFailedPull(e *exam, cause string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot pull an image: %s", who(nodes), cause)
	if backOutOfImage(e, f, nodes) {
		return
	}
	nodeError(wholeReason(e, nodes[0])).advise(f)
	if image := nodes[0].DesiredImage(); pullsLayeredImage(e, nodes[0]) && strings.Contains(cause, "refuses") && !strings.Contains(image, ".svc:") {
		f.advise("A node does not pull a layered image with the secret that pushed it, and some previews ignore currentImagePullSecret too.")
	}
	f.advise("Once that image can be pulled, no reset is needed, since the daemon retries.")
	showOSSources(e, f, nodes)
	tryImage(e, f, nodes)
	f.run(daemonLog(e, nodes[0]))
}

func tryImage(e *exam, f *Finding, nodes []mco.Node) {
	if i := slices.IndexFunc(nodes, func(n mco.Node) bool { return anyImage().MatchString(n.Reason()) }); i >= 0 {
		image := transport().ReplaceAllString(anyImage().FindString(nodes[i].Reason()), "")
		f.advise("This tries the registry from the node.")
		f.run(onNode(e, nodes[i], advice.Local("skopeo inspect --no-tags --authfile {path} docker://{text}", ondisk.PullSecretPath, image)))
	}
}

func explainOSMismatch(e *exam, reportedArguments string, nodes []mco.Node) {
	// The daemon adds the cause to whichever difference it finds first.
	if reportedArguments == "" || finalizeFailure(e, nodes[0]) != "" {
		for _, alike := range groupBy(nodes, func(n mco.Node) []string { return []string{gist(finalizeFailure(e, n), n.Name)} }) {
			explainOtherImage(e, alike)
		}
		return
	}
	f := e.reportDegraded(nodes, "%s booted without the kernel arguments %s", who(nodes), reportedArguments)
	node := nodes[0]
	// The arguments come from the node's configs. Its own text only says which, since a node may say anything.
	var arguments []string
	for _, name := range []string{node.Current(), node.Desired()} {
		for _, argument := range ondisk.KernelArguments(cmp.Or(e.Bodies[name], &mco.Config{}).Spec.KernelArguments...) {
			if strings.Contains(" "+reportedArguments+" ", " "+argument+" ") {
				arguments = appendNew(arguments, argument)
			}
		}
	}
	if len(arguments) == 0 {
		f.advise("Only %s says that it needs those arguments, and none of its configs that could be read, so do not set them.", node.Name)
		f.advise("Compare its config with its log.")
		f.run(daemonLog(e, node))
		return
	}
	for _, pool := range e.poolsOf(nodes) {
		for _, source := range sourcesOf(e, pool) {
			if slices.ContainsFunc(ondisk.KernelArguments(source.Spec.KernelArguments...), func(a string) bool { return slices.Contains(arguments, a) }) {
				f.about("machineconfig", source.Name).show("machineconfig/%s%s asks for them", source.Name, madeFrom(source))
			}
		}
	}
	// A forced update would throw the staged arguments away.
	f.advise("The daemon sets kernel arguments only when a config changes them, so a reset cannot help. The dry run checks that the node can be spared.")
	f.advise("Only then does the line drain it, stage the config's arguments and reboot it. Uncordon it once it is back, and run doctor for the next node.")
	steps := []advice.Command{e.Advice.MCO("reset node/{name} --skip-check=os-state --dry-run", node.Name)}
	if !e.SingleNode() || !node.ControlPlane() {
		steps = append(steps, e.Advice.Kube("adm drain {name} --ignore-daemonsets --delete-emptydir-data", node.Name))
	}
	stage := advice.Local("rpm-ostree kargs --append-if-missing={text...}", arguments...)
	runChange(e, f, nodes[:1], append(steps, onNode(e, node, stage), onNode(e, node, advice.Local("systemctl reboot")))...)
}

const finalizeFailureKey = "machineconfiguration.openshift.io/ostree-finalize-staged-failure"

// loggedFailure is from the rpm-ostree status that a daemon logs as it starts. Before 4.14 its reason has no root cause.
var loggedFailure = pattern(`Warning: (failed to finalize previous deployment)(?:\s*\n\S* +error(: .*))?`)

// finalizeFailure is what kept the staged OS from becoming the next boot's, or "".
func finalizeFailure(e *exam, node mco.Node) string {
	_, cause, _ := strings.Cut(mco.PlainReason(node.Reason()), "possible root cause: ")
	return cmp.Or(cause, mco.PlainReason(node.Annotations[finalizeFailureKey]), mco.PlainReason(captured(loggedFailure, logOfDaemon(e, node))))
}

func explainOtherImage(e *exam, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s booted another OS image than the config has", who(nodes))
	if !mco.WrongOSImage(wholeReason(e, nodes[0])) {
		f.Summary = who(nodes) + " booted without the config's kernel arguments"
	}
	failure := finalizeFailure(e, nodes[0])
	if failure == "" {
		showOSSources(e, f, nodes)
		if strings.Contains(wholeReason(e, nodes[0]), `have ""`) {
			f.Summary += ", and seems to run its boot image still"
			f.advise("On a new node, the log of machine-config-daemon-firstboot.service says why its first OS update failed.")
		}
		if slices.ContainsFunc(nodes, func(n mco.Node) bool { return n.Desired() == "" || n.Desired() != n.Current() || n.ChangesImage() }) {
			f.advise("The new OS may have been staged but not finalised, or the old boot entry was chosen; %s on the node says which.",
				advice.Local("journalctl -b -1 -u ostree-finalize-staged"))
		} else {
			f.advise("No update is under way, so the OS was switched by hand or at the boot menu, or the node has never had the config's; %s on it shows "+
				"which.",
				showDeployments)
		}
		f.advise("A reset has the daemon do the OS step again, with a drain and a reboot. Do not just mark the node Done.")
		runChange(e, f, nodes, reset(e, nodes))
		return
	}
	f.show("finalising the staged OS failed: %s", failure)
	if diskFull(failure) {
		f.Summary += ", since /boot is full"
		f.advise("Free /boot first: %s on the node removes the previous deployment's kernel. Then look there for stale kernels and dumps.",
			advice.Local("rpm-ostree cleanup -r"))
		f.run(onNode(e, nodes[0], showSpace))
	} else {
		f.Summary += ", since the new deployment could not be finalised"
		if known := nodeError(failure); known.step != "" {
			f.Summary += known.because()
			f.advise("%s", strings.TrimSuffix(strings.TrimSuffix(known.step, " The daemon keeps retrying."), " The daemon then retries by itself."))
		}
		f.advise("Fix that on the node first.")
	}
	f.advise("Until then a reset would drain, reboot and fail in the same way. Afterwards, one has the daemon do the OS step again.")
	f.run(onNode(e, nodes[0], advice.Local("journalctl --no-pager -b -1 -u ostree-finalize-staged")))
}
