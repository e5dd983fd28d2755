package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestNamespace(t *testing.T) {
	requested := `{apiVersion: v1, kind: Namespace, metadata: {name: oc-mco, annotations: {openshift.io/requester: developer}}}`
	refuses(t, Reset, "namespace", clustertest.New(t, requested).Cluster, "is not trusted")
	if p := (&fakePlan{command: Reset}); !Run(t.Context(), p, clustertest.New(t).Cluster) {
		t.Errorf("without the namespace: %v", p.answers)
	}
}
