package plugin

import (
	"errors"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [pool/NAME | node/NAME]",
		Short: "Say why a pool is stuck, and what to run next",
		Long: `Say why a pool or node is stuck, and what will break later. Each finding has
its evidence and the commands that mend it, and causes come before their
effects. It changes nothing. It exits with 1 if it finds something, and with 2
if it could not read what it was asked to examine.`,
		Example: a.examples(`
# The whole cluster
oc mco doctor

# Also read the disks of a pool's nodes
oc mco doctor pool/worker --nodes

# From a must-gather
oc mco doctor --offline must-gather.tar.gz`),
	}
	var options doctor.Options
	cmd.Flags().BoolVar(&options.ReadNodes, "nodes", false, "Also read the affected nodes' disks, and look for force files on all")
	cmd.Flags().DurationVar(&options.StuckAfter, "stuck-after", doctor.DefaultStuckAfter, "How long a reboot or a drain may take before it counts as stuck")
	a.addReadFlags(cmd, &options.Nodes)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Pool, options.Node, err = poolOrNode(args); err != nil {
			return misuse(cmd, err)
		} else if options.StuckAfter <= 0 {
			return misuse(cmd, errors.New("--stuck-after must be more than 0"))
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.Progress, options.ShowSecrets = a.progress.line, a.showSecrets
		result, err := doctor.Run(cmd.Context(), cluster, options)
		if result == nil {
			return err
		}
		if a.found = len(result.Findings) > 0; a.output != "" {
			return errors.Join(printReport(a, result), err)
		}
		return errors.Join(a.print(layOutFindings(a.newPage(), result)), err)
	}
	return cmd
}

func layOutFindings(p *page, result *doctor.Result) *page {
	const mostLines = 8
	for _, finding := range result.Findings {
		style := color.FgYellow
		if finding.Severity == doctor.Error {
			style = color.FgRed
		}
		p.blank()
		p.line(style, "%s %s", strings.ToUpper(string(finding.Severity)), finding.ID)
		p.paragraph(plain, "  ", finding.Summary)
		p.paragraph(color.Faint, "  Affects:  ", mco.ListNames(finding.Subjects))
		lead := "  Evidence: "
		for i, evidence := range finding.Evidence {
			if i == mostLines {
				p.line(plain, "%s  and %d more, which -o yaml lists", lead, len(finding.Evidence)-i)
				break
			}
			p.WriteString(p.paint(color.Faint, lead) + "- " + p.excerpt(p.oneLine(evidence), len(lead)+2, mostLines))
			lead = strings.Repeat(" ", len(lead))
		}
		p.paragraph(color.Faint, "  Remedy:   ", finding.Advice)
		for i, command := range finding.Remedy {
			if i == mostLines {
				p.line(plain, "    # and %d more, which -o yaml lists", len(finding.Remedy)-i)
				break
			}
			p.line(color.Bold, "    %s", command)
		}
	}
	if len(result.Findings) == 0 && len(result.Unread) > 0 {
		p.line(color.FgYellow, "No problems found in what could be read.")
	} else if len(result.Findings) == 0 {
		p.line(color.FgGreen, "No problems found.")
	}
	if len(result.Notes) > 0 {
		p.blank()
	}
	for _, note := range result.Notes {
		p.paragraph(color.Faint, "Note: ", note)
	}
	p.unread(result.Unread)
	return p
}
