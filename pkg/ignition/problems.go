package ignition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/vcontext/report"
)

// Problem is something wrong at one field, such as storage.files[0].path.
type Problem struct{ Field, Message string }

func (p Problem) String() string { return strings.TrimPrefix(p.Field+": "+p.Message, ": ") }

// InvalidError lists why a config is refused.
type InvalidError struct{ Problems []Problem }

func (e *InvalidError) Error() string {
	var causes []string
	for _, problem := range e.Problems {
		causes = append(causes, problem.String())
	}
	return strings.Join(causes, "; ")
}

// Warnings lists what Ignition accepts and remarks on, such as a key that it does not know.
func (c *Config) Warnings() []Problem { return slices.Clone(c.warnings) }

func invalid(field, format string, args ...any) error {
	return &InvalidError{[]Problem{{field, fmt.Sprintf(format, args...)}}}
}

func explain(err error, found report.Report) error {
	if problems := problemsIn(found, true); len(problems) > 0 {
		return &InvalidError{problems}
	}
	return invalid("", "%v", err)
}

func problemsIn(found report.Report, fatal bool) []Problem {
	var problems []Problem
	for _, entry := range found.Entries {
		if entry.Kind.IsFatal() != fatal {
			continue
		}
		var field strings.Builder
		for _, step := range entry.Context.Path {
			if index, isIndex := step.(int); isIndex {
				fmt.Fprintf(&field, "[%d]", index)
			} else {
				fmt.Fprintf(&field, ".%v", step)
			}
		}
		problem := Problem{strings.TrimPrefix(field.String(), "."), entry.Message}
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}
