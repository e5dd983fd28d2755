package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// MetricsProxy names a static pod of every node, and its main container. Older releases give it no label.
const MetricsProxy = "kube-rbac-proxy-crio"

var _ = register(rule{
	ID: "metrics-proxy-down", Order: 285, Stage: breaksLater, Find: findCrashingProxies,
	Meaning: "The static pod `" + MetricsProxy + "` keeps crashing on a node that is Ready.",
	Remedy:  "Shows the log of its last run, and the certificate requests or the TLS profile.",
})

// crashingContainer is "" for the few failures that every boot brings.
func crashingContainer(pod *corev1.Pod) (name, lastWords string) {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		last, waiting := container.State.Terminated, container.State.Waiting
		if waiting != nil && waiting.Reason == "CrashLoopBackOff" {
			if last = container.LastTerminationState.Terminated; last == nil {
				return container.Name, ""
			}
		}
		if last != nil && last.ExitCode != 0 && container.RestartCount > 0 {
			return container.Name, strings.Join(lastLines(strings.TrimSpace(last.Message), 1, func(string) bool { return true }), "")
		}
	}
	return "", ""
}

const (
	noServingCertificate = "its kubelet has no serving certificate"
	badTLSProfile        = "it refuses the cluster's TLS profile"
)

func proxyCause(pod *corev1.Pod) string {
	switch name, said := crashingContainer(pod); {
	// All that this container does is to wait for the certificate.
	case name == "setup" || strings.Contains(said, "kubelet-server-current.pem"):
		return noServingCertificate
	case containsAny(strings.ToLower(said), "tls version", "cipher suite"):
		return badTLSProfile
	}
	return ""
}

func findCrashingProxies(e *exam) {
	pods := map[string]*corev1.Pod{}
	for _, pod := range mco.Filter(e.OtherPods, func(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Name, MetricsProxy) }) {
		if name, _ := crashingContainer(pod); name != "" {
			pods[pod.Spec.NodeName] = pod
		}
	}
	if len(pods) == 0 {
		return
	}
	nodes := e.NodesWhere(func(n mco.Node) bool { return pods[n.Name] != nil && n.Ready() && pastReboot(e, n) })
	for cause, alike := range groupBy(nodes, func(n mco.Node) []string { return []string{proxyCause(pods[n.Name])} }) {
		pod := pods[alike[0].Name]
		f := e.reportNodes(Warning, alike, "%s keeps crashing on %s%s", MetricsProxy, who(alike), operatorError{cause: cause}.because())
		container, said := crashingContainer(pod)
		f.about("pod", pod.Name).show("the container %s of pod %s keeps crashing", container, pod.Name)
		if said != "" {
			f.show("its last log says: %s", said)
		}
		f.run(e.Advice.Kube("logs -n {name} {name} -c {name} --previous --tail=100", mco.Namespace, pod.Name, container))
		switch cause {
		case noServingCertificate:
			f.advise("Look for the node's pending kubelet-serving request, and approve it once you have checked it. The pod then starts by itself.")
			f.run(e.Advice.Kube("get csr"))
		case badTLSProfile:
			f.advise("Correct spec.tlsSecurityProfile of apiserver/cluster. The change reaches the nodes as an update.")
			f.run(e.Advice.Kube("get apiservers.config.openshift.io cluster -o yaml"))
		}
		f.advise("It serves only CRI-O's metrics, and holds up no update. It is a static pod, so deleting it changes nothing.")
	}
}
