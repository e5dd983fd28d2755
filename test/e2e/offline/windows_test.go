//go:build unix

package offline

import (
	"testing"
	"time"
)

const windowsID = "labels: {machine.openshift.io/os-id: Windows}"

func TestWindowsMachineSetsAreNotWorkers(t *testing.T) {
	windows := []edit{
		userData("worker-user-data", "worker", authority(t, captured.AddDate(-1, 0, 0), captured.AddDate(9, 0, 0))),
		machineSet("windows-user-data", "windows-2022"), {name: "set-a", patch: "{spec: {template: {metadata: {" + windowsID + "}}}}"},
		machine(time.Hour), {name: "set-a-1", patch: "{metadata: {" + windowsID + "}}"},
		{name: "linux", like: "set-a",
			patch: "{spec: {template: {metadata: null, spec: {providerSpec: {value: {userDataSecret: {name: worker-user-data}}}}}}}"},
		{name: "win-0", patch: `{apiVersion: v1, kind: Node, metadata: {labels: {kubernetes.io/os: windows, node-role.kubernetes.io/worker: ""}}}`},
	}
	path := capture(t, windows...)
	for _, line := range []string{"migrate --from set-a --to linux", "migrate --from linux --to set-a", "create new --from-machineset set-a",
		"user-data infra --machineset set-a"} {
		run(t, "pool "+line+" --dry-run --offline", path).Fails("machineset/set-a runs Windows")
	}
	run(t, "pool add-node infra win-0 --dry-run --offline", path).Fails("win-0 runs Windows")
	diagnoses(t, path, "")
}
