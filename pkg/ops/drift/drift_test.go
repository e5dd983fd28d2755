package drift

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestReport(t *testing.T) {
	const current = ondisk.CurrentConfigPath
	// A ! follows what degrades.
	for name, c := range map[string]struct {
		change func(*world)
		paths  []string
		want   string
	}{
		"clean":                {func(*world) {}, nil, "clean"},
		"edited":               {func(w *world) { w.edit("a", "mine\n") }, nil, "drifted content!"},
		"another path":         {func(w *world) { w.edit("a", "mine\n") }, []string{current}, "clean"},
		"a misspelt path":      {func(*world) {}, []string{"/etc/a.cnf"}, "is no file or unit of"},
		"removed":              {func(w *world) { delete(w.disks["a"].Files, file) }, nil, "drifted missing!"},
		"a force file":         {func(w *world) { w.disks["a"].Put(ondisk.ForceFilePath, "") }, nil, "drifted force-file"},
		"an interrupted write": {func(w *world) { w.disks["a"].Put(ondisk.JournalPath, "{}") }, nil, "drifted unfinished-write"},
		"no currentconfig":     {func(w *world) { delete(w.disks["a"].Files, current) }, nil, "drifted currentconfig"},
		"a damaged one":        {func(w *world) { w.disks["a"].Put(current, "{") }, nil, "drifted currentconfig!"},
		"an edited one": {func(w *world) {
			w.disks["a"].Put(current, strings.Replace(document(w.old), "data:,config", "data:,other", 1))
		}, nil, "drifted currentconfig!"},
		"one of another config": {func(w *world) { w.disks["a"].Put(current, document(w.next)) }, nil, "drifted currentconfig missing!"},
		"updating":              {func(w *world) { w.set("a", clustertest.UpdatingTo(w.next.Name)) }, nil, "working"},
		"unreachable":           {func(w *world) { w.disks["a"].Err = errors.New("no route") }, nil, "error"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.change(w)
			options := w.options("a")
			options.Paths = c.paths
			result, err := Run(t.Context(), w.Handle, options)
			if err != nil {
				if !strings.Contains(err.Error(), c.want) {
					t.Error(err)
				}
				return
			}
			got := string(result.Nodes[0].State)
			for _, d := range result.Nodes[0].Differences {
				got += fmt.Sprint(" ", d.Kind)
				if d.Degrades {
					got += "!"
				}
			}
			if got != c.want || len(w.Writes())+len(w.disks["a"].Requests) > 0 {
				t.Errorf("got %q, want %q and no write: %+v", got, c.want, result.Nodes[0])
			}
		})
	}
}
