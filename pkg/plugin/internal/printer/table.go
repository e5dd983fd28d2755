package printer

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// roomForProse is the narrowest column in which prose is wrapped.
const roomForProse = 60

// Table lines up all columns but the last. That one is prose, and moves below
// its row if the terminal is too narrow for it.
type Table struct {
	Header []string
	// Styled is the column that takes each row's style.
	Styled int
	// MaxLines, unless 0, cuts prose that would take more lines.
	MaxLines int

	rows []row
}

type row struct {
	style Style
	cells []string
}

// Add appends a row, with a cell for each column.
func (t *Table) Add(style Style, cells ...string) { t.rows = append(t.rows, row{style, cells}) }

// Empty reports whether there is no row.
func (t *Table) Empty() bool { return len(t.rows) == 0 }

// Table adds a table, unless it is empty.
func (p *Page) Table(t Table) {
	if t.Empty() {
		return
	}
	last := len(t.Header) - 1
	widths := make([]int, last)
	header := row{Plain, slices.Clone(t.Header)}
	if !slices.ContainsFunc(t.rows, func(r row) bool { return r.cells[last] != "" }) {
		header.cells[last] = ""
	}
	rows := append([]row{header}, t.rows...)
	for _, r := range rows {
		for i := range r.cells {
			r.cells[i] = p.oneLine(r.cells[i])
		}
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(r.cells[i]))
		}
	}
	for n, r := range rows {
		var line string
		used := 0
		for i, width := range widths {
			cell := r.cells[i]
			if i == t.Styled {
				cell = p.paint(r.style, cell)
			}
			line += cell + strings.Repeat(" ", width-utf8.RuneCountInString(r.cells[i])+2)
			used += width + 2
		}
		switch prose := r.cells[last]; {
		case p.Width == 0 || used+utf8.RuneCountInString(prose) <= p.Width || prose == "":
			line = strings.TrimRight(line+prose, " ") + "\n"
		case p.Width-used >= roomForProse:
			line += p.fold(prose, used, t.MaxLines)
		case n == 0:
			line = strings.TrimRight(line, " ") + "\n"
		default:
			line = strings.TrimRight(line, " ") + "\n    " + p.fold(prose, 4, t.MaxLines)
		}
		p.text.WriteString(line)
	}
}
