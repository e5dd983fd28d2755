package plugin

import (
	"slices"
	"strings"

	"github.com/fatih/color"
)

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
		prose := r.cells[last]
		if p.width == 0 || used+columns(prose) <= p.width {
			line, prose = line+prose, ""
		}
		if p.WriteString(strings.TrimRight(line, " ") + "\n"); prose != "" && n > 0 {
			p.below(prose, t.mostLines)
		}
	}
}

// below cuts from the middle, since a reason tends to end with its cause.
func (p *page) below(prose string, mostLines int) {
	const indent, cut = "    ", "... "
	lines := p.wrap(prose, len(indent+cut))
	if mostLines > 0 && len(lines) > mostLines {
		lines = slices.Delete(lines, 1, len(lines)-mostLines+1)
		lines[1] = cut + lines[1]
	}
	for _, line := range lines {
		p.WriteString(indent + line + "\n")
	}
}
