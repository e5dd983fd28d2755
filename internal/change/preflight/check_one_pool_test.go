package preflight_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestOnePool(t *testing.T) {
	ask := asking(func(_ *cluster.Cluster, s *mco.Snapshot, set *unstructured.Unstructured) preflight.Joining {
		return preflight.Joining{Set: set, Pools: s.Pools}
	})
	inZone := func(zone string) string {
		return pooltest.Set("set-a", 1, pooltest.Joins("infra"), pooltest.Provider("zone: "+zone))
	}
	edge := pooltest.Pool("edge", "", "{spec: {nodeSelector: null}}", "{spec: {nodeSelector: {matchLabels: {topology.kubernetes.io/zone: edge}}}}")
	pooltest.Check(t, "one-pool",
		pooltest.Row("one custom pool", ask, inZone("other"), edge),
		pooltest.Refused("a second by zone", ask, "(edge, infra)", inZone("edge"), edge),
	)
}
