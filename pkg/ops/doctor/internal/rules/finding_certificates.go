package rules

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	hostnameChanged     = "hostname-changed"
	certificatesPending = "certificates-pending"
)

var _ = register(rule{
	ID: hostnameChanged, Order: 126, Find: findChangedHostnames,
	Meaning: "A node is NotReady, and a kubelet asks for a certificate under a name that no Node or Machine has.",
	Remedy:  "Shows the machine's host name, over SSH.",
}, rule{
	ID: certificatesPending, Order: 127, Find: findPendingCertificates,
	Meaning: "Kubelets wait for certificates that nobody approves. It is an error if that keeps a node NotReady.",
	Remedy:  "Shows the requests. Approving them is left to you, since anyone with a node's first config can make one.",
})

// CSR is a request for a certificate.
type CSR = certificatesv1.CertificateSigningRequest

// nodeNameIn is "" unless a kubelet's request names a node.
func nodeNameIn(request *CSR) string {
	block, _ := pem.Decode(request.Spec.Request)
	if block == nil {
		return ""
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || !strings.HasPrefix(parsed.Subject.CommonName, "system:node:") {
		return ""
	}
	return strings.TrimPrefix(parsed.Subject.CommonName, "system:node:")
}

// waitingKubelets gives the Pending requests by the name that they ask for, oldest first. A kubelet that still waits asks again
// every 15 minutes, and its earlier requests stay Pending for a day after a later one was approved.
func waitingKubelets(e *exam, signer string) map[string][]*CSR {
	byName := map[string][]*CSR{}
	for _, request := range slices.SortedStableFunc(slices.Values(e.CSRs),
		func(a, b *CSR) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }) {
		if name := nodeNameIn(request); name != "" && request.Spec.SignerName == signer {
			if byName[name] = append(byName[name], request); len(request.Status.Conditions) > 0 {
				delete(byName, name)
			}
		}
	}
	for name, requests := range byName {
		if e.lasted(requests[len(requests)-1].CreationTimestamp.Time, time.Hour) && !e.Partial {
			delete(byName, name)
		}
	}
	return byName
}

func showRequests(e *exam, f *Finding, name string, requests []*CSR) (newest string) {
	newest = requests[len(requests)-1].Name
	f.about("certificatesigningrequest", newest)
	f.show("%s for the name %s, Pending%s; the newest is %s", mco.Count(len(requests), "request"), name, e.forHowLong(requests[0].CreationTimestamp.Time),
		newest)
	return newest
}

func shortName(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return short
}

// isExpected reports a name that a Node or a Machine has.
func isExpected(e *exam, name string) bool {
	_, found := e.Node(name)
	for _, machine := range e.Machines {
		found = found || (machine.Status.NodeRef == nil && shortName(name) == machine.Name)
		for _, address := range machine.Status.Addresses {
			found = found || (machine.Status.NodeRef == nil && address.Address == name)
		}
	}
	return found
}

func isLocalhost(name string) bool { return shortName(name) == "localhost" }

// looksLike reports another name that the node's machine may have taken.
func looksLike(name string, node mco.Node) bool {
	return shortName(node.Name) == shortName(name) || isLocalhost(name)
}

func askedSince(requests []*CSR, when time.Time) bool {
	last := requests[len(requests)-1].CreationTimestamp
	return last.IsZero() || !last.Time.Before(when)
}

