// Package doctor is the commands oc mco doctor and oc mco upgrade check.
package doctor

import (
	"cmp"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "doctor [pool/NAME | node/NAME]"
	c.Short = "Find out why a pool is stuck, and what to run next"
	c.Long = `It also finds what will break later. Each finding shows its evidence and the
commands that repair it. Causes come before their effects. Nothing is changed.

It exits with 1 if it finds something, and with 2 if it could not read what you
asked it to examine. With -o prometheus it prints metrics.`
	c.Example = `
# Examine the whole cluster
oc mco doctor

# Also read the disks of a pool's nodes
oc mco doctor pool/worker --nodes

# Examine several clusters, and fail only on errors
oc mco doctor --contexts 'prod-*' --fail-on=error

# Read a must-gather
oc mco doctor --offline must-gather.tar.gz`
	options := doctor.Options{Progress: c.Progress}
	flags.PoolOrNode(c, &options.Pool, &options.Node)
	flags.ReadNodes(c, &options.Nodes)
	flags.ShowSecrets(c, &options.ShowSecrets)
	c.Flags.BoolVar(&options.ReadNodes, "nodes", false, "Also read the disks of the affected nodes, and look for force files on all nodes")
	c.Flags.DurationVar(&options.StuckAfter, "stuck-after", doctor.DefaultStuckAfter, "How long a reboot or a drain may take before it counts as stuck")
	failOn := c.Flags.String("fail-on", string(doctor.Warning), "The least `severity` that gives the exit code 1: warning or error")
	c.Read(func() error {
		return cmp.Or(flags.Refuse(c, options.StuckAfter <= 0, "must be more than 0", "stuck-after"),
			flags.Refuse(c, *failOn != string(doctor.Warning) && *failOn != string(doctor.Error), "takes warning or error", "fail-on"))
	})
	c.Formats = []string{printer.Prometheus}
	clusters := fleet.Flags(c, "nodes")
	c.Run = func() error {
		report := fleet.Report[doctor.Options, doctor.Result]{Workflow: doctor.Run, Output: output, Judge: judge, Metrics: metrics}
		if *failOn == string(doctor.Error) {
			options.WarningsPass = true
			report.Output.Found = func(r *doctor.Result) bool { return count(r.Findings, doctor.Error) > 0 }
		}
		return report.Run(c, clusters, options)
	}
}

var output = cli.Output[doctor.Result]{View: View, Partial: true, Found: func(r *doctor.Result) bool { return len(r.Findings) > 0 }}

// maxLines limits the evidence and the remedy of one finding.
const maxLines = 8

// View is also what a rollout prints about a node that failed.
func View(p *printer.Page, result *doctor.Result) {
	for _, finding := range result.Findings {
		writeFinding(p, finding)
	}
	if len(result.Findings) == 0 && len(result.Unread) > 0 {
		p.Styledf(printer.Yellow, "No problems found in what could be read.")
	} else if len(result.Findings) == 0 {
		p.Styledf(printer.Green, "No problems found.")
	}
	writeNotes(p, "Note: ", result.Notes)
	p.Unread(result.Unread)
}

func writeNotes(p *printer.Page, lead string, notes []string) {
	if len(notes) > 0 {
		p.Blank()
	}
	for _, note := range notes {
		p.Paragraph(printer.Faint, lead, note)
	}
}

func writeFinding(p *printer.Page, finding doctor.Finding) {
	style := printer.Yellow
	if finding.Severity == doctor.Error {
		style = printer.Red
	}
	p.Blank()
	p.Styledf(style, "%s %s", strings.ToUpper(cmp.Or(string(finding.Impact), string(finding.Severity))), finding.ID)
	p.Paragraph(printer.Plain, "  ", finding.Summary)
	p.Paragraph(printer.Faint, "  Affects:  ", mco.ListNames(finding.Subjects))
	lead := "  Evidence: "
	for i, evidence := range finding.Evidence {
		if i == maxLines {
			p.Linef("%s  and %d more; use -o yaml to list them", lead, len(finding.Evidence)-i)
			break
		}
		p.Excerpt(printer.Faint, lead+"- ", evidence, maxLines)
		lead = strings.Repeat(" ", len(lead))
	}
	p.Paragraph(printer.Faint, "  Remedy:   ", finding.Advice)
	for i, command := range finding.Remedy {
		if i == maxLines {
			p.Linef("    # and %d more; use -o yaml to list them", len(finding.Remedy)-i)
			break
		}
		p.Styledf(printer.Bold, "    %s", command)
	}
}
