package restore

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
	"github.com/oc-mco/oc-mco/test/golden"
)

// world has the workers a and b on the config lost, of which only their disks have a copy. The config next exists.
type world struct {
	*clustertest.Server
	t          *testing.T
	lost, next string
	disks      fakenode.Nodes
}

func rendered(t *testing.T, path string) (name, document string) {
	source := &mco.Config{}
	source.Spec.Config.Raw = fmt.Appendf(nil, `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":%q,"contents":{"source":"data:,a"}}]}}`, path)
	config, err := mco.Render("worker", []*mco.Config{source}, mco.RenderDefaults{}, mco.RenderRulesOf("4.20"))
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(config)
	if err != nil {
		t.Fatal(err)
	}
	return config.Name, string(data)
}

func newWorld(t *testing.T) *world {
	lost, lostDocument := rendered(t, "/etc/a")
	next, nextDocument := rendered(t, "/etc/b")
	w := &world{clustertest.New(t, nextDocument, clustertest.Pool("worker", lost)), t, lost, next, fakenode.Nodes{}}
	for _, name := range []string{"a", "b"} {
		w.set(name)
		w.disks[name] = fakenode.New().Put(ondisk.CurrentConfigPath, lostDocument)
	}
	return w
}

func (w *world) set(name string, traits ...clustertest.Trait) {
	missing := clustertest.Degraded(`machineconfig.machineconfiguration.openshift.io "` + w.lost + `" not found`)
	w.Put(clustertest.Node(name, "worker", w.lost, append(traits, missing)...))
}

func (w *world) toldToUpdate() clustertest.Trait {
	return clustertest.Annotated(ondisk.DesiredConfigKey, w.next)
}

func layered(n *corev1.Node) {
	n.Annotations[ondisk.CurrentImageKey], n.Annotations[ondisk.DesiredImageKey] = "image", "image"
}

// dryRun gives the plan and the error.
func (w *world) dryRun(names ...string) string {
	var lines []string
	show := func(p ops.Plan) {
		lines = slices.Concat(p.Notes, p.Warnings, p.Steps)
		for _, check := range p.Checks {
			lines = append(lines, fmt.Sprint("check ", check.Name, ": ", check.Status))
		}
		lines = append(lines, fmt.Sprint("effects: ", p.Effects))
	}
	options := Options{Names: names, Nodes: w.disks.Options(), ChangeOptions: ops.ChangeOptions{DryRun: plan.DryRunClient, Show: show}}
	_, err := Run(w.t.Context(), w.Handle, options)
	return strings.NewReplacer(w.lost, "LOST", w.next, "NEXT").Replace(strings.Join(append(lines, fmt.Sprint("error: ", err)), "\n"))
}

func (w *world) says(want string, names ...string) {
	w.t.Helper()
	if got := w.dryRun(names...); !strings.Contains(got, want) {
		w.t.Errorf("%q is not in:\n%s", want, got)
	}
}

func TestPlans(t *testing.T) {
	all := ""
	for _, c := range []struct {
		name   string
		change func(*world)
	}{
		{"no update waits", func(*world) {}},
		{"a stalled update", func(w *world) { w.set("a", w.toldToUpdate()) }},
		{"more stalled updates than the pool allows", func(w *world) { w.set("a", w.toldToUpdate()); w.set("b", w.toldToUpdate()) }},
		{"the pool has a new target", func(w *world) { w.Put(clustertest.Pool("worker", w.next)) }},
		{"layered nodes", func(w *world) { w.set("a", layered); w.set("b", layered) }},
		{"a force file", func(w *world) { w.disks["b"].Put(ondisk.ForceFilePath, "") }},
		{"a NotReady node", func(w *world) { w.set("b", clustertest.NotReady) }},
		{"an edited copy", func(w *world) {
			w.disks["a"].Put(ondisk.CurrentConfigPath, strings.Replace(string(w.disks["a"].Files[ondisk.CurrentConfigPath].Contents), "/etc/a", "/etc/x", 1))
		}},
		{"an interrupted restore", func(w *world) { w.Put(clustertest.Config(w.lost, "")) }},
	} {
		w := newWorld(t)
		c.change(w)
		all += "# " + c.name + "\n" + w.dryRun() + "\n\n"
	}
	golden.Assert(t, "plans", all)
}

func TestARunRemovesForceFilesFirstAndKeepsToItsPlan(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*world)
		want      string
	}{
		"nothing happens":      {func(*world) {}, "<nil>"},
		"a force file appears": {func(w *world) { w.disks["b"].Put(ondisk.ForceFilePath, "") }, "a force file has appeared on b"},
		"an update comes":      {func(w *world) { w.set("b", w.toldToUpdate()) }, "b would now be updated too"},
		"a node goes away":     {func(w *world) { delete(w.disks, "b") }, "not every node could be searched"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			exists := func() bool { return slices.Contains(w.Writes(), "create machineconfigs/"+w.lost) }
			w.disks["a"].Put(ondisk.ForceFilePath, "").OnRequest = func(ondisk.Request) *ondisk.Response {
				if exists() {
					t.Error("the config is back before the force file is gone")
				}
				return nil
			}
			confirm := func(ops.Plan) error { c.meanwhile(w); return nil }
			_, err := Run(t.Context(), w.Handle, Options{NoWait: true, Nodes: w.disks.Options(), ChangeOptions: ops.ChangeOptions{Confirm: confirm}})
			_, forced := w.disks["a"].Files[ondisk.ForceFilePath]
			if !strings.Contains(fmt.Sprint(err), c.want) || exists() != (err == nil) || forced == (err == nil) {
				t.Errorf("%s: got %v, after %v", name, err, w.Writes())
			}
		})
	}
}

func TestWhenANodeHasRecovered(t *testing.T) {
	for reason, want := range map[string]string{
		"Done": "done",
		"":     "waiting",
		`machineconfig.machineconfiguration.openshift.io "rendered-worker-back" not found`:  "waiting",
		`machineconfig.machineconfiguration.openshift.io "rendered-worker-other" not found`: "failed",
		"no space left on device": "failed",
	} {
		n := clustertest.Node("a", "worker", "rendered-worker-back")
		if reason != "Done" {
			clustertest.Degraded(reason)(n)
		}
		got := "done"
		if verdict := judge(mco.Node{Node: n}, []string{"rendered-worker-back"}, advice.Client{}); verdict.Failed != nil {
			got = "failed"
		} else if verdict.Waiting != "" {
			got = "waiting"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", reason, got, want)
		}
	}
}
