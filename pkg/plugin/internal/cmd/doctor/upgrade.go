package doctor

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// DefineUpgrade describes the command.
func DefineUpgrade(c *cli.Command) {
	c.Use = "upgrade"
	c.Short = "Find what would block or stall a cluster upgrade"
	c.Add("", check)
}

func check(c *cli.Command) {
	c.Use = "check"
	c.Short = "Find what would block or stall an upgrade, and estimate its reboots"
	c.Long = `It looks at the pools, simulates the drain of every node, and checks each hop to
the target. For an EUS release it also prints the commands of a control-plane-only
upgrade. Nothing is changed.

It exits with 1 if something would block or stall the upgrade, and with 2 if it
could not read enough to say that nothing would. Warnings alone exit with 0.`
	c.Example = `
# Check the upgrade to the next minor release
oc mco upgrade check

# Check each hop to an EUS release, and read the nodes' disks too
oc mco upgrade check --to 4.22 --nodes`
	options := doctor.UpgradeOptions{Progress: c.Progress}
	flags.ReadNodes(c, &options.Nodes)
	flags.ShowSecrets(c, &options.ShowSecrets)
	c.Flags.StringVar(&options.To, "to", "", "The target, such as 4.20 or 4.20.3; the next minor release if not given")
	c.Flags.BoolVar(&options.ReadNodes, "nodes", false, "Also look for drift and a full /boot on every node")
	clusters := fleet.Flags(c, "nodes")
	report := fleet.Report[doctor.UpgradeOptions, doctor.Readiness]{Workflow: doctor.CheckUpgrade, Output: upgradeOutput, Judge: judgeUpgrade}
	c.Run = func() error { return report.Run(c, clusters, options) }
}

var upgradeOutput = cli.Output[doctor.Readiness]{View: viewReadiness, Partial: true, Found: func(r *doctor.Readiness) bool { return r.Verdict != doctor.Ready }}

func viewReadiness(p *printer.Page, result *doctor.Readiness) {
	for _, finding := range result.Findings {
		writeFinding(p, finding)
	}
	writeEstimates(p, result.Estimates)
	if len(result.Sequence) > 0 {
		p.Blank()
		p.Linef("To reboot the other pools less often than the control plane, run these one at a time:")
	}
	for _, step := range result.Sequence {
		p.Styledf(printer.Faint, "  # %s", step.Description)
		p.Styledf(printer.Bold, "  %s", step.Command)
	}
	writeNotes(p, "Note: ", result.Notes)
	writeNotes(p, "Not checked: ", result.Unchecked)
	p.Unread(result.Unread)
	p.Blank()
	upgrade := fmt.Sprintf("upgrade from %s to %s", cmp.Or(result.From, "an unknown release"), cmp.Or(result.To, "the next"))
	switch result.Verdict {
	case doctor.Blocked:
		p.Styledf(printer.Red, "The %s is blocked: the cluster would refuse it.", upgrade)
	case doctor.WouldStall:
		p.Styledf(printer.Red, "The %s would start, but as things stand it would stall.", upgrade)
	case doctor.Incomplete:
		p.Styledf(printer.Yellow, "It is not known whether the %s would finish.", upgrade)
	default:
		p.Styledf(printer.Green, "Nothing that was checked stands in the way of the %s.", upgrade)
	}
}

func writeEstimates(p *printer.Page, estimates []doctor.Estimate) {
	if len(estimates) == 0 {
		return
	}
	table := printer.Table{Header: []string{"POOL", "NODES", "AT ONCE", "REBOOTS", "TIME", "EACH NODE"}}
	spell := func(minutes int) string { return duration.HumanDuration(time.Duration(minutes) * time.Minute) }
	for _, e := range estimates {
		basis := "assumed"
		if e.Measured {
			basis = "as in its last update"
		}
		table.Add(printer.Plain, e.Pool, strconv.Itoa(e.Nodes), strconv.Itoa(e.AtOnce), strconv.Itoa(e.Reboots), spell(e.Minutes),
			spell(e.MinutesEach)+", "+basis)
	}
	p.Blank()
	p.Linef("An estimate, without the hour or so that the other operators take in each hop:")
	p.Table(table)
}
