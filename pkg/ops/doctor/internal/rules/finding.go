package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// Severity is Error for what is broken or stuck, and Warning for what may be meant or breaks later.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one cause, with all that it affects.
type Finding struct {
	ID       string   `json:"id"` // One of those in docs/findings.md.
	Severity Severity `json:"severity"`
	Subjects []string `json:"subjects"` // What it affects, such as node/NAME and pool/NAME.
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Advice says what Remedy does, and what to consider first.
	Advice string `json:"advice"`
	// Remedy holds command lines for a POSIX shell, to run in order. Steps that depend on one another
	// share a line. Where no command can repair the cause, they show what is needed to repair it.
	Remedy []string `json:"remedy"`
}

// names reports whether an object, such as ("pool", "worker"), is among the subjects.
func (f *Finding) names(kind, name string) bool { return slices.Contains(f.Subjects, kind+"/"+name) }

func (f *Finding) about(kind string, names ...string) *Finding {
	for _, name := range names {
		f.Subjects = appendNew(f.Subjects, kind+"/"+name)
	}
	return f
}

// show adds a line of evidence, once.
func (f *Finding) show(format string, args ...any) {
	f.Evidence = appendNew(f.Evidence, fmt.Sprintf(format, args...))
}

// advise adds sentences to the advice, once.
func (f *Finding) advise(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !strings.Contains(f.Advice, text) {
		f.Advice = strings.TrimSpace(f.Advice + " " + text)
	}
}

// run adds one line to the remedy, in which each command runs only if those before it succeeded.
// People paste a remedy whole, so a line must be safe whatever became of the other lines.
func (f *Finding) run(commands ...advice.Command) {
	if len(commands) == 0 {
		return
	}
	line, err := commands[0].Then(commands[1:]...).Line()
	if err != nil {
		f.show("no command is given for a step, because %v", err)
		return
	}
	f.Remedy = appendNew(f.Remedy, line)
}

// withholdSecrets drops a line that masking would change, since it would then set the mask as the value.
func (f *Finding) withholdSecrets() {
	if slices.ContainsFunc(f.Remedy, redact.Holds) {
		f.Remedy = slices.DeleteFunc(f.Remedy, redact.Holds)
		f.advise("A command is left out, because it holds a secret; doctor prints it with --show-secrets.")
	}
}
