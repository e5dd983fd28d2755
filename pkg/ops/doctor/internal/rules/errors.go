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
	inADrain      place = "drain"
	// These two stand in a node's errors too, and say more than the same words would elsewhere.
	inAPull  place = "pull"
	toTheAPI place = "api"
	// These two are logs.
	inTheController place = "controller"
	inTheServer     place = "server"
)

// noFinding marks an error that only sums up others, or passes by itself.
const noFinding = "-"

// operatorError is a row of errors.tsv, whose head explains the columns.
type operatorError struct {
	place                         place
	signs                         []string
	finding, cause, step, example string
	// depth is how far inside a message lookUp found it.
	depth int
}

var operatorErrors = sync.OnceValue(func() (rows []operatorError) {
	for line := range strings.SplitSeq(errorTable, "\n") {
		if f := strings.Split(line, "\t"); len(f) == 6 {
			rows = append(rows, operatorError{place(f[0]), strings.Split(strings.ToLower(f[1]), "|"), f[2], f[3], f[4], f[5], 0})
		}
	}
	return rows
})

// lookUp finds the innermost cause, which is the one that ends last, since an error is put behind those that wrap it.
// It gives the zero value for a message that no row knows.
func lookUp(where place, message string) (found operatorError) {
	message = strings.ToLower(message)
	var bestLength int
	for _, row := range operatorErrors() {
		if row.place != where {
			continue
		}
		for _, sign := range row.signs {
			sign, decides := strings.CutPrefix(sign, "!")
			// Contains is many times faster than LastIndex, and few signs occur.
			if !strings.Contains(message, sign) {
				continue
			}
			if row.depth = strings.LastIndex(message, sign) + len(sign); decides {
				row.depth += len(message)
			}
			if row.depth > found.depth || (row.depth == found.depth && len(sign) > bestLength) {
				found, bestLength = row, len(sign)
			}
		}
	}
	return found
}

var mirrorErrors = pattern(`Mirrors also failed: (\[.*\])\)`)

// pullError goes by the mirror's answer. A disconnected cluster always fails on the source too, and that error comes last.
func pullError(message string) operatorError {
	known := lookUp(inAPull, captured(mirrorErrors, message))
	if known.step == "" {
		return lookUp(inAPull, message)
	}
	known.cause, known.depth = strings.Replace(known.cause, "the registry", "the mirror", 1), 2*len(message)
	return known
}

// nodeError is the innermost cause of what a daemon says.
func nodeError(message string) operatorError {
	known, lower := lookUp(onANode, message), strings.ToLower(message)
	var inner operatorError
	switch {
	case containsAny(lower, "failed to update os", "rpm-ostree rebase", "bootc switch", "run pivot", "pulling", "podman pull", "command nice", "skopeo",
		"image extract", "checking type of", "docker://", "pinging ", "reading manifest", "unable to read image"):
		inner = pullError(message)
	case containsAny(lower, "/api/v1", "/apis", "/api?", "failed to watch", "failed to list *"):
		inner = lookUp(toTheAPI, message)
	}
	if inner.step != "" && inner.depth >= known.depth {
		return inner
	}
	return known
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

// suggest adds what a log hints at, which need not be the cause.
func (o operatorError) suggest(f *Finding, whose string) {
	if o.step != "" && !strings.Contains(f.Summary, o.cause) {
		f.Summary = strings.NewReplacer(", and nothing in it shows why", "", ", and no pool or node shows why", "").Replace(f.Summary)
		f.Summary += "; " + whose + " log suggests that " + o.cause
		f.Advice = strings.Replace(f.Advice, "The cause is not known. ", "", 1)
		o.advise(f)
	}
}
