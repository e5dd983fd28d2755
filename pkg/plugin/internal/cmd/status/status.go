// Package status is the command oc mco status.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "status [pool/NAME | node/NAME]"
	c.Short = "Show the progress of each pool, and the nodes that block it"
	c.Long = `The nodes are listed worst first, with the phase that each is in, for how long,
and why. In a large cluster, the updated nodes are only counted.`
	c.Example = `
# Show the whole cluster
oc mco status

# Follow an update, even while the API server restarts
oc mco status pool/worker -w

# Show several clusters, worst first
oc mco status --contexts 'prod-*'

# Read a must-gather
oc mco status --offline must-gather.tar.gz`
	var options status.Options
	flags.PoolOrNode(c, &options.Pool, &options.Node)
	c.Flags.StringVarP(&options.Selector, "selector", "l", "", "Show only the nodes that have these labels")
	all := c.Flags.Bool("all", false, "List every node, and every reason in full")
	watch := c.Flags.BoolP("watch", "w", false, "Keep showing changes until interrupted")
	flags.List(c, printer.Name, printer.Prometheus)
	clusters := fleet.Flags(c, "watch")
	c.Read(func() error {
		return flags.Refuse(c, c.Format == printer.Name || c.NoHeaders, "does not go with -o name or --no-headers", "watch")
	})
	c.Run = func() error {
		c.Connection.Usual = []cluster.Kind{cluster.Nodes, cluster.Pools, cluster.OSConfigs, cluster.OSBuilds, cluster.ClusterVersions, cluster.ConfigMaps}
		output := cli.Output[status.Result]{View: view{all: *all || options.Node != "" || c.Wide || c.NoHeaders}.write, Names: names}
		if *watch {
			return cli.Run(c, (&watcher{env: c.Env, output: output}).watch, options, output)
		}
		return fleet.Report[status.Options, status.Result]{Workflow: status.Run, Output: output, Judge: judge, Metrics: metrics}.Run(c, clusters, options)
	}
	takeConfig(c, all)
}

const (
	// In a cluster of up to smallCluster nodes, all are listed.
	smallCluster = 15
	// Of nodes with the same phase and reason, maxAlike are listed, or maxQuiet if they need no attention.
	maxAlike, maxQuiet = 15, 5
)

type view struct{ all bool }

func (v view) write(p *printer.Page, result *status.Result) {
	pools := printer.Table{Header: []string{"POOL", "UPDATED", "PHASE", "CONFIG", "NOTE"}, Styled: 2}
	if p.Wide {
		pools.Header = []string{"POOL", "UPDATED", "PHASE", "CURRENT", "TARGET", "NOTE"}
	}
	for _, pool := range result.Pools {
		cells := []string{pool.Name, bar(pool.Updated, pool.Total), pool.Phase, configs(pool.Current, pool.Target)}
		if p.Whole {
			// Each cell is one word.
			cells[1], cells[3] = fmt.Sprintf("%d/%d", pool.Updated, pool.Total), strings.ReplaceAll(cells[3], " ", "")
		}
		if p.Wide {
			cells = append(cells[:3], pool.Current, pool.Target)
		}
		pools.Add(phaseStyle(pool.Phase), append(cells, poolNote(pool))...)
	}
	p.Table(pools)
	writeUpgrade(p, result)
	for _, pool := range result.Pools {
		if pool.FailedTarget != "" {
			p.Blank()
			p.Paragraph(printer.Red, "", fmt.Sprintf("The target of pool/%s has failed: %s.", pool.Name, pool.FailedTarget))
		}
	}
	for _, job := range result.Jobs {
		p.Blank()
		p.Paragraph(printer.Plain, "", strings.TrimSuffix(job.Summary+". "+job.Detail, ". ")+".")
		if job.Next != "" {
			p.Styledf(printer.Bold, "  %s", job.Next)
		}
	}
	if len(result.Nodes) > 0 {
		p.Blank()
		v.writeNodes(p, result)
	} else if pools.Empty() {
		p.Linef("No pool or node matches.")
	}
	p.Unread(result.Unread)
	if slices.ContainsFunc(result.Pools, func(pool status.Pool) bool { return pool.Reason != "" || pool.Updated < pool.Total }) {
		p.Blank()
		p.Linef("To find out whether anything is stuck, run %s.", p.Advice.MCO("doctor"))
	}
}

