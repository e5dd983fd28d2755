package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = register(rule{
	ID: "image-pull-failed", Order: 150, MatchOrder: 110, Match: matchFailedPull, Explain: explainFailedPull,
	Meaning: "An image pull fails, also within an OS update, because of DNS, TLS, the login or the network.",
	Remedy:  "Tries the registry from the node.",
}, rule{
	ID: "os-update-failed", Order: 160, MatchOrder: 120, Explain: explainFailedOSUpdate,
	Meaning: "rpm-ostree cannot stage the OS.",
	Remedy:  "Shows the layered packages.",
	Match: func(_ *exam, _ mco.Node, reason string) (string, bool) {
		return meaningOf(reason, osErrors), updatesOS(reason)
	},
}, rule{
	ID: "os-image-mismatch", Order: 170, MatchOrder: 80, Explain: explainOSMismatch,
	Meaning: "Another OS image is booted, or kernel arguments are missing.",
	Remedy:  "`reset`. For kernel arguments, drain the node, stage them and reboot.",
	Match: func(_ *exam, _ mco.Node, reason string) (string, bool) {
		return captured(missingArguments, reason), mco.WrongOSImage(reason) || strings.Contains(reason, "missing expected kernel arguments")
	},
})

var (
	missingArguments = regexp.MustCompile(`missing expected kernel arguments: \[([^\]]*)\]`)
	anyImage         = regexp.MustCompile(`[a-z0-9][a-z0-9.:-]*/[a-z0-9._/-]+@sha256:[0-9a-f]{64}`)
	transport        = regexp.MustCompile(`^[a-z-]*registry:`)
)

// knownError gives the meaning of any of its signs, which "|" separates. In a list, the first that fits counts.
type knownError struct{ signs, meaning string }

var registryErrors = []knownError{
	{"unauthorized|authentication required|invalid username/password|access to the resource is denied", "the registry refuses its pull secret"},
	{"x509:|tls: ", "it does not trust the registry's certificate"},
	{"no such host|server misbehaving|dial tcp: lookup", "DNS does not resolve the registry"},
	{"manifest unknown|name unknown", "the registry does not have the image"},
	{"i/o timeout|dial tcp|unexpected HTTP status|toomanyrequests|unexpected EOF|network is unreachable|no route to host|" +
		"TLS handshake timeout|proxyconnect|pinging container registry|pinging docker registry", "it cannot reach the registry or proxy"},
}

var osErrors = []knownError{
	{"No enabled repositories", "a layered package has no repository to come from"},
	{"Packages not found", "a layered package or extension is not in the new release"},
	{"nothing provides", "a layered package or extension needs one that the new release lacks"},
	{"conflicts with", "a layered package conflicts with the new release"},
	{"File exists", "a layered package's file clashes with one of the new release"},
	{"Old and new refs are equal", "the new OS is already staged or booted"},
	{"No space left on device", "the disk is full"},
	{"Transaction in progress", "another rpm-ostree transaction is running"},
}

func meaningOf(reason string, known []knownError) string {
	for _, one := range known {
		if containsAny(reason, strings.Split(one.signs, "|")...) {
			return one.meaning
		}
	}
	return ""
}

func updatesOS(reason string) bool {
	return containsAny(reason,
		"failed to update OS", "error running rpm-ostree", "failed to execute rpm-ostree", "failed to run command rpm-ostree", "error running bootc")
}

func matchFailedPull(_ *exam, _ mco.Node, reason string) (problem string, ok bool) {
	problem = meaningOf(reason, registryErrors)
	return problem, (updatesOS(reason) && meaningOf(reason, osErrors) == "" && problem != "") || containsAny(reason,
		"error pulling extensions image", "error pulling image", "failed to run command nice", "failed to run command podman", "podman pull")
}

func explainFailedPull(e *exam, problem string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot pull an image: %s", who(nodes), cmp.Or(problem, "the pull fails"))
	f.advise("Fix the DNS, proxy, mirror or pull secret, and the daemon retries by itself; no reset is needed.")
	if i := slices.IndexFunc(nodes, func(n mco.Node) bool { return anyImage.MatchString(n.Reason()) }); i >= 0 {
		image := transport.ReplaceAllString(anyImage.FindString(nodes[i].Reason()), "")
		f.advise("This tries the registry from the node.")
		f.run(onNode(e, nodes[i], advice.Local("skopeo inspect --no-tags --authfile {path} docker://{text}", ondisk.PullSecretPath, image)))
	}
	f.run(daemonLog(e, nodes[0]))
}

func explainFailedOSUpdate(e *exam, problem string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "%s cannot stage the new OS: %s", who(nodes), cmp.Or(problem, "rpm-ostree fails"))
	for _, pool := range e.poolsOf(nodes) {
		for _, source := range sourcesOf(e, pool) {
			if len(source.Spec.Extensions) > 0 {
				f.show("machineconfig/%s asks for the extensions %s", source.Name, strings.Join(source.Spec.Extensions, ", "))
			}
			if source.Spec.OSImageURL != "" && !source.Generated() {
				f.show("machineconfig/%s sets the OS image to %s", source.Name, source.Spec.OSImageURL)
			}
		}
	}
	f.advise("Look at the node's layered packages. Remove the one at fault with %s, or remove its extension from the MachineConfig.",
		advice.Local("rpm-ostree uninstall PACKAGE"))
	f.advise("The daemon then retries by itself. If every node fails alike, suspect the release. Forcing or editing annotations does not help.")
	for _, node := range nodes {
		f.run(onNode(e, node, advice.Local("rpm-ostree status")))
	}
	f.run(daemonLog(e, nodes[0]))
}

func explainOSMismatch(e *exam, reportedArguments string, nodes []mco.Node) {
	if reportedArguments == "" {
		f := e.reportDegraded(nodes, "%s booted another OS image than the config has", who(nodes))
		f.advise("The new OS was staged but not finalised, or the old boot entry was chosen; %s on the node says which.",
			advice.Local("journalctl -b -1 -u ostree-finalize-staged"))
		f.advise("A reset has the daemon do the OS step again, with a drain and a reboot. Do not just mark the node Done.")
		runChange(e, f, nodes, reset(e, nodes))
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
