package ondisk

import (
	"fmt"
	"slices"
	"strings"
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
