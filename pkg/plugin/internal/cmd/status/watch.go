package status

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// watcher redraws a terminal, and elsewhere prints what changed.
type watcher struct {
	env    *cli.Env
	output cli.Output[status.Result]
	// stop ends the watch, and failed is why it could not print.
	stop   func()
	failed error

	mutex  sync.Mutex
	latest *status.Result
	// lost is why latest may be out of date, or nil.
	lost error
	// printed is the last line printed of each pool, node and job.
	printed map[string]string
}

// watch has printed every result by the time that it ends, so it returns none.
func (w *watcher) watch(ctx context.Context, cluster *ops.Cluster, options status.Options) (*status.Result, error) {
	ctx, w.stop = context.WithCancel(ctx)
	var ticker sync.WaitGroup
	if w.live() {
		// Ages grow, and the terminal may be resized.
		ticker.Go(func() { wait.Until(func() { w.show(nil, nil) }, time.Second, ctx.Done()) })
	}
	err := status.Watch(ctx, cluster, options, func(result *status.Result) { w.show(result, nil) }, func(lost error) { w.show(nil, lost) })
	w.stop()
	ticker.Wait()
	return nil, cmp.Or(w.failed, err)
}

func (w *watcher) live() bool { return w.env.Format == "" && printer.TakesEscapes(w.env.Out) }

// show takes a new result, the loss of the API server, or neither.
func (w *watcher) show(result *status.Result, lost error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	show := w.printChanges
	if w.live() {
		show = w.redraw
	} else if lost != nil {
		w.env.Tell("warning: the watch has lost the API server, and waits for it: " + lost.Error())
	} else if w.lost != nil {
		w.env.Tell("The API server is back.")
	}
	if result != nil || lost != nil {
		w.latest = cmp.Or(result, w.latest)
		w.lost = lost
	}
	if w.latest != nil && w.failed == nil {
		w.failed = show()
	}
	if w.failed != nil {
		w.stop()
	}
}

func (w *watcher) redraw() error {
	const home, clearRest, clearBelow, noWrap, wrap = "\x1b[H", "\x1b[K", "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	w.latest.Time = time.Now()
	title, p := w.env.NewPage(w.env.Out), w.env.NewPage(w.env.Out)
	if w.lost == nil {
		title.Linef("%s  Watching. Press Ctrl-C to stop.", w.latest.Time.Format(time.TimeOnly))
	} else {
		title.Styledf(printer.Red, "This is out of date: waiting for the API server. %s", w.lost)
	}
	w.output.View(p, w.latest)
	lines := strings.Split(title.String()+"\n"+strings.TrimSuffix(p.String(), "\n"), "\n")
	if room := p.Height - 2; room > 0 && len(lines) > room+1 {
		lines = append(lines[:room], fmt.Sprintf("... and %d more lines", len(lines)-room))
	}
	_, err := io.WriteString(w.env.Out, home+noWrap+clearRest+strings.Join(lines, "\n"+clearRest)+"\n"+clearBelow+wrap)
	return err
}

func (w *watcher) printChanges() error {
	before := w.printed
	w.printed = map[string]string{}
	for _, pool := range w.latest.Pools {
		w.printed["pool/"+pool.Name] = fmt.Sprintf("%s  %d/%d  %s  %s",
			pool.Phase, pool.Updated, pool.Total, configs(pool.Current, pool.Target), poolNote(pool))
	}
	for _, node := range w.latest.Nodes {
		w.printed["node/"+node.Name] = fmt.Sprintf("%s  %s  %s", node.Phase, configs(node.Current, node.Desired), node.Reason)
	}
	for _, job := range w.latest.Jobs {
		w.printed[job.Kind+"/"+job.Name] = job.State + "  " + job.Summary
	}
	if before != nil && maps.Equal(before, w.printed) {
		return nil
	}
	if before != nil && w.env.Format == "yaml" {
		fmt.Fprintln(w.env.Out, "---")
	}
	if before == nil || w.env.Format != "" {
		return w.output.Print(w.env, w.latest, nil)
	}
	changed := maps.Clone(w.printed)
	for name, line := range before {
		if now, found := changed[name]; !found {
			changed[name] = "gone"
		} else if now == line {
			delete(changed, name)
		}
	}
	p := w.env.NewPage(w.env.Out)
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		p.Linef("%s  %s  %s", w.latest.Time.Format(time.RFC3339), name, strings.TrimSpace(changed[name]))
	}
	return w.env.Print(p)
}
