//go:build unix

package simulated

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

const pinnedApp = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, namespace: apps}, spec: {selector: {matchLabels: {app: shop}},
  template: {metadata: {labels: {app: shop}}, spec: {nodeSelector: {node-role.kubernetes.io/worker: ""}, containers: [{name: a, image: a}]}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep-shop, namespace: apps}, spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}}`

func TestRunbookUpgrade(t *testing.T) {
	c := harness.Own(t, lab.Options{Masters: 3, Workers: 2, Simulated: true})
	if c.Tools.OC == "" {
		t.Skip("kubectl cannot start an upgrade")
	}
	harness.Must(t, errors.Join(c.BeginUpgrade(c.Ctx(), "4.20.0"), c.FinishUpgrade(c.Ctx(), "4.20.0")))
	c.Settle()
	harness.Must(t, c.Apply(c.Ctx(), []byte(pinnedApp)))
	c.Kubectl("wait -n apps pdb/keep-shop --timeout 90s --for jsonpath={.status.currentHealthy}=1").Succeeds()

	book := c.Runbook("upgrade")
	book.Next("STALLS drain-would-block", "PDB apps/keep-shop can never allow an eviction")
	const named = "disruption budget keep-shop can never allow the eviction"
	c.OC("mco rollout restart pool/worker --dry-run").Succeeds(named)
	check := func(code int) doctor.Readiness {
		return harness.Decode[doctor.Readiness](t, c.OC("mco upgrade check --to 4.22 -o json").Exits(code).Out())
	}
	c.Typed(check(1).Findings[0].Remedy[0]).Succeeds()
	c.Kubectl("wait -n apps pdb/keep-shop --timeout 90s --for jsonpath={.status.disruptionsAllowed}=1").Succeeds()
	book.Next("Nothing that was checked", "oc mco rollout start pool/worker")

	rebooted, hops := c.CountReboots(), []string{"4.21.3", "4.22.1"}
	for _, step := range check(0).Sequence {
		switch {
		case strings.Contains(step.Command, "--to-latest"):
			hop(c, step.Command, hops[0])
			hops = hops[1:]
		case strings.Contains(step.Command, "rollout start"):
			c.OC("mco status").Succeeds("has finished its upgrade", "2 of 2 in pool/worker (paused)")
			c.OC("mco pool unpause worker --dry-run").Succeeds("That upgrades them to 4.22.1")
			c.Typed(strings.Replace(step.Command, "rollout start", "rollout start --yes", 1)).Succeeds("Canaries: worker-")
		default:
			c.Typed(step.Command).Succeeds()
		}
	}
	c.Settle()
	harness.Equal(t, "reboots", strings.Join(slices.Sorted(strings.FieldsSeq(rebooted())), " "),
		"master-0 master-0 master-1 master-1 master-2 master-2 worker-0 worker-1")
	c.NothingHeld()
	harness.Equal(t, "status tells of an upgrade", strings.Contains(c.OC("mco status").Succeeds().Out(), "upgrade"), false)
	book.Next("No problems found")
}

// hop answers the line's request for an upgrade.
func hop(c harness.Cluster, line, version string) {
	harness.Must(c.T, c.OfferUpgrade(c.Ctx(), version))
	p := c.Typed(line)
	c.AwaitOutput(p, "update to "+version)
	harness.Must(c.T, c.BeginUpgrade(c.Ctx(), version))
	c.AwaitOutput(p, "condition met")
	c.OC("mco status").Succeeds("has been upgrading to "+version, "3 of 3 in pool/master")
	c.OC("mco pool unpause worker --dry-run").Succeeds("The cluster is upgrading to "+version, "Will drain and reboot")
	harness.Must(c.T, c.FinishUpgrade(c.Ctx(), version))
	p.Succeeds()
}
