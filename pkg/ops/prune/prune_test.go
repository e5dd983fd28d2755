package prune

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

// aged is an unused config of the workers that is so many days old.
func aged(days int) string {
	return pooltest.Config(nameOf(days), "", "", `{metadata: {creationTimestamp: "`+clustertest.Now.AddDate(0, 0, -days).Format(time.RFC3339)+`"}}`)
}

func nameOf(days int) string { return fmt.Sprintf("rendered-worker-%032d", days) }

func recordOf(config string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: oc-mco, labels: {oc-mco/record: later}}, data: {record.json: ` + config + `}}`
}

func TestDecide(t *testing.T) {
	const build = "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineOSBuild, metadata: {name: a}, spec: {machineConfig: {name: %s}}}"
	for _, c := range []struct {
		name    string
		options Options
		object  any
		deleted []int
	}{
		{"all", Options{}, []any{}, []int{1, 2, 3}},
		{"by count", Options{Keep: 2}, []any{}, []int{3}},
		{"by age", Options{OlderThan: 36 * time.Hour}, []any{}, []int{2, 3}},
		{"one in use is not counted", Options{Keep: 1}, clustertest.Node("a", "worker", nameOf(1)), []int{3}},
		{"desired", Options{}, pooltest.Worker("a", clustertest.UpdatingTo(nameOf(2))), []int{1, 3}},
		{"in a daemon's error", Options{}, pooltest.Worker("a", clustertest.Degraded("failed on "+nameOf(2))), []int{1, 3}},
		{"of a pool", Options{}, pooltest.Pool("other", nameOf(2)), []int{1, 3}},
		{"in a record of an unknown kind", Options{}, recordOf(nameOf(2)), []int{1, 3}},
		{"of a build", Options{}, fmt.Sprintf(build, nameOf(2)), []int{1, 3}},
		{"a source", Options{}, pooltest.Patch(aged(2), "{metadata: {labels: {"+ondisk.RoleKey+": worker}}}"), []int{1, 3}},
	} {
		w := workflow{cluster: pooltest.World(t, aged(1), aged(2), aged(3), c.object).Cluster}
		f, err := w.read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		unused, _ := f.decide(c.options, clustertest.Now)
		if !slices.EqualFunc(unused, c.deleted, func(config metav1.ObjectMeta, days int) bool { return config.Name == nameOf(days) }) {
			t.Errorf("%s: got %v", c.name, unused)
		}
	}
}

func TestAConfigThatComesToBeNeededStays(t *testing.T) {
	s := pooltest.World(t, aged(1), aged(2))
	options := Options{Backup: filepath.Join(t.TempDir(), "backup")}
	options.Confirm = func(ops.Plan) error {
		s.Put(recordOf(nameOf(2)))
		return nil
	}
	result, err := Run(t.Context(), s.Handle, options)
	if err != nil || !slices.Equal(result.Deleted, []string{nameOf(1)}) || pooltest.Writes(s) != "delete machineconfigs/"+nameOf(1) {
		t.Errorf("got %+v and %v after %s", result, err, pooltest.Writes(s))
	}
}

// offlineStatus is that of a check for files that hold only the objects, a node, a pool and its config.
func offlineStatus(t *testing.T, name string, objects ...any) ops.CheckStatus {
	t.Helper()
	files := clustertest.Offline(t, objects, pooltest.Worker("a"), pooltest.Pool("worker", pooltest.WorkerConfig),
		pooltest.Config(pooltest.WorkerConfig, "", ""))
	result, err := Run(t.Context(), files, Options{ChangeOptions: ops.ChangeOptions{DryRun: ops.DryRunClient}})
	if err != nil {
		t.Fatal(err)
	}
	for _, check := range result.Plan.Checks {
		if check.Name == name {
			return check.Status
		}
	}
	return ""
}
