package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

var styles = map[State]printer.Style{Error: printer.Red, Unknown: printer.Red, Warning: printer.Yellow, OK: printer.Green}

func view(p *printer.Page, result *Result) {
	table := printer.Table{Header: []string{"CLUSTER", "STATE", "SUMMARY"}, Styled: 1, MaxLines: 3}
	for _, cluster := range result.Clusters {
		table.Add(styles[cluster.State], cluster.Name, string(cluster.State), cluster.Summary)
	}
	p.Table(table)
	for _, shared := range result.Findings {
		p.Blank()
		label := strings.ToUpper(cmp.Or(string(shared.Impact), string(shared.Severity)))
		p.Styledf(styles[State(shared.Severity)], "%s %s, on %s", label, shared.ID, mco.Count(len(shared.Clusters), "cluster"))
		writeInstances(p, result, shared)
	}
}

// writeInstances gives each summary and each advice once. The remedies differ, since each names its cluster.
func writeInstances(p *printer.Page, result *Result, shared Shared) {
	var summaries, advices []string
	clusters, remedies := map[string][]string{}, map[string][]remedy{}
	for _, cluster := range result.Clusters {
		for _, finding := range mco.Filter(cluster.findings, shared.covers) {
			if clusters[finding.Summary] == nil {
				summaries = append(summaries, finding.Summary)
			}
			if remedies[finding.Advice] == nil {
				advices = append(advices, finding.Advice)
			}
			clusters[finding.Summary] = slices.Compact(append(clusters[finding.Summary], cluster.Name))
			remedies[finding.Advice] = append(remedies[finding.Advice], remedy{cluster.Name, finding})
		}
	}
	for _, summary := range summaries {
		p.Paragraph(printer.Plain, "  ", strings.Join(clusters[summary], ", ")+": "+summary)
	}
	for _, advice := range advices {
		p.Paragraph(printer.Faint, "  Remedy: ", advice)
		for _, r := range remedies[advice] {
			// The commands of a capture cannot name their cluster.
			if len(r.Remedy) > 0 && !strings.Contains(r.Remedy[0], "--context=") {
				p.Styledf(printer.Faint, "    # on %s", r.cluster)
			}
			for _, command := range r.Remedy {
				p.Styledf(printer.Bold, "    %s", command)
			}
		}
	}
}

type remedy struct {
	cluster string
	doctor.Finding
}
