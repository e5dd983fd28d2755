package status

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestALargeClusterListsOnlySomeNodesOfEachKind(t *testing.T) {
	var nodes string
	for phase, count := range map[string]int{"degraded": maxAlike + 1, "pending": maxQuiet + 2, "updated": 3} {
		for i := range count {
			nodes += fmt.Sprintf("- {name: %s-%02d, pool: worker, phase: %s}\n", phase, i, phase)
		}
	}
	sorted := strings.Join(slices.Sorted(strings.Lines(nodes)), "")
	golden.Assert(t, "large", clitest.Print(t, cli.Output[status.Result]{View: view{}.write}, "large", "nodes:\n"+sorted))
}

func TestJobs(t *testing.T) {
	golden.Assert(t, "jobs", clitest.Print(t, cli.Output[status.Result]{View: view{}.write}, "jobs", `
pools: [{name: worker, phase: updated, total: 1, updated: 1}]
nodes: [{name: a, pool: worker, phase: updated}]
jobs: [{summary: The reset of node/a was interrupted, next: oc mco reset node/a}, {summary: An adoption is running}]`))
}

func TestAWatchPrintsWhatChanged(t *testing.T) {
	result := func(nodes ...status.Node) *status.Result {
		return &status.Result{Time: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), Nodes: nodes}
	}
	a := status.Node{Name: "a", Phase: "pending", Current: "one", Desired: "one"}
	b := status.Node{Name: "b", Phase: "updating", Current: "one", Desired: "two"}
	for _, format := range []string{"", "yaml"} {
		var out bytes.Buffer
		w := watcher{env: cli.NewEnv(t.Context(), "oc-mco", genericiooptions.IOStreams{Out: &out, ErrOut: &out})}
		w.env.Format = format
		w.output.View = view{}.write
		w.show(result(a), nil)
		w.show(result(a), nil)
		w.show(nil, errors.New("connection refused"))
		w.show(result(b), nil)
		busy := result(b)
		busy.Jobs = []status.Job{{Kind: "reset", Name: "b", State: "running", Summary: "The reset of node/b is running"}}
		w.show(busy, nil)
		golden.Assert(t, "watch-"+cmp.Or(format, "text"), out.String())
	}
}

func TestAWatchEndsWhenItCannotPrint(t *testing.T) {
	reader, closed := io.Pipe()
	reader.CloseWithError(io.ErrClosedPipe)
	stopped := false
	w := watcher{env: cli.NewEnv(t.Context(), "oc-mco", genericiooptions.IOStreams{Out: closed}), stop: func() { stopped = true }}
	w.output.View = view{}.write
	w.show(&status.Result{}, nil)
	if !stopped || !errors.Is(w.failed, io.ErrClosedPipe) {
		t.Errorf("stopped is %t, and failed is %v", stopped, w.failed)
	}
}

func TestARedrawSaysWhenItIsOutOfDate(t *testing.T) {
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	w := watcher{env: cli.NewEnv(t.Context(), "oc-mco", streams), lost: errors.New("refused")}
	w.latest = &status.Result{Nodes: []status.Node{{Name: "a", Phase: "pending"}}}
	w.output.View = view{}.write
	if err := w.redraw(); err != nil {
		t.Fatal(err)
	}
	golden.Assert(t, "redraw", strings.ReplaceAll(out.String(), "\x1b", "^")+"\n")
}
