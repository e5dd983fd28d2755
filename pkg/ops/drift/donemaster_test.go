package drift

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
	"github.com/oc-mco/oc-mco/test/scene"
)

// A real daemon notices an edit within moments, so the lab cannot keep a master Done beside two that are Degraded.
func TestACAThatWasReplacedOnAMasterThatIsStillDoneIsKeptToo(t *testing.T) {
	const mismatch = `content mismatch for file "` + ondisk.UserCABundlePath + `"`
	server := scene.Live(t, scene.Patch(scene.MasterConfig, "{spec: %s}", scene.FileSpec(ondisk.UserCABundlePath, "expired")),
		scene.Degraded("master-0", mismatch), scene.Degraded("master-1", mismatch))
	config := clustertest.Get[mco.Config](server, cluster.Configs, "", scene.MasterConfig)
	entries, err := config.Entries()
	if err != nil {
		t.Fatal(err)
	}
	document, _ := json.Marshal(config)
	masters := fakenode.Nodes{}
	for _, name := range []string{"master-0", "master-1", "master-2"} {
		masters[name] = fakenode.New(entries...).Put(ondisk.CurrentConfigPath, string(document)).Put(ondisk.UserCABundlePath, "renewed")
	}

	var look Options
	look.Target.Pool = mco.MasterPool
	look.Nodes = masters.Options()
	found, err := Run(t.Context(), server.Handle, look)
	if err != nil || len(found.Nodes) != 3 || found.Nodes[2].Name != "master-2" || found.Nodes[2].State != Drifted {
		t.Errorf("drift gives %+v, %v", found, err)
	}

	const all = "master-0, master-1, master-2: "
	repair := RepairOptions{Options: look}
	repair.DryRun = plan.DryRunClient
	repair.SkipChecks = []string{"availability"}
	repaired, err := Repair(t.Context(), server.Handle, repair)
	if err != nil {
		t.Fatal(err)
	}
	scene.Holds(t, strings.Join(repaired.Plan.Warnings, "\n"), all, "only working copy")

	options := reset.Options{Target: look.Target, Nodes: look.Nodes}
	options.DryRun = plan.DryRunClient
	options.SkipChecks = []string{"availability", "target-hash"}
	planned, err := reset.Run(t.Context(), server.Handle, options)
	if err != nil {
		t.Fatal(err)
	}
	scene.Holds(t, fmt.Sprint(planned.Nodes), "master-2")
	scene.Holds(t, strings.Join(planned.Plan.Warnings, "\n"), all, "--skip-check=credentials")
}
