package preflight_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestManagedBootImages(t *testing.T) {
	ask := func(secret string) pooltest.Command {
		return asking(func(c *cluster.Cluster, s *mco.Snapshot, set *unstructured.Unstructured) preflight.Boot {
			return preflight.Boot{Cluster: c, Snapshot: s, Set: set, Secret: secret}
		})
	}
	release := func(version string) (configs []string) {
		for _, name := range []string{pooltest.MasterConfig, pooltest.WorkerConfig, pooltest.InfraConfig} {
			configs = append(configs, pooltest.Config(name, "", "", "{metadata: {annotations: {"+ondisk.ReleaseVersionKey+": "+version+"}}}"))
		}
		return configs
	}
	const enrolled = `{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, metadata: {name: cluster},
  spec: {managedBootImages: {machineManagers: [{apiGroup: machine.openshift.io, resource: machinesets, selection: {mode: All}}]}}}`
	replaced := pooltest.Set("set-a", 1, pooltest.Joins("infra"), pooltest.BootsFrom("worker-user-data-managed"),
		"{metadata: {annotations: {oc-mco/user-data: set-a/own}}}")
	pooltest.Check(t, "managed-boot-images",
		pooltest.Row("not enrolled", ask("own"), release("4.18.0")),
		pooltest.Refused("enrolled", ask("own"), "replaces its secret/own", release("4.18.0"), enrolled),
		pooltest.Refused("enrolled, with the secret that it has", ask(""), "replaces its secret/worker-user-data", release("4.18.0"), enrolled),
		pooltest.Row("enrolled on 4.19", ask("own"), release("4.19.0"), enrolled),
		pooltest.Refused("replaced already", ask(""), "it was given secret/own", release("4.19.0"), replaced),
		pooltest.Row("replaced already, and given its own again", ask("own"), release("4.19.0"), replaced),
	)
}
