package ondisk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// ReleaseBefore reports whether release is known to be older than minor, such as "4.14".
func ReleaseBefore(release, minor string) bool {
	numbers := func(text string) []int {
		var major, minor int
		if _, err := fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d", &major, &minor); err != nil {
			return nil
		}
		return []int{major, minor}
	}
	known := numbers(release)
	return known != nil && slices.Compare(known, numbers(minor)) < 0
}

// AsOf adjusts entries, in place, to what the daemon of a release validates.
func AsOf(release string, entries []Entry) []Entry {
	for i := range entries {
		entry := &entries[i]
		if entry.Skipped && ReleaseBefore(release, SkippedSince[entry.Path]) {
			entry.Skipped, entry.Validated = false, true
		}
		entry.EnablementIgnored = ReleaseBefore(release, "4.18")
	}
	return entries
}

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

// Origin is what a config tells of the release that rendered it.
type Origin struct{ Release, Build, Image string }

// OriginOf reads a config's annotations.
func OriginOf(annotations map[string]string, image string) Origin {
	return Origin{annotations[ReleaseVersionKey], annotations[GeneratedByKey], image}
}

// Releases names the releases of two configs. It falls back on the operator's
// build, then on the OS image, for configs that do not name theirs.
func Releases(a, b Origin) (first, second string, same bool) {
	first, second = a.Release, b.Release
	if first == "" || second == "" {
		first, second = a.Build, b.Build
	}
	if first == "" || second == "" {
		first, second = a.Image, b.Image
	}
	return cmp.Or(a.Release, first), cmp.Or(b.Release, second), first == second
}
