package plugin

import (
	"slices"
	"strings"

	"github.com/fatih/color"
)

// roomForProse is the narrowest column in which prose is wrapped.
const roomForProse = 60

// table lines up all columns but the last. That one is prose, and moves below
// its row if the terminal is too narrow for it.
type table struct {
	header []string
	rows   []row
	// styled is the column that takes each row's style.
	styled int
	// mostLines, unless 0, cuts prose that would take more lines.
	mostLines int
}

type row struct {
	style color.Attribute
	cells []string
}

func (t *table) add(style color.Attribute, cells ...string) {
	t.rows = append(t.rows, row{style, cells})
}

func (p *page) table(t table) {
	last := len(t.header) - 1
	widths := make([]int, last)
	header := row{plain, slices.Clone(t.header)}
	if !slices.ContainsFunc(t.rows, func(r row) bool { return r.cells[last] != "" }) {
		header.cells[last] = ""
	}
	rows := append([]row{header}, t.rows...)
	for _, r := range rows {
		for i := range r.cells {
			if r.cells[i] = p.oneLine(r.cells[i]); i < last {
				widths[i] = max(widths[i], columns(r.cells[i]))
			}
		}
	}
	for n, r := range rows {
		var line string
		used := 0
		for i, width := range widths {
			cell := r.cells[i]
			if i == t.styled {
				cell = p.paint(r.style, cell)
			}
			line, used = line+cell+strings.Repeat(" ", width-columns(r.cells[i])+2), used+width+2
		}
		switch prose := r.cells[last]; {
		case p.width == 0 || used+columns(prose) <= p.width || prose == "":
			p.WriteString(strings.TrimRight(line+prose, " ") + "\n")
		case p.width-used >= roomForProse:
			p.WriteString(line + p.excerpt(prose, used, t.mostLines))
		case n == 0:
			p.WriteString(strings.TrimRight(line, " ") + "\n")
		default:
			p.WriteString(strings.TrimRight(line, " ") + "\n    " + p.excerpt(prose, 4, t.mostLines))
		}
	}
}
