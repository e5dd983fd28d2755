package ignition

import (
	"cmp"
	"fmt"
	"regexp"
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
		// A misspelt key is often why another field is refused.
		misspelt := slices.DeleteFunc(problemsIn(found, false), func(p Problem) bool { return !strings.Contains(strings.ToLower(p.Message), "unused key") })
		return &InvalidError{append(problems, misspelt...)}
	}
	return invalid("", "%v", err)
}

var typeMismatch = regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \w*\.(\S+) of type (\S+)`)

// inPlainWords rids a type mismatch of Go's names. Ignition keeps only its text.
func inPlainWords(problem Problem) Problem {
	match := typeMismatch.FindStringSubmatch(problem.Message)
	if match == nil {
		return problem
	}
	var steps []string
	for step := range strings.SplitSeq(match[2], ".") {
		if step != "" && step != "Node" && !strings.Contains(step, "Embedded") {
			steps = append(steps, strings.ToLower(step[:1])+step[1:])
		}
	}
	words := map[string]string{"string": "text", "number": "a number", "int": "a whole number", "bool": "true or false", "array": "a list", "object": "a map"}
	wanted := cmp.Or(words[match[3]], "another kind of value")
	if strings.HasPrefix(match[3], "[]") {
		wanted = words["array"]
	}
	return Problem{strings.Join(steps, "."), "it is " + words[match[1]] + " where " + wanted + " belongs"}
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
		problem := inPlainWords(Problem{strings.TrimPrefix(field.String(), "."), entry.Message})
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}