func findChangedHostnames(e *exam) {
	waiting := waitingKubelets(e, certificatesv1.KubeletServingSignerName)
	maps.Copy(waiting, waitingKubelets(e, certificatesv1.KubeAPIServerClientKubeletSignerName))
	down := e.NodesWhere(func(n mco.Node) bool {
		return !n.Ready() && !n.Windows() && pastReboot(e, n) && (waiting[n.Name] == nil || !askedSince(waiting[n.Name], n.ReadyChanged()))
	})
	for _, twin := range e.NodesWhere(mco.Node.Ready) {
		same := func(n mco.Node) bool {
			return isLocalhost(twin.Name) || (n.Address() == twin.Address() && looksLike(twin.Name, n))
		}
		if suspects := mco.Filter(down, same); len(suspects) > 0 {
			f := reportHostname(e, suspects, twin.Name)
			f.about("node", twin.Name).show("node/%s has registered under that name", twin.Name)
			f.advise("Afterwards, delete node/%s.", twin.Name)
		}
	}
	for name, requests := range sorted(waiting) {
		since := mco.Filter(down, func(n mco.Node) bool { return askedSince(requests, n.ReadyChanged()) })
		suspects := mco.Filter(since, func(n mco.Node) bool { return looksLike(name, n) })
		certain := len(suspects) > 0
		if !certain {
			suspects = mco.Filter(since, func(n mco.Node) bool { return !n.ReadyChanged().After(requests[0].CreationTimestamp.Time) })
		}
		if isExpected(e, name) || len(suspects) == 0 || (!certain && !e.stuckSince(requests[0].CreationTimestamp)) {
			continue
		}
		f := reportHostname(e, suspects, name)
		f.run(e.Advice.Kube("describe csr {name}", showRequests(e, f, name, requests)))
		f.show("no Node has that name")
		f.advise("Do not approve those requests.")
		if !certain {
			f.advise("If %s is a new machine of yours, approve its request after all; the node is then down for another reason.", name)
		}
	}
}

func reportHostname(e *exam, nodes []mco.Node, name string) *Finding {
	f := e.reportNodes(Error, nodes, "%s has probably come back under another host name, %s", who(nodes), name)
	for _, node := range nodes {
		showNotReady(e, f, node)
		f.run(advice.Local("ssh core@{address} hostnamectl status", node.Address()))
	}
	showWaiting(e, f, nodes)
	f.advise("Give the machine its Node's name with %s, or mend its DHCP or DNS entry, and reboot it.", advice.Local("sudo hostnamectl set-hostname NAME"))
	f.advise("No MachineConfig needs reverting, unless one sets the host name.")
	return f
}

func findPendingCertificates(e *exam) {
	var down []mco.Node
	var newest []string
	f := &Finding{}
	for _, signer := range []string{certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.KubeletServingSignerName} {
		for name, requests := range sorted(waitingKubelets(e, signer)) {
			node, exists := e.Node(name)
			last := requests[len(requests)-1]
			keptDown := exists && !node.Ready() && pastReboot(e, node) && askedSince(requests, node.ReadyChanged()) &&
				signer != certificatesv1.KubeletServingSignerName
			waits := e.stuckSince(requests[0].CreationTimestamp) && !e.lasted(last.CreationTimestamp.Time, time.Hour)
			if e.reported("certificatesigningrequest", last.Name) || (!keptDown && !waits) {
				continue
			} else if isLocalhost(name) {
				e.note("a machine without a host name asks for a certificate as %s, in csr/%s; do not approve that, and give it a name", name, last.Name)
				continue
			} else if len(newest) == 0 {
				f = e.report(Warning, "Kubelets wait for certificates that nobody has approved")
			}
			if newest = append(newest, showRequests(e, f, name, requests)); keptDown {
				down = append(down, node)
				showNotReady(e, f, node)
			}
		}
	}
	if len(newest) == 0 {
		return
	} else if len(down) > 0 {
		f.Severity, f.Summary = Error, who(down)+" cannot report, as the kubelet's client certificate has expired and its request is Pending"
		f.about("node", mco.NodeNames(down)...).about("pool", poolNames(e.poolsOf(down))...)
		f.advise("That happens when machines are off for long. They need nothing else.")
		showWaiting(e, f, down)
	}
	f.advise("Check that each request comes from a machine of yours, and then run %s.", e.Advice.Kube("adm certificate approve {name...}", newest...))
	f.advise("A second request follows for each node's serving certificate, which logs and debug pods need.")
	f.run(e.Advice.Kube("get csr"))
	f.run(e.Advice.Kube("describe csr {name...}", newest...))
}

// waitsForCertificate reports a node that is down for that reason, and so for no other.
func waitsForCertificate(e *exam, node mco.Node) bool {
	return slices.ContainsFunc(certificateFindings(e), func(f *Finding) bool { return f.names("node", node.Name) })
}

func certificateFindings(e *exam) []*Finding {
	return mco.Filter(slices.Concat(e.findingsOf(hostnameChanged), e.findingsOf(certificatesPending)), func(f *Finding) bool { return f.Severity == Error })
}
