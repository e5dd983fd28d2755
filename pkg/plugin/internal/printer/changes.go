package printer

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

var (
	lineStyles   = map[byte]Style{'+': Green, '-': Red, '@': color.FgCyan}
	changeStyles = map[string]Style{diff.Added: Green, diff.Removed: Red}
)

// Changes adds what differs between two configs: each diff, or with stat only a table.
func (p *Page) Changes(changes []ops.Change, stat bool) {
	if stat && len(changes) > 0 {
		p.changeStat(changes)
		return
	}
	for _, change := range changes {
		p.Blank()
		p.Styledf(Bold, "%s %s %s", change.Status, change.Kind, WithDetails(change.Name, change.Notes, "; "))
		p.Diff(change.Diff)
	}
}

// Diff adds a unified diff, which comes masked.
func (p *Page) Diff(unified string) {
	const headerLines = 2
	for i, line := range strings.Split(printable(unified), "\n") {
		if line == "" {
			continue
		}
		style := lineStyles[line[0]]
		if i < headerLines {
			style = Faint
		}
		p.text.WriteString(p.paint(style, line) + "\n")
	}
}

func (p *Page) changeStat(changes []ops.Change) {
	stat := Table{Header: []string{"CHANGE", "KIND", "LINES", "NAME"}}
	var added, removed int
	for _, change := range changes {
		lines := "-"
		if change.Diff != "" {
			lines = fmt.Sprintf("+%d -%d", change.Added, change.Removed)
		}
		if change.Status == diff.Changed {
			change.Name = WithDetails(change.Name, change.Notes, "; ")
		}
		stat.Add(changeStyles[change.Status], change.Status, change.Kind, lines, change.Name)
		added += change.Added
		removed += change.Removed
	}
	p.Blank()
	p.Table(stat)
	p.Linef("%s, +%d -%d", mco.Count(len(changes), "change"), added, removed)
}
