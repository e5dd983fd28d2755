package plugin

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// changes prints unified diffs, which come masked.
func (p *page) changes(changes []ops.Change) {
	for _, change := range changes {
		p.blank()
		title := fmt.Sprintf("%s %s %s", change.Status, change.Kind, change.Name)
		if len(change.Notes) > 0 {
			title += " (" + strings.Join(change.Notes, "; ") + ")"
		}
		p.line(color.Bold, "%s", title)
		p.diff(change.Diff)
	}
}

func (p *page) diff(diff string) {
	const headerLines = 2
	for i, line := range strings.Split(strings.TrimSuffix(printable(diff), "\n"), "\n") {
		if line == "" {
			continue
		}
		style := map[byte]color.Attribute{'+': color.FgGreen, '-': color.FgRed, '@': color.FgCyan}[line[0]]
		if i < headerLines {
			style = color.Faint
		}
		p.WriteString(p.paint(style, line) + "\n")
	}
}

func (p *page) changeStat(changes []ops.Change) {
	if len(changes) == 0 {
		return
	}
	p.blank()
	stat := table{header: []string{"CHANGE", "KIND", "LINES", "NAME"}}
	added, removed := 0, 0
	for _, change := range changes {
		lines, name := "-", change.Name
		if change.Diff != "" {
			lines = fmt.Sprintf("+%d -%d", change.Added, change.Removed)
		}
		if change.Status == diff.Changed && len(change.Notes) > 0 {
			name += " (" + strings.Join(change.Notes, "; ") + ")"
		}
		stat.add(map[string]color.Attribute{diff.Added: color.FgGreen, diff.Removed: color.FgRed}[change.Status], change.Status, change.Kind, lines, name)
		added, removed = added+change.Added, removed+change.Removed
	}
	p.table(stat)
	p.line(plain, "%s, +%d -%d", mco.Count(len(changes), "change"), added, removed)
}
