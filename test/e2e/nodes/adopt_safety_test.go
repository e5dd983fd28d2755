//go:build linux

package nodes

import (
	"os"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

const adoptQuietFile = "mco drift node/worker-1 --yes --via daemon --adopt " + quietFile

func TestAdoptingASecretNeedsItsOwnConfirmationAndHoldsEverySelectingPool(t *testing.T) {
	c := harness.Use(t, shared)
	quietChange(c, quietFile, "user: a\n")
	c.NewPool("infra")
	c.On("worker-1", "printf 'user: b\\npassword: hunter2hunter2\\n' >"+quietFile)
	c.Await("worker-1", lab.DegradedBy("mismatch"))
	plan := c.OC(adoptQuietFile+" --dry-run").Succeeds("-user: a", "+user: b", "+password: ", "Pause pool/infra", "Unpause pool/infra")
	refused := c.OC(adoptQuietFile).Fails("without a login", "--skip-check=secrets", "nothing was changed")
	harness.Equal(t, "the secret is shown", strings.Contains(plan.Said()+refused.Said(), "hunter2"), false)
	c.OC(adoptQuietFile + " --dry-run --show-secrets").Succeeds("+password: hunter2hunter2")

	const adopt = adoptQuietFile + " --skip-check secrets -o json"
	first := c.OC(adopt)
	c.AwaitOutput(first, "Have the daemon rewrite")
	harness.Equal(t, "the other pool is held", c.Pool("infra").Spec.Paused, true)
	c.Kubectl("get lease -n oc-mco pool-worker pool-infra").Succeeds()
	harness.Must(t, first.Process.Signal(os.Interrupt))
	first.Fails("adoption is unfinished", "pool/infra")
	second := c.OC(adopt).Succeeds("carries on")
	t.Cleanup(func() { c.DeleteConfig(harness.Decode[drift.Adoption](t, second.Out()).MachineConfigs[0]) })
	harness.Equal(t, "a pool is left paused", c.Pool("worker").Spec.Paused || c.Pool("infra").Spec.Paused, false)
	c.Await("worker-0", lab.DoneOn(c.Target("worker")))
	c.NothingLeft()
}

func TestAnAdoptionNeverUnpausesAPoolOntoAFailedChange(t *testing.T) {
	c := harness.Use(t, shared)
	old := quietChange(c, quietFile, "config\n")
	t.Cleanup(func() {
		c.On("worker-1", "echo config >"+quietFile)
		c.ForgetRollouts()
		c.Await("worker-0", lab.DoneOn(old))
	})
	// An adoption was killed just after its pause, and a rollout failed in the meantime.
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	change := harness.File(t, "bad.yaml", lab.FileConfig("70-rollout-bad", "worker", "/etc/nmstate/openshift/bad.yml", "bad"))
	c.OC("mco rollout start --yes --canary worker-0 --gate false --node-timeout 8s -f " + change).Fails()
	// The record is spelt out, since this is the stored format.
	c.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: adopt-worker, namespace: oc-mco, labels: {oc-mco/record: adopt, oc-mco/format-version: "1"}},
  data: {record.json: '{"paths":["` + quietFile + `"],"machineConfigs":["99-zz-worker-adopted"],"nodes":["worker-1"],"pausedPool":true}'}}`)
	c.On("worker-1", "echo mine >"+quietFile)
	c.Await("worker-1", lab.DegradedBy("mismatch"))
	c.OC(adoptQuietFile+" --dry-run").Fails("other-rollout", "oc mco rollout status pool/worker")

	// The change is in the way even when no rollout answers for it.
	harness.Must(t, c.PatchPool(c.Ctx(), "worker", `{"metadata":{"annotations":{"oc-mco/rollout":null}}}`))
	c.OC(adoptQuietFile).Fails("pending-changes", "bad.yml", "nothing was changed")
	harness.Equal(t, "paused", c.Pool("worker").Spec.Paused, true)
}
