package preflight

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestNotLayered(t *testing.T) {
	c := clustertest.New(t, `{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineOSConfig,
		metadata: {name: gpu}, spec: {machineConfigPool: {name: gpu}}}`).Cluster
	plain := mco.Node{Node: clustertest.Node("a", "worker", "rendered-worker-1")}
	layered := mco.Node{Node: clustertest.Node("b", "worker", "rendered-worker-1", clustertest.Annotated(ondisk.CurrentImageKey, "image"))}
	for want, moves := range map[string]Moves{
		"":                                  {c, []mco.Node{plain}, []string{"worker"}, ""},
		"pool/gpu uses image layering":      {c, []mco.Node{plain}, []string{"worker", "gpu"}, ""},
		"node/b uses image layering":        {c, []mco.Node{plain, layered}, []string{"worker"}, ""},
		"let the operator update the nodes": {c, nil, []string{"gpu"}, "let the operator update the nodes"},
	} {
		refuses(t, Try, "not-layered", moves, want)
	}
}
