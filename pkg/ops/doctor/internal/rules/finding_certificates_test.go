package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestPendingCertificates(t *testing.T) {
	const client, serving = "kube-apiserver-client-kubelet", "kubelet-serving"
	request := func(name, signer, node string, age time.Duration) scene.Edit {
		return scene.Patch(name, `{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {creationTimestamp: %s},
  spec: {signerName: kubernetes.io/%s, request: %s}}`, scene.Ago(age), signer, scene.Request(t, node))
	}
	down, old := scene.NotReady("worker-1", time.Hour), 20*time.Minute
	approved := scene.Patch("csr-b", `{status: {conditions: [{type: Approved, status: "True"}]}}`)
	run(t, map[string]example{
		"in an update": finds(certificatesPending,
			scene.Rolling(scene.Working("worker-1"), down, request("csr-a", client, "worker-1", time.Minute)), "expired"),
		"a new machine": finds(certificatesPending, scene.With(request("csr-a", client, "new", old)), "warning"),
		"just asked":    finds("", scene.With(request("csr-a", client, "new", time.Minute))),
		"a later one was approved": finds("",
			scene.With(request("csr-a", serving, "worker-1", old), request("csr-b", serving, "worker-1", time.Minute), approved)),
		"long given up":                  finds("", scene.With(request("csr-a", serving, "worker-1", 5*time.Hour))).given(live),
		"from before the node went down": finds(notReady, scene.Rolling(scene.Working("worker-1"), down, request("csr-a", client, "worker-1", 21*time.Hour))),
		"a machine without a name":       finds("", scene.With(request("csr-a", client, "localhost", old)), "do not approve"),
		"registered anew": finds(hostnameChanged, scene.With(down, scene.Annotated("localhost.localdomain")),
			"delete node/localhost.localdomain"),
		"a longer name": finds(hostnameChanged, scene.With(down, request("csr-a", client, "worker-1.example.com", old)), "!a new machine"),
		"another name":  finds(hostnameChanged, scene.With(down, request("csr-a", client, "dhcp-7", old)), "a new machine"),
		"asked before the node went down": finds(certificatesPending,
			scene.With(scene.NotReady("worker-1", 15*time.Minute), request("csr-a", client, "new", old))),
	})
}
