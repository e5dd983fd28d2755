package reset

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
)

const chronyPath = "/etc/chrony.conf"

// rendered is a config whose name is its hash. Spec holds more of its fields, each followed by a comma.
func rendered(t *testing.T, pool, release, chrony, spec string) *mco.Config {
	t.Helper()
	spec = fmt.Sprintf(`{%s"config":{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":%q,"mode":420,"contents":{"source":"data:,%s"}}]}}}`,
		spec, chronyPath, chrony)
	name := ondisk.RenderedName(pool, ondisk.SpecHashes([]byte(spec))[0])
	config := &mco.Config{}
	document := fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{%q:%q}},"spec":%s}`, name, ondisk.ReleaseVersionKey, release, spec)
	if err := json.Unmarshal([]byte(document), config); err != nil {
		t.Fatal(err)
	}
	return config
}

func workerConfig(t *testing.T, chrony string) *mco.Config {
	return rendered(t, mco.WorkerPool, "4.18.1", chrony, "")
}

// healthy has the facts of the worker a, which is Done on its pool's target.
func healthy(t *testing.T) *facts {
	config := workerConfig(t, "old")
	f := &facts{mode: Reapply, now: clustertest.Now, target: config, old: config, targetName: config.Name, targetWhy: "the target"}
	f.node = mco.Node{Node: clustertest.Node("a", mco.WorkerPool, config.Name)}
	f.pool = clustertest.Pool(mco.WorkerPool, config.Name)
	f.snapshot = &mco.Snapshot{Nodes: []mco.Node{f.node}, Pools: []*mco.Pool{f.pool}, Configs: []metav1.ObjectMeta{config.ObjectMeta}}
	f.snapshot.Captured.Configs = true
	f.disk = diskState{read: true, config: config, vital: ondisk.NewDisk(), system: node.System{BootID: "boot-1", DaemonRuns: true}}
	f.record, _ = startRecord(f)
	return f
}

func (f *facts) with(traits ...clustertest.Trait) {
	for _, trait := range traits {
		trait(f.node.Node)
	}
}

func master(n *corev1.Node) { n.Labels = map[string]string{mco.RoleLabel(mco.MasterPool): ""} }

// interrupted makes the facts those of a second run, after the first has started the update.
func (f *facts) interrupted() {
	earlier := f.record
	earlier.Triggered = true
	f.earlier = &earlier
	f.record, f.resuming = startRecord(f)
}

// answers is a preflight.Plan that keeps what each check says.
type answers map[string]string

const (
	passes   = "passes"
	notAsked = ""
)

func (answers) Command() preflight.Command { return preflight.Reset }
func (answers) Offline() bool              { return false }
func (answers) Skips(string) bool          { return false }

func (a answers) Record(check preflight.Info, problem error) bool {
	a[check.Name] = passes
	if problem != nil {
		a[check.Name] = problem.Error()
	}
	return problem == nil
}

// checkCase changes some good facts, and gives a part of the check's answer.
type checkCase[F any] struct {
	name   string
	change func(F)
	want   string
}

type cases = []checkCase[*facts]

func expect[F any](t *testing.T, check string, good func(*testing.T) F, table []checkCase[F]) {
	t.Helper()
	for _, c := range table {
		f, got := good(t), answers{}
		if c.change != nil {
			c.change(f)
		}
		preflight.Run(t.Context(), got, f)
		if !strings.Contains(got[check], c.want) || (c.want == notAsked && got[check] != notAsked) {
			t.Errorf("%s: got %q, want %q", c.name, got[check], c.want)
		}
	}
}

// world is a cluster of workers whose daemons take a force file when their pod is deleted or their reason is emptied.
type world struct {
	*clustertest.Server
	t      *testing.T
	config *mco.Config
	disks  fakenode.Nodes
	boots  map[string]int
	// update is what a forced daemon does.
	update func(name string)
}

func newWorld(t *testing.T, names ...string) *world {
	w := &world{t: t, config: workerConfig(t, "old"), disks: fakenode.Nodes{}, boots: map[string]int{}}
	w.Server = clustertest.New(t, w.config, clustertest.Pool(mco.WorkerPool, w.config.Name))
	w.update = w.reboot
	onDisk, err := json.Marshal(w.config)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		w.disks[name] = fakenode.New(entriesOf(w.config)...).Put(ondisk.CurrentConfigPath, string(onDisk))
		w.Put(clustertest.Node(name, mco.WorkerPool, w.config.Name))
		w.startDaemon(name)
	}
	return w
}

func (w *world) reboot(name string) {
	w.disks[name].Put(chronyPath, "old")
	w.boots[name]++
	w.change(name, clustertest.Booted(fmt.Sprint("reset-", w.boots[name])), clustertest.Annotated(ondisk.StateKey, ondisk.StateDone),
		func(n *corev1.Node) { n.Spec.Unschedulable = false })
}

func (w *world) startDaemon(name string) {
	w.Put(fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: %[1]s},
  metadata: {name: daemon-%[1]s, namespace: %[2]s, labels: {k8s-app: %[3]s}, annotations: {kubernetes.io/config.mirror: "not drained"}},
  status: {containerStatuses: [{name: %[3]s, state: {running: {}}}]}}`, name, mco.Namespace, mco.DaemonName))
}

func (w *world) node(name string) mco.Node {
	return mco.Node{Node: clustertest.Get[corev1.Node](w.Server, cluster.Nodes, "", name)}
}

func (w *world) change(name string, traits ...clustertest.Trait) {
	live := w.node(name)
	for _, trait := range traits {
		trait(live.Node)
	}
	w.Put(live)
}

// play has the daemons react. A request for which kill is true is the last that the run makes.
func (w *world) play(kill func(clustertest.Request) bool) context.Context {
	ctx, cancel := context.WithCancel(w.t.Context())
	w.t.Cleanup(cancel)
	w.Intercept(func(r clustertest.Request) error {
		if ctx.Err() != nil && r.Resource != "leases" && r.Verb != "get" {
			return apierrors.NewBadRequest("the run was killed")
		} else if kill != nil && !r.DryRun && kill(r) {
			cancel()
		}
		name := strings.TrimPrefix(r.Name, "daemon-")
		restarts := r.Verb == "delete" && r.Resource == "pods" && !r.DryRun
		retries := r.Verb == "patch" && strings.Contains(string(r.Body), ondisk.ReasonKey)
		if restarts || retries {
			if _, forced := w.disks[name].Files[ondisk.ForceFilePath]; forced {
				delete(w.disks[name].Files, ondisk.ForceFilePath)
				w.update(name)
			}
		}
		if restarts {
			// The pod stays, and stands for its successor.
			return apierrors.NewNotFound(corev1.Resource("pods"), r.Name)
		}
		return nil
	})
	return ctx
}

func (w *world) options(names ...string) Options {
	options := Options{Target: ops.Target{Nodes: names}, Nodes: w.disks.Options()}
	options.Confirm = func(ops.Plan) error { return nil }
	return options
}

func (w *world) wantNoRecords() {
	w.t.Helper()
	if records, err := w.Cluster.Records(w.t.Context()); len(records) > 0 || err != nil {
		w.t.Errorf("records are left: %v, %v", records, err)
	}
}

func writes(verb, name string) func(clustertest.Request) bool {
	return func(r clustertest.Request) bool { return r.Verb == verb && r.Name == name }
}
