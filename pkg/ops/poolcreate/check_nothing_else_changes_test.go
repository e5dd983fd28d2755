package poolcreate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

const kubeletConfig = "{apiVersion: machineconfiguration.openshift.io/v1, kind: KubeletConfig, metadata: {name: a}, spec: {logLevel: 4}}"

func TestNothingElseChanges(t *testing.T) {
	pooltest.Check(t, "nothing-else-changes",
		pooltest.Row("the role is replaced", create(Options{}, pooltest.Config("50-a", "worker", ""))),
		pooltest.Refused("a node has the role", create(Options{}), "worker-0 would move into the pool at once",
			pooltest.Worker("worker-0", pooltest.Role("new"))),
		pooltest.Refused("another pool has the label", create(Options{}, kubeletConfig), "pool/team would select",
			pooltest.Pool("team", "", "{metadata: {labels: {pools.operator.machineconfiguration.openshift.io/new: ''}}}")),
		pooltest.Refused("another pool selects the config", create(Options{}, pooltest.Config("50-a", "", "", "{metadata: {labels: {team: a}}}")),
			"pool/team would select",
			pooltest.Pool("team", "", "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {team: a}}}}")),
	)
}
