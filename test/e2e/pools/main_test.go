//go:build unix

// Package pools tests the making and unmaking of pools on a real API server with simulated nodes.
package pools

import (
	"errors"
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const inMachineAPI = " -n " + kube.MachineNamespace + " "

var shared = &harness.Labs{Options: lab.Options{Masters: 1, Workers: 3, Simulated: true}}

func TestMain(m *testing.M) { os.Exit(shared.Main(m)) }

// create makes a pool, and deletes it after the test with its MachineSets.
func create(c harness.Cluster, pool, flags string, sets ...string) *harness.Process {
	c.T.Helper()
	deleteAfterwards(c, pool, sets...)
	return c.OC("mco pool create " + pool + " " + flags).Succeeds()
}

func deleteAfterwards(c harness.Cluster, pool string, sets ...string) {
	c.T.Cleanup(func() {
		if len(sets) > 0 {
			c.DeleteSets(sets...)
		}
		if _, err := c.MCO.MachineConfigPools().Get(c.Ctx(), pool, metav1.GetOptions{}); err == nil {
			c.OC("mco pool delete --yes --timeout 10m " + pool).Succeeds()
		}
	})
}

func configFile(c harness.Cluster, name string) string {
	return harness.File(c.T, "config.yaml", lab.FileConfig(name, "worker", "/etc/"+name, "a"))
}

func awaitGone(c harness.Cluster, config string) {
	c.T.Helper()
	c.Eventually(func() error {
		if c.Config(config) != nil {
			return errors.New(config + " is still there")
		}
		return nil
	})
}