func (v view) writeNodes(p *printer.Page, result *status.Result) {
	nodes := printer.Table{Header: []string{"NODE", "POOL", "PHASE", "FOR", "REASON"}, Styled: 2}
	if p.Wide {
		nodes.Header = slices.Insert(nodes.Header, 4, "CURRENT", "DESIRED")
	}
	if !v.all {
		nodes.MaxLines = 3
	}
	listed, hidden := map[string]int{}, map[mco.Phase]int{}
	var above string
	for _, node := range result.Nodes {
		alike := node.Phase + mco.Anonymous(node.Reason, node.Name)
		if listed[alike] >= maxListed(node) && !v.all && len(result.Nodes) > smallCluster {
			hidden[mco.Phase(node.Phase)]++
			continue
		}
		listed[alike]++
		if alike == above && len(node.Reason) > 40 && p.Width > 0 && !v.all {
			node.Reason = "as above"
		}
		above = alike
		cells := []string{node.Name, cmp.Or(node.Pool, "-"), node.Phase, age(node.Since, result.Time)}
		if p.Wide {
			cells = append(cells, node.Current, node.Desired)
		}
		nodes.Add(phaseStyle(node.Phase), append(cells, node.Reason)...)
	}
	p.Table(nodes)
	var counts []string
	for _, phase := range mco.Phases {
		if hidden[phase] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", hidden[phase], phase))
		}
	}
	if nodes.Empty() {
		p.Linef("All %d nodes are updated. Use --all to list them.", len(result.Nodes))
	} else if len(counts) > 0 {
		p.Linef("Not listed: %s. Use --all to list them.", strings.Join(counts, ", "))
	}
}

// names spells a pool as both oc and this plugin take it.
func names(result *status.Result) (names []string) {
	for _, pool := range result.Pools {
		names = append(names, "mcp/"+pool.Name)
	}
	for _, node := range result.Nodes {
		names = append(names, "node/"+node.Name)
	}
	return names
}

func maxListed(node status.Node) int {
	switch phase := mco.Phase(node.Phase); {
	case phase == mco.PhaseUpdated && node.Reason == "":
		return 0
	case phase == mco.PhasePending || phase == mco.PhaseUnmanaged:
		return maxQuiet
	}
	return maxAlike
}

func phaseStyle(phase string) printer.Style {
	switch mco.Phase(phase) {
	case mco.PhaseDegraded, mco.PhaseNotReady:
		return printer.Red
	case mco.PhaseUpdated:
		return printer.Green
	case mco.PhasePending, mco.PhaseUnmanaged:
		return printer.Plain
	}
	return printer.Yellow
}

func bar(done, total int) string {
	const length = 10
	filled := length
	if total > 0 {
		filled = min(max(length*done/total, 0), length)
	}
	return fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat(".", length-filled), done, total)
}

// configs shortens names to the start of their hash, which diff and show accept.
func configs(current, target string) string {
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
	note(pool.Rollout != 0, fmt.Sprintf("in rollout %d", pool.Rollout))
	note(pool.FailedTarget != "", "its target has failed")
	note(pool.Degraded > 0, fmt.Sprintf("%d degraded", pool.Degraded))
	note(pool.Updating > 0, fmt.Sprintf("%d updating", pool.Updating))
	note(pool.Paused && pool.Phase != "paused", "paused")
	note(pool.Layered, strings.TrimSpace("layered image "+mco.ShortImage(pool.Image)))
	note(pool.ImageWait != "" && pool.Reason == "", pool.ImageWait)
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
