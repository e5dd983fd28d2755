package preflight_test

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestAuthoritativeAPI(t *testing.T) {
	ask := func(ofMachine machinev1.MachineAuthority) pooltest.Command {
		machine := &machinev1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "a-0"}, Spec: machinev1.MachineSpec{AuthoritativeAPI: ofMachine}}
		return asking(func(_ *cluster.Cluster, _ *mco.Snapshot, set *unstructured.Unstructured) preflight.MachineObjects {
			return preflight.MachineObjects{Sets: []*unstructured.Unstructured{set}, Machines: []*machinev1.Machine{machine}}
		})
	}
	set := func(patch string) string { return pooltest.Set("set-a", 1, patch) }
	pooltest.Check(t, "authoritative-api",
		pooltest.Row("no such field", ask("")),
		pooltest.Row("the Machine API", ask("MachineAPI"), set("{spec: {authoritativeAPI: MachineAPI}, status: {authoritativeAPI: MachineAPI}}")),
		pooltest.Refused("by the spec", ask(""), "Cluster API is in charge of machineset/set-a", set("{spec: {authoritativeAPI: ClusterAPI}}")),
		pooltest.Refused("by the status", ask(""), "still in charge", set("{status: {authoritativeAPI: ClusterAPI}}")),
		pooltest.Refused("migrating", ask(""), "no controller acts on it", set("{status: {authoritativeAPI: Migrating}}")),
		pooltest.Refused("its new Machines", ask(""), "hands its new Machines", set("{spec: {template: {spec: {authoritativeAPI: ClusterAPI}}}}")),
		pooltest.Refused("one Machine", ask("ClusterAPI"), "machine/a-0"),
	)
}
