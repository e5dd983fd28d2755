package show

import (
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/show"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

var nodesOutput = cli.Output[show.OnDisk]{
	View: viewNodes,
	Failed: func(result *show.OnDisk) error {
		return cli.FailedOn(result.Unread, func(n show.Unread) (string, bool) { return n.Name, true })
	},
}

func viewNodes(p *printer.Page, result *show.OnDisk) {
	if result.Managed {
		p.Linef("%s, compared with %s", result.Path, result.Config)
	} else {
		p.Linef("%s, which %s does not have", result.Path, result.Config)
	}
	for _, group := range result.Groups {
		style, verdict := printer.Bold, ""
		if group.Matches {
			style, verdict = printer.Green, ", as in the config"
		} else if result.Managed {
			style, verdict = printer.Yellow, ", not as in the config"
		}
		p.Blank()
		p.Paragraph(style, mco.Count(len(group.Nodes), "node")+verdict+": ", strings.Join(group.Nodes, ", "))
		p.Linef("  %s", strings.TrimSuffix(strings.Join(group.Details, ", ")+", sha256 "+group.Checksum, ", sha256 "))
		p.Diff(group.Diff)
		for line := range strings.Lines(group.Text) {
			p.Unmasked("  | " + strings.TrimSuffix(line, "\n"))
		}
	}
	var unread mco.Alike
	for _, node := range result.Unread {
		unread.Add(node.Name, node.Error)
	}
	for _, line := range unread.Lines() {
		p.Blank()
		p.Paragraph(printer.Red, "Not read: ", line)
	}
}
