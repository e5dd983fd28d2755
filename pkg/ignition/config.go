// Package ignition reads, merges and edits Ignition configs the way the
// Machine Config Operator does. It does no I/O and never fetches a remote source.
package ignition

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	v35 "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
)

// Config is a valid Ignition config of spec 2.0 to 3.5. The zero value is empty.
type Config struct {
	version  string
	lifted   types.Config
	warnings []Problem
}

// Parse reads and validates a config. Empty input is an empty config, as in a
// MachineConfig that only sets kernel arguments.
func Parse(raw []byte) (*Config, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return &Config{}, nil
	}
	version, problems, err := util.GetConfigVersion(raw)
	if errors.Is(err, ignerrors.ErrInvalidVersion) {
		return nil, invalid("ignition.version", "it is missing or is not a version such as 3.2.0")
	} else if err != nil {
		return nil, explain(err, problems)
	}
	if version.Major == 2 {
		return parseSpec2(raw, version.String())
	}
	lifted, problems, err := v35.ParseCompatibleVersion(raw)
	if errors.Is(err, ignerrors.ErrUnknownVersion) {
		return nil, unsupportedSpec(version.String())
	} else if err != nil {
		return nil, explain(err, problems)
	}
	return newConfig(version.String(), lifted, problemsIn(problems, false))
}

func newConfig(version string, lifted types.Config, warnings []Problem) (*Config, error) {
	for i, file := range lifted.Storage.Files {
		if file.Mode != nil && *file.Mode > int(fs.ModePerm) {
			return nil, invalid(fmt.Sprintf("storage.files[%d].mode", i),
				"%s has mode %d, which is %#[2]o, and the operator allows at most 0777 (decimal 511)", file.Path, *file.Mode)
		}
	}
	config := &Config{version: version, lifted: lifted, warnings: warnings}
	if err := config.checkTotalSize(); err != nil {
		return nil, err
	}
	return config, nil
}

// Version is the spec that the config was written in, or "" for an empty one.
func (c *Config) Version() string { return c.version }

func unsupportedSpec(version string) error {
	return invalid("ignition.version", "%s is not supported: use 2.2.0, or 3.0.0 to %s", version, types.MaxVersion)
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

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
		problem := inPlainWords(Problem{FieldOf(entry), entry.Message})
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// FieldOf spells the place of an entry in a report of Ignition's or Butane's, such as storage.files[0].path.
func FieldOf(entry report.Entry) string {
	var field strings.Builder
	for _, step := range entry.Context.Path {
		if index, isIndex := step.(int); isIndex {
			fmt.Fprintf(&field, "[%d]", index)
		} else {
			fmt.Fprintf(&field, ".%v", step)
		}
	}
	return strings.TrimPrefix(field.String(), ".")
}
