package drift

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

var reportOutput = cli.Output[drift.Result]{
	View:   viewReport,
	Found:  func(result *drift.Result) bool { return len(namesIn(result, drift.Drifted)) > 0 },
	Failed: notCompared,
}

func namesIn(result *drift.Result, state drift.State) (names []string) {
	for _, node := range result.Nodes {
		if node.State == state {
			names = append(names, node.Name)
		}
	}
	return names
}

// notCompared keeps a node that was not compared from passing for a clean one.
func notCompared(result *drift.Result) error {
	err := cli.FailedOn(result.Nodes, func(n drift.Node) (string, bool) { return n.Name, n.Error != "" })
	if working := namesIn(result, drift.Working); len(working) > 0 {
		return errors.Join(err, fmt.Errorf("the daemon is updating %s; run this again when it has finished", mco.ListNames(working)))
	}
	return err
}

func viewReport(p *printer.Page, result *drift.Result) {
	for _, group := range groupAlike(result.Nodes, func(n drift.Node) []drift.Difference { return n.Differences }) {
		p.Blank()
		p.Paragraph(printer.Bold, "Drifted: ", strings.Join(group.nodes, ", ")+" (from "+strings.Join(group.configs, ", ")+")")
		writeDifferences(p, group.differences)
		for _, difference := range group.differences {
			if difference.Diff != "" {
				p.Blank()
				p.Diff(difference.Diff)
			}
		}
	}
	// These differ on most nodes of a healthy cluster, so their diffs are left to -o.
	for _, group := range groupAlike(result.Nodes, func(n drift.Node) []drift.Difference { return n.Skipped }) {
		p.Blank()
		p.Paragraph(printer.Faint, "Skipped by the daemon, and never repaired: ", mco.ListNames(group.nodes))
		writeDifferences(p, group.differences)
	}
	writeUnmanaged(p, result.Nodes)
	p.Unread(result.Unread)
	p.Blank()
	writeEvidence(p, result)
	writeSummary(p, result)
	writeNextSteps(p, result.Nodes)
}

func writeSummary(p *printer.Page, result *drift.Result) {
	var errs, notes mco.Alike
	for _, node := range result.Nodes {
		if node.Error != "" {
			errs.Add(node.Name, node.Error)
		}
		for _, note := range node.Notes {
			notes.Add(node.Name, note)
		}
	}
	for _, line := range errs.Lines() {
		p.Paragraph(printer.Red, "Not read: ", line)
	}
	for _, line := range notes.Lines() {
		p.Paragraph(printer.Yellow, "Note: ", line)
	}
	if working := namesIn(result, drift.Working); len(working) > 0 {
		p.Paragraph(printer.Yellow, "Not compared, because the daemon is Working: ", mco.ListNames(working))
	}
	words := map[drift.State]string{drift.Failed: "not read"}
	var counts []string
	for _, state := range []drift.State{drift.Clean, drift.Drifted, drift.Working, drift.Failed} {
		if count := len(namesIn(result, state)); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, cmp.Or(words[state], string(state))))
		}
	}
	p.Linef("%s: %s", mco.Count(len(result.Nodes), "node"), strings.Join(counts, ", "))
}

func writeNextSteps(p *printer.Page, nodes []drift.Node) {
	var files bool
	var needsReset string
	for _, node := range nodes {
		for _, difference := range node.Differences {
			switch difference.Kind {
			case drift.Image, drift.KernelArguments:
				needsReset = cmp.Or(needsReset, node.Name)
			case drift.Password:
			default:
				files = true
			}
		}
	}
	if files {
		p.Paragraph(printer.Plain, "", "To restore the files of the config, add --repair. To keep an edit, add --adopt PATH.")
	}
	if needsReset != "" {
		p.Linef("The image and kernel arguments can only be restored with a reboot; see %s.", p.Advice.MCO("reset node/{name} --dry-run", needsReset))
	}
}

func writeDifferences(p *printer.Page, differences []drift.Difference) {
	list := printer.Table{Header: []string{"KIND", "DEGRADES", "PATH", "DETAIL"}, Styled: 1}
	for _, difference := range differences {
		if difference.Degrades {
			list.Add(printer.Red, string(difference.Kind), "yes", difference.Path, difference.Detail)
		} else {
			list.Add(printer.Plain, string(difference.Kind), "no", difference.Path, difference.Detail)
		}
	}
	p.Table(list)
}

// group is the nodes that differ in the same way.
type group struct {
	nodes, configs []string
	differences    []drift.Difference
}

func groupAlike(nodes []drift.Node, of func(drift.Node) []drift.Difference) (groups []group) {
	for _, node := range nodes {
		if i := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.differences, of(node)) }); i >= 0 {
			groups[i].nodes = append(groups[i].nodes, node.Name)
			if !slices.Contains(groups[i].configs, node.Config) {
				groups[i].configs = append(groups[i].configs, node.Config)
			}
		} else if len(of(node)) > 0 {
			groups = append(groups, group{[]string{node.Name}, []string{node.Config}, of(node)})
		}
	}
	return groups
}
