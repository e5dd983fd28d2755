package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
)

func (a *app) printDrift(result *drift.Result) error {
	byState := map[drift.State][]string{}
	var errs, notes plan.Alike
	for _, node := range result.Nodes {
		if byState[node.State] = append(byState[node.State], node.Name); node.Error != "" {
			errs.Add(node.Name, node.Error)
		}
		for _, note := range node.Notes {
			notes.Add(node.Name, note)
		}
	}
	a.found = len(byState[drift.Drifted]) > 0
	if a.output != "" {
		return cmp.Or(printReport(a, result), notCompared(result.Nodes))
	}
	p := a.newPage()
	for _, group := range groupAlike(result.Nodes, func(n drift.Node) []drift.Difference { return n.Differences }) {
		p.blank()
		p.paragraph(color.Bold, "Drifted: ", strings.Join(group.nodes, ", ")+" (from "+strings.Join(group.configs, ", ")+")")
		p.differences(group.differences)
		for _, difference := range group.differences {
			if difference.Diff != "" {
				p.blank()
				p.diff(difference.Diff)
			}
		}
	}
	// These differ on most nodes of a sound cluster, so their diffs are left to -o.
	for _, group := range groupAlike(result.Nodes, func(n drift.Node) []drift.Difference { return n.Skipped }) {
		p.blank()
		p.paragraph(color.Faint, "Skipped by the daemon, and never repaired: ", mco.ListNames(group.nodes))
		p.differences(group.differences)
	}
	p.blank()
	for _, line := range errs.Lines() {
		p.paragraph(color.FgRed, "Not read: ", line)
	}
	for _, line := range notes.Lines() {
		p.paragraph(color.FgYellow, "Note: ", line)
	}
	if working := byState[drift.Working]; len(working) > 0 {
		p.paragraph(color.FgYellow, "Working, so not compared: ", mco.ListNames(working))
	}
	var counts []string
	for _, state := range []drift.State{drift.Clean, drift.Drifted, drift.Working, drift.Failed} {
		if count := len(byState[state]); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, cmp.Or(map[drift.State]string{drift.Failed: "not read"}[state], string(state))))
		}
	}
	p.line(plain, "%s: %s", mco.Count(len(result.Nodes), "node"), strings.Join(counts, ", "))
	p.driftAdvice(result.Nodes, a.advice())
	return cmp.Or(a.print(p), notCompared(result.Nodes))
}

// notCompared keeps a node that was not looked at from passing for a clean one.
func notCompared(nodes []drift.Node) error {
	var failed, working []string
	for _, node := range nodes {
		if node.Error != "" {
			failed = append(failed, node.Name)
		} else if node.State == drift.Working {
			working = append(working, node.Name)
		}
	}
	if len(working) == 0 {
		return nodeErrors(failed)
	}
	return errors.Join(nodeErrors(failed), fmt.Errorf("the daemon is updating %s; run this again once that has ended", mco.ListNames(working)))
}

func (p *page) driftAdvice(nodes []drift.Node, client advice.Client) {
	var files bool
	var system string
	for _, node := range nodes {
		for _, difference := range node.Differences {
			switch difference.Kind {
			case drift.Image, drift.KernelArguments:
				system = cmp.Or(system, node.Name)
			case drift.Password:
			default:
				files = true
			}
		}
	}
	if files {
		p.paragraph(plain, "", "--repair puts the config's files back, and --adopt PATH keeps an edit.")
	}
	if system != "" {
		p.line(plain, "The image and kernel arguments take a reboot; see %s.", client.MCO("reset node/{name} --dry-run", system))
	}
}

func (p *page) differences(differences []drift.Difference) {
	list := table{header: []string{"KIND", "DEGRADES", "PATH", "DETAIL"}, styled: 1}
	for _, difference := range differences {
		if difference.Degrades {
			list.add(color.FgRed, string(difference.Kind), "yes", difference.Path, difference.Detail)
		} else {
			list.add(plain, string(difference.Kind), "no", difference.Path, difference.Detail)
		}
	}
	p.table(list)
}

// driftGroup is nodes that differ alike.
type driftGroup struct {
	nodes, configs []string
	differences    []drift.Difference
}

func groupAlike(nodes []drift.Node, of func(drift.Node) []drift.Difference) (groups []*driftGroup) {
	for _, node := range nodes {
		if len(of(node)) == 0 {
			continue
		}
		i := slices.IndexFunc(groups, func(g *driftGroup) bool { return slices.Equal(g.differences, of(node)) })
		if i < 0 {
			i, groups = len(groups), append(groups, &driftGroup{differences: of(node)})
		}
		if groups[i].nodes = append(groups[i].nodes, node.Name); !slices.Contains(groups[i].configs, node.Config) {
			groups[i].configs = append(groups[i].configs, node.Config)
		}
	}
	return groups
}
