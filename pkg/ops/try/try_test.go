package try

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestPlans(t *testing.T) {
	file, arguments := scene.Manifest("70-a", scene.FileSpec("/etc/a", "a")), scene.Manifest("10-a", "{kernelArguments: [a]}")
	namesake := scene.With(scene.Copy("try-worker-0", "infra"), scene.Patch("try-worker-0", "{spec: {nodeSelector: {matchLabels: {a: b}}}}"))
	for name, c := range map[string]struct {
		node, change string
		edits        []scene.Edit
		want         []string
	}{
		"a file":      {"worker-0", file, nil, []string{"worker-0: drain-and-reboot", "ends its trial\n  - Label", "endFirst: false", "<nil>"}},
		"an argument": {"worker-0", arguments, nil, []string{"endFirst: true", "<nil>"}},
		"an edit":     {"worker-0", scene.Manifest("50-worker-chrony", scene.FileSpec("/etc/chrony.conf", "b")), nil, []string{"+b", "<nil>"}},
		"a removal": {"worker-0", scene.Manifest("50-worker-chrony", scene.FileSpec("/etc/a", "a")), nil,
			[]string{"would differ from the change in /etc/chrony.conf"}},
		"an overridden file": {"worker-0", scene.Manifest("10-a", scene.FileSpec("/etc/chrony.conf", "b")), nil, []string{"would differ"}},
		"for masters":        {"worker-0", strings.Replace(file, "role: worker", "role: master", 1), nil, []string{"nothing to try"}},
		"a pool": {"worker-0", "{apiVersion: " + scene.Key + "v1, kind: MachineConfigPool, metadata: {name: worker}, spec: {paused: true}}",
			nil, []string{"only MachineConfigs"}},
		"it cannot apply":  {"worker-0", scene.Manifest("70-a", scene.FileSpec("/usr/a", "a")), nil, []string{"will-apply:"}},
		"irreconcilable":   {"worker-0", scene.Manifest("70-a", "{fips: true}"), nil, []string{"will-apply:", "only a first boot"}},
		"a master":         {"master-0", file, nil, []string{"trial-node: master-0 is not a plain worker"}},
		"a custom pool":    {"infra-0", file, nil, []string{"trial-node: infra-0 is not a plain worker"}},
		"no way back":      {"worker-0", file, scene.With(scene.Paused("worker")), []string{"trial-node: pool/worker is paused"}},
		"degraded":         {"worker-0", file, scene.With(scene.Degraded("worker-0", "a")), []string{"trial-node: worker-0 is not Ready, Done"}},
		"another is out":   {"worker-0", file, scene.With(scene.Working("worker-1")), []string{"availability:"}},
		"another's pool":   {"worker-0", file, namesake, []string{"trial-node: pool/try-worker-0 is not a trial"}},
		"out of reach":     {"worker-1", file, nil, []string{"self-revert:"}},
		"not rendered yet": {"worker-0", file, scene.With(scene.WorkerSource("80-a", "{kernelArguments: [b]}")), []string{"do not render to its target"}},
	} {
		t.Run(name, func(t *testing.T) {
			server := scene.Live(t, c.edits...)
			server.Put(clustertest.Version(false))
			options := Options{Node: c.node, Files: []string{"-"}, Stdin: strings.NewReader(c.change),
				Nodes: fakenode.Nodes{"worker-0": fakenode.New()}.Options()}
			options.DryRun = ops.DryRunClient
			result, err := Run(t.Context(), server.Handle, options)
			scene.Holds(t, scene.Text(t, result)+fmt.Sprint(err), c.want...)
		})
	}
}

func TestALongNameGivesAValidLabel(t *testing.T) {
	if got := poolFor("ip-10-0-1-2.eu-west-1.compute.internal"); len(got) != len("try-")+10 {
		t.Error(got)
	}
}
