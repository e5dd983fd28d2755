package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that a Loader which Applies gives to what is no object, and may stand for some.
var (
	// Unrendered is a whole file, whose Text has no JSON.
	Unrendered = schema.GroupKind{Kind: "template"}
	JSONPatch  = schema.GroupKind{Kind: "patch"}
	// Chart is the Chart.yaml of a Helm chart that depends on others.
	Chart = schema.GroupKind{Kind: "chart"}
)

// These bound the memory that the files of a change can take. The API server takes no request of over 3 MiB.
const (
	MaxAppliedSize = 16 << 20
	// MaxValues is for one document, and a file may have twice as many.
	MaxValues = 200_000
)

// CountValues is a quick upper bound for those of a YAML or JSON text.
func CountValues(text []byte) (count int) {
	for _, separator := range []string{"\n", ",", "- ", "{", "["} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

// CheckApplied refuses a file of a change that is over the limits.
func CheckApplied(name string, data []byte) error {
	if len(data) > MaxAppliedSize || CountValues(data) > 2*MaxValues {
		return fmt.Errorf("%s is over the limit of %d MiB or %d lines and values for one file of a change; split it", name, MaxAppliedSize>>20, 2*MaxValues)
	}
	return nil
}

var errTooManyValues = fmt.Errorf("one document is over the limit of %d lines and values; split it", MaxValues)

// Hidden reports a folder such as .git or .history, which holds no part of a change.
func Hidden(name string) bool { return len(name) > 1 && name[0] == '.' && name != ".." }

func inHiddenFolder(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), Hidden)
}

var (
	butaneEndings   = []string{".bu", ".rcc", ".fcc", ".butane"}
	templateEndings = []string{".j2", ".jinja", ".jinja2", ".tpl", ".tmpl", ".gotmpl", ".template", ".tftpl", ".erb", ".jsonnet", ".libsonnet", ".cue",
		".in", ".envsubst"}
	butaneVariant = regexp.MustCompile(`^"(openshift|fcos|rhcos|flatcar|fiot|r4e)"$`)
)

func hasEnding(name string, endings []string) bool {
	return slices.Contains(endings, strings.ToLower(path.Ext(name)))
}

// parseApplied takes a file for a template if its name says so, or if it has placeholders and does not parse.
func (m *Manifest) parseApplied(file string, data []byte, p parser) error {
	data, err := ToUTF8(data)
	if err != nil {
		return fmt.Errorf("reading %s: %w", file, err)
	}
	has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
	if !hasEnding(file, templateEndings) {
		if err := m.parse(file, data, p); err == nil || isOverLimit(err) || (!has("{{") && !has("{%")) {
			return err
		}
	}
	*m = Manifest{Nameless: []Object{{GroupKind: Unrendered, File: file, JSON: []byte("{}"), Text: data}}}
	return nil
}

func isOverLimit(err error) bool {
	return errors.Is(err, errTooManyValues) || errors.Is(err, ErrAliasBomb)
}
