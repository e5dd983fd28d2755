package ondisk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// ReleaseProblem is the rule of the check same-release: only the operator's upgrade may take a node to another release.
func ReleaseProblem(oldName string, old Origin, nextName string, next Origin, remedy string) error {
	from, to, same := Releases(old, next)
	if same || oldName == nextName {
		return nil
	}
	return fmt.Errorf("%s is of release %s, and %s is of release %s; %s", oldName, from, nextName, to, remedy)
}

// FirstBootFields is the rule of the check reconcilable: it names the fields that keep a running node from going from old to next.
func FirstBootFields(old, next *ignition.Config, changesFIPS bool) []string {
	fields := ignition.FirstBootChanges(old, next)
	if slices.ContainsFunc(next.Files(), func(f ignition.File) bool { return f.Path == ForceFilePath }) {
		fields = append(fields, "storage.files["+ForceFilePath+"]")
	}
	if changesFIPS {
		fields = append(fields, "fips")
	}
	return fields
}

// FirstBootProblem is the refusal for some FirstBootFields, or nil for none.
func FirstBootProblem(oldName, nextName string, fields []string, remedy string) error {
	if len(fields) == 0 {
		return nil
	}
	return fmt.Errorf("going from %s to %s changes %s, which only a first boot can do; %s", oldName, nextName, strings.Join(fields, ", "), remedy)
}
