package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
	"github.com/oc-mco/oc-mco/test/scene"
)

func denying(resource string, err error) func(clustertest.Request) error {
	return func(request clustertest.Request) error {
		if request.Resource == resource {
			return err
		}
		return nil
	}
}

func TestOnlyAGapThatCouldHideAFindingIsAFailure(t *testing.T) {
	forbidden, broken := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")), apierrors.NewBadRequest("boom")
	for name, c := range map[string]struct {
		resource   string
		err        error
		gap        string
		incomplete bool
	}{
		"pools forbidden":     {"machineconfigpools", forbidden, "machineconfigpools", true},
		"daemons forbidden":   {"pods", forbidden, daemonPods, true},
		"user-data forbidden": {"secrets", forbidden, "user-data secrets", false},
		"user-data fails":     {"secrets", broken, "user-data secrets", true},
		"records forbidden":   {"namespaces", forbidden, "the records", false},
		"records fail":        {"namespaces", broken, "the records", false},
		"Leases fail":         {"leases", broken, "the Leases", false},
	} {
		t.Run(name, func(t *testing.T) {
			server := scene.Live(t, scene.Record("reset", "worker-0", state.Reset{}))
			server.Intercept(denying(c.resource, c.err))
			result, err := Run(t.Context(), server.Handle, Options{})
			if errors.Is(err, ErrIncomplete) != c.incomplete || result == nil {
				t.Fatalf("got %v", err)
			}
			scene.Holds(t, fmt.Sprint(result.Unread), c.gap)
		})
	}
}

func TestFilesWithoutPoolsAndNodesShowAFaultButNeverHealth(t *testing.T) {
	for status, want := range map[string]string{"True": "configmap/a", "False": "nothing to examine"} {
		operator := `{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: machine-config},
  status: {conditions: [{type: Degraded, status: "` + status + `", reason: RenderConfigFailed, message: 'configmap "a" not found'}]}}`
		target, err := cluster.OpenFiles([]string{"-"}, strings.NewReader("---\n"+operator))
		if err != nil {
			t.Fatal(err)
		}
		scene.Holds(t, fmt.Sprint(Run(t.Context(), target, Options{})), want)
	}
}

func TestANodeWithoutItsStatusIsNotTakenForDown(t *testing.T) {
	trimmed := scene.Rolling(scene.Working("worker-0"), scene.Patch("worker-0", "{status: {conditions: []}}"))
	result, err := Run(t.Context(), scene.Offline(t, trimmed...), Options{})
	if err != nil {
		t.Fatal(err)
	}
	scene.Holds(t, scene.Text(t, result), "findings: []", "whether nodes are Ready")
}

func TestATargetKeepsWhatBearsOnIt(t *testing.T) {
	drifted := scene.Degraded("worker-2", `content mismatch for file "/etc/a"`)
	for name, c := range map[string]struct {
		options  Options
		edits    []scene.Edit
		findings int
	}{
		"its pool":                   {Options{Pool: "worker"}, scene.With(drifted), 1},
		"another pool":               {Options{Pool: "master"}, scene.With(drifted), 0},
		"another node":               {Options{Node: "worker-0"}, scene.With(drifted), 0},
		"a node that waits its turn": {Options{Node: "worker-0"}, scene.Rolling(drifted), 1},
	} {
		result, err := Run(t.Context(), scene.Offline(t, c.edits...), c.options)
		if err != nil || len(result.Findings) != c.findings || slices.Contains(result.Notes, "the rest of the cluster has 1 finding") != (c.findings == 0) {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
}

func TestWhatIsReadFromNodes(t *testing.T) {
	const chrony = "/etc/chrony.conf"
	mismatch := scene.With(scene.Degraded("worker-0", `content mismatch for file "`+chrony+`"`))
	for name, c := range map[string]struct {
		edits      []scene.Edit
		change     func(*fakenode.Node)
		incomplete bool
		texts      []string
	}{
		"clean":       {nil, func(*fakenode.Node) {}, false, []string{"findings: []"}},
		"force file":  {nil, func(n *fakenode.Node) { n.Put(ondisk.ForceFilePath, "") }, false, []string{"id: force-file"}},
		"unit":        {nil, func(n *fakenode.Node) { n.Units["node-setup.service"] = "disabled" }, false, []string{"id: unit-drift"}},
		"file":        {mismatch, func(n *fakenode.Node) { n.Put(chrony, "edited") }, false, []string{chrony + " differs"}},
		"unreachable": {nil, func(n *fakenode.Node) { n.Err = errors.New("worker-0 is away") }, true, []string{"the disk of worker-0", "the node is away"}},
		"rescued":     {nil, func(n *fakenode.Node) { n.Put(ondisk.RescuedPath, "{}") }, true, []string{"the units and files of worker-0", "a rescue"}},
		"in an update": {scene.Rolling(scene.Working("worker-0")), func(n *fakenode.Node) { n.Units["node-setup.service"] = "disabled" }, true,
			[]string{"findings: []", "the units and files of worker-0", "not compared"}},
	} {
		t.Run(name, func(t *testing.T) {
			server := scene.Live(t, c.edits...)
			entries, err := clustertest.Get[mco.Config](server, cluster.Configs, "", scene.WorkerConfig).Entries()
			if err != nil {
				t.Fatal(err)
			}
			worker := fakenode.New(entries...)
			c.change(worker)
			result, err := Run(t.Context(), server.Handle, Options{Node: "worker-0", ReadNodes: true, Nodes: fakenode.Nodes{"worker-0": worker}.Options()})
			if errors.Is(err, ErrIncomplete) != c.incomplete || result == nil {
				t.Fatalf("got %v", err)
			}
			scene.Holds(t, scene.Text(t, result), c.texts...)
		})
	}
}
