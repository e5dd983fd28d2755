package rules

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/oc-mco/oc-mco/internal/mco/redact"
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
	// stepOnly is set if the table knows only the step that failed. The message then goes on with inner, which may be "".
	stepOnly bool
	inner    string
}

var operatorErrors = sync.OnceValue(func() (rows []operatorError) {
	for line := range strings.SplitSeq(errorTable, "\n") {
		if f := strings.Split(line, "\t"); len(f) == 6 {
			rows = append(rows, operatorError{
				place: place(f[0]), signs: strings.Split(strings.ToLower(f[1]), "|"), finding: f[2], cause: f[3], step: f[4], example: f[5],
			})
		}
	}
	return rows
})

// lookUp finds the innermost cause, which is the one that ends last, since an error is put behind those that wrap it.
// It gives the zero value for a message that no row knows.
func lookUp(where place, said string) (found operatorError) {
	message := strings.ToLower(said)
	var bestLength int
	for _, row := range operatorErrors() {
		if row.place != where {
			continue
		}
		for _, sign := range row.signs {
			sign, decides := strings.CutPrefix(sign, "!")
			sign, row.stepOnly = strings.CutPrefix(sign, "?")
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
	if found.stepOnly {
		found.inner = innerError(said, found.depth)
	}
	return found
}

// noError is what ends a message without saying anything.
var noError = pattern(`(?:[:.,\s]|\[?(?:exit status \d+|timed out waiting for the condition)\]?)*$`)

// innerError is what follows the step that ends at an offset, and that step's arguments.
func innerError(message string, offset int) string {
	_, inner, _ := strings.Cut(message[min(offset, len(message)):], ": ")
	if _, marked, found := strings.Cut(" "+inner, " error: "); found {
		inner = marked
	}
	// Out of its context, a secret would not be masked.
	if inner = strings.TrimLeft(noError().ReplaceAllString(inner, ""), ": "); inner != "" && redact.Holds(message) {
		return "(see the whole message)"
	}
	return inner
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
		"image extract", "checking type of", "docker://", "pinging ", "reading manifest", "unable to read image", "connect to image repository"):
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

// advise also owns up to an error that no row knows. The caller must then blame no config, and add only steps that read.
func (o operatorError) advise(f *Finding) {
	if o.inner != "" {
		f.Summary += ", with an error that doctor does not know"
		f.show("the failed step says: %s", o.inner)
	} else if o.stepOnly {
		f.Summary += ", and the message does not say why"
	}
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
		f.advise("%s", o.step)
	}
}
