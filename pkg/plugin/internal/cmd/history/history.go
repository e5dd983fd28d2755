// Package history is the command oc mco history.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/history"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "history (node/NAME | pool/NAME)"
	c.Short = "Show why nodes rebooted, and who changed what"
	c.Long = `One timeline has the boots, updates, drains and upgrades, and the resets, repairs
and rollouts of this plugin. Each boot has a cause, which is "unknown" where the
evidence does not show it. Times are in UTC.

It reads the API and the daemons' logs and, if you may, each node's journal
through its daemon's pod. It starts no pod unless you pass --nodes.`
	c.Example = `
# Find out why a node rebooted last night
oc mco history node/worker-1 --since 12h

# Read a must-gather
oc mco history pool/worker --offline must-gather.tar.gz`
	options := history.Options{Progress: c.Progress}
	flags.PoolOrNode(c, &options.Pool, &options.Node)
	flags.ReadNodes(c, &options.Nodes)
	c.Flags.BoolVar(&options.ReadNodes, "nodes", false, "Use a debug pod or SSH for a journal that the daemon's pod cannot give. --via and --image imply it")
	c.Flags.BoolVar(&options.APIOnly, "api-only", false, "Run nothing on the nodes, and so read no journal")
	since := c.Flags.String("since", "", "List nothing before this `time`, such as 90m, 7d, 2025-03-01 or 2025-03-01T03:00:00Z")
	c.Read(func() (err error) {
		options.ReadNodes = options.ReadNodes || c.Flags.Changed("via") || c.Flags.Changed("image")
		if options.Pool == "" && options.Node == "" {
			return errors.New("name a node/NAME or a pool/NAME")
		} else if c.Flags.Changed("since") {
			options.Since, options.SinceTime, err = parseSince(*since)
		}
		return cmp.Or(err, flags.Refuse(c, options.ReadNodes, "reaches no node, so it does not go with --nodes, --via or --image", "api-only"))
	})
	flags.List(c)
	c.Run = func() error {
		return cli.Run(c, history.Run, options, cli.Output[history.Result]{View: view, Partial: true})
	}
}

var causeStyles = map[string]printer.Style{history.CauseUnclean: printer.Red, history.CauseUnknown: printer.Yellow}

func view(p *printer.Page, result *history.Result) {
	table := printer.Table{Header: []string{"TIME (UTC)", "NODE", "KIND", "WHAT"}, Styled: 2}
	for _, e := range result.Events {
		what, style := e.Summary, printer.Plain
		if e.Kind == history.KindBoot {
			what, style = e.Cause+": "+what, cmp.Or(causeStyles[e.Cause], printer.Bold)
		}
		if e.Approximate {
			what += "; the boot may have begun earlier"
		}
		table.Add(style, clock(e.Time), cmp.Or(e.Node, "-"), e.Kind, what)
	}
	p.Table(table)
	if table.Empty() && result.Since.IsZero() {
		p.Linef("Nothing is on record in what was read.")
	} else if table.Empty() {
		p.Linef("Nothing since %s UTC is on record in what was read.", clock(result.Since))
	}
	if !p.Whole || p.Wide {
		writeEvidence(p, result.Evidence)
	}
	p.Unread(result.Unread)
	for _, note := range result.Notes {
		p.Paragraph(printer.Faint, "Note: ", note)
	}
}

func writeEvidence(p *printer.Page, all []history.Evidence) {
	if len(all) == 0 {
		return
	}
	p.Blank()
	p.Linef("The evidence goes back to:")
	table := printer.Table{Header: []string{"NODE", "LIST OF BOOTS", "JOURNAL", "DAEMON'S LOG", "EVENTS"}}
	var undated []string
	for _, e := range all {
		table.Add(printer.Plain, e.Node, clock(e.Boots), clock(e.Journal), clock(e.DaemonLog), clock(e.Events))
		if e.UndatedBoot != "" {
			undated = append(undated, e.Node)
		}
	}
	p.Table(table)
	if len(undated) > 0 {
		p.Blank()
		p.Paragraph(printer.Yellow, "Missing: ", "the present boot of "+mco.ListNames(undated)+", since nothing that was read says when it began")
	}
}

func clock(when time.Time) string {
	if when.IsZero() {
		return "-"
	}
	return when.UTC().Format(time.DateTime)
}

// parseSince takes a time without a zone as UTC, so that one can be copied from the timeline.
func parseSince(text string) (time.Duration, time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04"} {
		if when, err := time.Parse(layout, text); err == nil {
			return 0, when, nil
		}
	}
	length, err := time.ParseDuration(text)
	// Go has no unit for days.
	if days, inDays := strings.CutSuffix(text, "d"); inDays && strings.Trim(days, "0123456789.") == "" {
		length, err = time.ParseDuration(days + "h")
		length = 24 * min(length, 100_000*time.Hour)
	}
	if err != nil || length <= 0 {
		return 0, time.Time{}, fmt.Errorf("--since is %q; give a duration of more than 0, such as 90m or 7d, or a time, such as 2025-03-01T03:00:00Z", text)
	}
	return length, time.Time{}, nil
}
