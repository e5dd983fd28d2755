package restore

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestABootedImageHoldsACopy(t *testing.T) {
	w := newWorld(t)
	_, lost := rendered(t, "/etc/a")
	for _, disk := range w.disks {
		disk.Put(ondisk.CurrentConfigPath, "damaged")
	}
	w.says("true-copy: no copy of LOST")
	w.disks["b"].Put(ondisk.ImageConfigPath, lost)
	w.says("LOST comes from node/b:/usr/etc/machine-config-daemon/currentconfig")
}

func TestTheBuilderIsWokenForARestoredTarget(t *testing.T) {
	name, document := rendered(t, "/etc/a")
	for _, built := range []bool{false, true} {
		edits := scene.Layered(scene.Patch("worker", "{spec: {configuration: {name: %s}}}", name))
		if built {
			edits = append(edits, scene.OSConfig("next", scene.Image("b")), scene.Build("next", name, "Succeeded", scene.Image("b"), time.Hour))
		}
		server := scene.Live(t, edits...)
		options := Options{FromFiles: []string{"-"}, Stdin: strings.NewReader(document)}
		options.Confirm = func(ops.Plan) error { return nil }
		result, err := Run(t.Context(), server.Handle, options)
		if err != nil {
			t.Fatal(err)
		}
		current := clustertest.Get[mco.OSConfig](server, cluster.OSConfigs, "", "worker").Annotations[mco.CurrentBuildKey]
		got := fmt.Sprintf("current build %q, disrupts %v, %s", current, result.Plan.Disrupts, strings.Join(server.Writes(), ", "))
		if built {
			scene.Holds(t, got, `current build "next"`, "!patch machineconfigpools")
		} else {
			scene.Holds(t, got, `current build "", disrupts [worker-0 worker-1 worker-2]`,
				"create machineconfigs/"+name+", patch machineosconfigs/worker, patch machineconfigpools/worker")
		}
	}
}
