package plugin

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"golang.org/x/sync/errgroup"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
)

// statusWatch redraws a terminal, and elsewhere prints what changed.
type statusWatch struct {
	*app
	view   statusView
	latest *status.Result
	// lost is why latest may be out of date, or nil.
	lost error
	// told is the last line printed of each pool and node.
	told map[string]string
}

func (a *app) watchStatus(ctx context.Context, cluster *ops.Cluster, options status.Options, view statusView) error {
	results, losses := make(chan *status.Result), make(chan error)
	ctx, stop := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error {
		defer stop()
		return status.Watch(ctx, cluster, options, func(result *status.Result) { send(ctx, results, result) }, func(err error) { send(ctx, losses, err) })
	})
	group.Go(func() error {
		defer stop()
		return (&statusWatch{app: a, view: view}).run(ctx, results, losses)
	})
	return group.Wait()
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func (w *statusWatch) run(ctx context.Context, results <-chan *status.Result, losses <-chan error) error {
	show := w.printChanges
	var tick <-chan time.Time
	if w.output == "" && takesEscapes(w.streams.Out) {
		// Ages grow, and the terminal may be resized.
		show, tick = w.redraw, time.Tick(time.Second)
	}
	for {
		wasLost := w.lost != nil
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		case w.lost = <-losses:
		case w.latest = <-results:
			w.lost = nil
		}
		if tick == nil && w.lost != nil {
			w.warn("lost the API server, and waiting for it: " + w.lost.Error())
		} else if tick == nil && wasLost {
			fmt.Fprintln(w.streams.ErrOut, "The API server is back.")
		}
		if w.latest == nil {
			continue
		}
		if err := show(); err != nil {
			return err
		}
	}
}

func (w *statusWatch) redraw() error {
	const home, clearRest, clearBelow, noWrap, wrap = "\x1b[H", "\x1b[K", "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	w.latest.Time = time.Now()
	p := w.view.layOut(w.app, w.latest)
	title := time.Now().Format(time.TimeOnly) + "  Watching; Ctrl-C ends it."
	if w.lost != nil {
		title = p.paint(color.FgRed, "This is out of date: waiting for the API server. "+p.oneLine(w.lost.Error()))
	}
	lines := append([]string{title, ""}, strings.Split(strings.TrimSuffix(p.String(), "\n"), "\n")...)
	if room := p.height - 2; room > 0 && len(lines) > room+1 {
		lines = append(lines[:room], fmt.Sprintf("... and %d more lines", len(lines)-room))
	}
	_, err := io.WriteString(w.streams.Out, home+noWrap+clearRest+strings.Join(lines, "\n"+clearRest)+"\n"+clearBelow+wrap)
	return err
}

func (w *statusWatch) printChanges() error {
	before := w.told
	w.told = map[string]string{}
	for _, pool := range w.latest.Pools {
		w.told["pool/"+pool.Name] = fmt.Sprintf("%s  %d/%d  %s  %s", pool.Phase, pool.Updated, pool.Total, journey(pool.Current, pool.Target), poolNote(pool))
	}
	for _, node := range w.latest.Nodes {
		w.told["node/"+node.Name] = fmt.Sprintf("%s  %s  %s", node.Phase, journey(node.Current, node.Desired), node.Reason)
	}
	switch {
	case before != nil && maps.Equal(before, w.told):
		return nil
	case w.output == "yaml" && before != nil:
		fmt.Fprintln(w.streams.Out, "---")
		fallthrough
	case w.output != "":
		return printReport(w.app, w.latest)
	case before == nil:
		return w.print(w.view.layOut(w.app, w.latest))
	}
	p, lines := w.newPage(), maps.Clone(w.told)
	for name, line := range before {
		if now, found := lines[name]; !found {
			lines[name] = "gone"
		} else if now == line {
			delete(lines, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lines)) {
		p.line(plain, "%s  %s  %s", w.latest.Time.Format(time.RFC3339), name, strings.TrimSpace(lines[name]))
	}
	return w.print(p)
}
