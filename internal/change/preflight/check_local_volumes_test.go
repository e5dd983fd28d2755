package preflight_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestLocalVolumes(t *testing.T) {
	ask := asking(func(c *cluster.Cluster, s *mco.Snapshot, _ *unstructured.Unstructured) preflight.Deletion {
		node, _ := s.Node("worker-0")
		return preflight.Deletion{Cluster: c, Snapshot: s, Deletion: mco.Deletion{Nodes: []mco.Node{node}}}
	})
	const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {local: {path: /var/data}, claimRef: {namespace: apps, name: data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [%s]}]}]}}}}`
	pooltest.Check(t, "local-volumes",
		pooltest.Row("on another node", ask, fmt.Sprintf(volume, "worker-1")),
		pooltest.Refused("on the node", ask, "pv/disk (claim apps/data)", fmt.Sprintf(volume, "worker-0")),
		pooltest.Row("released", ask, pooltest.Patch(fmt.Sprintf(volume, "worker-0"), "{status: {phase: Released}}")),
	)
}
