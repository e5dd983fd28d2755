package drift

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/fakenode"
)

const (
	file     = "/etc/a.conf"
	mismatch = `unexpected on-disk state validating against rendered-worker: content mismatch for file "/etc/a.conf"`
)

// world has the workers a and b on the config old. The config next has one more file.
type world struct {
	*clustertest.Server
	t         *testing.T
	source    *mco.Config
	old, next *mco.Config
	disks     fakenode.Nodes
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sourceWith(name, path string) *mco.Config {
	config := &mco.Config{}
	text := fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%q:"worker"}},"spec":{"config":{"ignition":{"version":"3.2.0"},
		"storage":{"files":[{"path":%q,"mode":420,"overwrite":true,"contents":{"source":"data:,config%%0A"}}]}}}}`, name, ondisk.RoleKey, path)
	return must(config, json.Unmarshal([]byte(text), config))
}

func render(sources ...*mco.Config) *mco.Config {
	return must(mco.Render("worker", sources, mco.RenderDefaults{}, mco.RenderRulesOf("4.20")))
}

func document(config *mco.Config) string { return string(must(json.Marshal(config))) }

func newWorld(t *testing.T) *world {
	w := &world{t: t, source: sourceWith("50-a", file), disks: fakenode.Nodes{}}
	w.old, w.next = render(w.source), render(w.source, sourceWith("60-b", "/etc/b.conf"))
	w.Server = clustertest.New(t, document(w.source), document(w.old), document(w.next), clustertest.Pool("worker", w.old.Name), clustertest.Version(false))
	for _, name := range []string{"a", "b"} {
		w.set(name)
		w.disks[name] = fakenode.New(must(w.old.Entries())...).Put(ondisk.CurrentConfigPath, document(w.old))
	}
	return w
}

func (w *world) set(name string, traits ...clustertest.Trait) {
	w.Put(clustertest.Node(name, "worker", w.old.Name, traits...))
}

// edit changes the file on a node, whose daemon notices.
func (w *world) edit(name, contents string, traits ...clustertest.Trait) {
	w.disks[name].Put(file, contents)
	w.set(name, append(traits, clustertest.Degraded(mismatch))...)
}

func (w *world) toldToUpdate() clustertest.Trait {
	return clustertest.Annotated(ondisk.DesiredConfigKey, w.next.Name)
}

// setPool gives pool/worker a target.
func (w *world) setPool(target string, paused bool, annotations map[string]string) {
	pool := clustertest.Pool("worker", w.old.Name)
	pool.Annotations = annotations
	pool.Spec.Paused = paused
	pool.Spec.Configuration.Name = target
	w.Put(pool)
}

func (w *world) node() *corev1.Node {
	return clustertest.Get[corev1.Node](w.Server, cluster.Nodes, "", "a")
}

func (w *world) options(names ...string) Options {
	return Options{Target: ops.Target{Nodes: names}, Nodes: w.disks.Options()}
}

var savedID = regexp.MustCompile(`saved/[^\s,]+`)

// text is a plan or an error, without the names that vary.
func (w *world) text(p ops.Plan, err error) string {
	var lines []string
	for _, check := range p.Checks {
		lines = append(lines, fmt.Sprint("check: ", check.Name, " ", check.Status))
	}
	for _, part := range []struct {
		name  string
		lines []string
	}{{"note", p.Notes}, {"step", p.Steps}, {"warning", p.Warnings}} {
		for _, line := range part.lines {
			lines = append(lines, part.name+": "+line)
		}
	}
	for _, name := range p.Disrupts {
		lines = append(lines, fmt.Sprint("disrupts: ", name, " ", p.Effects[name]))
	}
	if err != nil {
		lines = append(lines, "error: "+err.Error())
	}
	text := strings.NewReplacer(w.old.Name, "OLD", w.next.Name, "NEXT").Replace(strings.Join(lines, "\n"))
	return savedID.ReplaceAllString(text, "saved/ID") + "\n"
}
