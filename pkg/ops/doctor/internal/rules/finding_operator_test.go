package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestUpgradesThatWaitOrAreBlocked(t *testing.T) {
	operator := func(version, conditions string) scene.Edit {
		return scene.Patch("machine-config", `{apiVersion: config.openshift.io/v1, kind: ClusterOperator,
  status: {versions: [{name: operator, version: %s}], conditions: [%s]}}`, version, conditions)
	}
	waitsFor := func(name string, age time.Duration) scene.Edit {
		return scene.Patch("version", `{apiVersion: config.openshift.io/v1, kind: ClusterVersion, status: {desired: {version: 4.99.0},
  conditions: [{type: Progressing, status: "True", message: waiting on %s, lastTransitionTime: %s}]}}`, name, scene.Ago(age))
	}
	run(t, map[string]example{
		"on its way": finds("", scene.With(operator("4.20.0", ""), waitsFor("dns", time.Hour)), "goes last"),
		"stalled":    finds("upgrade-waits-elsewhere", scene.With(operator("4.20.0", ""), waitsFor("dns", 5*time.Hour)), "waiting on dns"),
		"it never starts its turn": finds(unknownReason, scene.With(operator("4.20.0", ""), waitsFor("machine-config", time.Hour),
			scene.Patch("version", "{status: {conditions: [%s, %s]}}", conditionText("Progressing", "True", "", ""),
				conditionText("Failing", "True", "", "waiting on machine-config"))), "has not started it"),
		"it is our turn": finds("", scene.With(operator("4.20.0", ""), waitsFor("machine-config", 5*time.Hour))),
		"a pool is updating": finds("", scene.With(operator("4.20.0",
			conditionText("Upgradeable", "False", "PoolUpdating", "One or more machine config pools are updating")))),
		"a new block": finds("upgrade-blocked", scene.With(operator("4.20.0", conditionText("Upgradeable", "False", "Novel", "gremlins"))),
			"does not know"),
		"not Available": finds(unknownReason, scene.With(operator("4.20.0", conditionText("Available", "False", "Novel", "gremlins"))), "Available=False"),
	})
}
