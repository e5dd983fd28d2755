package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
)

const (
	// smallCluster is the most nodes that are all listed.
	smallCluster = 15
	// Of nodes with the same phase and reason, mostAlike are listed, or mostQuiet if they need no attention.
	mostAlike, mostQuiet = 15, 5
)

type statusView struct{ all bool }

func (v statusView) layOut(a *app, result *status.Result) *page {
	p := a.newPage()
	if len(result.Pools) > 0 {
		pools := table{header: []string{"POOL", "UPDATED", "PHASE", "CONFIG", "NOTE"}, styled: 2}
		for _, pool := range result.Pools {
			pools.add(phaseStyle(pool.Phase), pool.Name, bar(pool.Updated, pool.Total), pool.Phase, journey(pool.Current, pool.Target), poolNote(pool))
		}
		p.table(pools)
	}
	v.listNodes(p, result)
	if len(result.Pools)+len(result.Nodes) == 0 {
		p.line(plain, "No pool or node matches.")
	}
	p.unread(result.Unread)
	if slices.ContainsFunc(result.Pools, func(pool status.Pool) bool { return pool.Reason != "" || pool.Updated < pool.Total }) {
		p.blank()
		p.line(plain, "%s says whether anything is stuck, and what to do.", a.advice().MCO("doctor"))
	}
	return p
}

func (v statusView) listNodes(p *page, result *status.Result) {
	nodes := table{header: []string{"NODE", "POOL", "PHASE", "FOR", "REASON"}, styled: 2}
	if !v.all {
		nodes.mostLines = 3
	}
	listed, hidden := map[string]int{}, map[mco.Phase]int{}
	var above string
	for _, node := range result.Nodes {
		phase := mco.Phase(node.Phase)
		alike := node.Phase + mco.Anonymous(node.Reason, node.Name)
		most := mostAlike
		if phase == mco.PhaseUpdated && node.Reason == "" {
			most = 0
		} else if phase == mco.PhasePending || phase == mco.PhaseUnmanaged {
			most = mostQuiet
		}
		if listed[alike] >= most && !v.all && len(result.Nodes) > smallCluster {
			hidden[phase]++
			continue
		}
		listed[alike]++
		reason := node.Reason
		if alike == above && len(reason) > 40 && p.width > 0 && !v.all {
			reason = "as above"
		}
		above = alike
		nodes.add(phaseStyle(node.Phase), node.Name, cmp.Or(node.Pool, "-"), node.Phase, age(node.Since, result.Time), reason)
	}
	if len(result.Nodes) > 0 {
		p.blank()
	}
	if len(nodes.rows) > 0 {
		p.table(nodes)
	}
	var counts []string
	for _, phase := range mco.Phases {
		if hidden[phase] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", hidden[phase], phase))
		}
	}
	if len(nodes.rows) == 0 && len(counts) > 0 {
		p.line(plain, "All %d nodes are updated; --all lists them.", len(result.Nodes))
	} else if len(counts) > 0 {
		p.line(plain, "Not listed: %s; --all lists them.", strings.Join(counts, ", "))
	}
}

func phaseStyle(phase string) color.Attribute {
	switch mco.Phase(phase) {
	case mco.PhaseDegraded, mco.PhaseNotReady:
		return color.FgRed
	case mco.PhaseUpdated:
		return color.FgGreen
	case mco.PhasePending, mco.PhaseUnmanaged:
		return plain
	}
	return color.FgYellow
}

func bar(done, total int) string {
	const length = 10
	filled := length
	if total > 0 {
		filled = min(max(length*done/total, 0), length)
	}
	return fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat(".", length-filled), done, total)
}

// journey shortens names to the start of their hash, which diff and show accept.
func journey(current, target string) string {
	short := func(name string) string {
		if _, hash, rendered := ondisk.SplitRenderedName(name); rendered {
			return hash[:8]
		}
		return cmp.Or(name, "none")
	}
	if current == target {
		return short(target)
	}
	return short(current) + " -> " + short(target)
}

func poolNote(pool status.Pool) string {
	var notes []string
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(pool.Degraded > 0, fmt.Sprintf("%d degraded", pool.Degraded))
	note(pool.Updating > 0, fmt.Sprintf("%d updating", pool.Updating))
	note(pool.Paused && pool.Phase != "paused", "paused")
	note(pool.Layered, "layered image")
	note(pool.Name == mco.ArbiterPool, "etcd arbiter")
	note(pool.Reason != "", pool.Reason)
	return strings.Join(notes, ", ")
}

func age(since, now time.Time) string {
	if since.IsZero() || now.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}
