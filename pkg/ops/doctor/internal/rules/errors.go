package rules

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed errors.tsv
var errorTable string

// place is where the operator reports an error.
type place string

const (
	onANode       place = "node"
	inARender     place = "render"
	inPins        place = "pins"
	inABuild      place = "build"
	inTheOperator place = "operator"
	inUpgradeable place = "upgradeable"
	inAGenerator  place = "generator"
	inBootImages  place = "bootimage"
	inTemplates   place = "template"
)

// noFinding marks an error that only sums up others, or passes by itself.
const noFinding = "-"

// operatorError is a row of errors.tsv, whose head explains the columns.
type operatorError struct {
	place                         place
	signs                         []string
	finding, cause, step, example string
}

var operatorErrors = sync.OnceValue(func() (rows []operatorError) {
	for line := range strings.SplitSeq(errorTable, "\n") {
		if f := strings.Split(line, "\t"); len(f) == 6 {
			rows = append(rows, operatorError{place(f[0]), strings.Split(strings.ToLower(f[1]), "|"), f[2], f[3], f[4], f[5]})
		}
	}
	return rows
})

// lookUp finds the innermost cause, which is the one that ends last, since an error is put behind those that wrap it.
// It gives the zero value for a message that no row knows.
func lookUp(where place, message string) (found operatorError) {
	message = strings.ToLower(message)
	var bestEnd, bestLength int
	for _, row := range operatorErrors() {
		if row.place != where {
			continue
		}
		for _, sign := range row.signs {
			start := strings.LastIndex(message, sign)
			if end := start + len(sign); start >= 0 && (end > bestEnd || (end == bestEnd && len(sign) > bestLength)) {
				found, bestEnd, bestLength = row, end, len(sign)
			}
		}
	}
	return found
}

// because completes a summary.
func (o operatorError) because() string {
	if o.cause == "" || o.finding == noFinding {
		return ", for a reason that doctor does not know"
	}
	return ": " + o.cause
}

func (o operatorError) advise(f *Finding) {
	if o.step != "" {
		f.advise("%s", o.step)
	}
}
