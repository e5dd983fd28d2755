package ondisk

import (
	"fmt"
	"slices"
	"strings"
)

// shortestPrefix keeps a slip of one key from naming a config.
const shortestPrefix = 4

// completeAmong is CompleteName for copies.
func completeAmong(copies []Copy, start string) (string, error) {
	var names []string
	for _, c := range copies {
		if c.Rendered != nil {
			names = append(names, c.Name)
		}
	}
	matches, err := CompleteName(start, names)
	if len(matches) > 1 {
		err = fmt.Errorf("%s could be %s", start, strings.Join(matches, ", "))
	}
	return append(matches, start)[0], err
}

// CompleteName takes the start of a rendered config's name or of its hash, as our tables print it, and gives those of the names that it means.
// They are several only if pools have the same content. A whole name means only itself, whether or not it is among them.
func CompleteName(start string, names []string) (matches []string, _ error) {
	if _, _, whole := SplitRenderedName(start); whole || slices.Contains(names, start) {
		return []string{start}, nil
	}
	hashes := map[string]bool{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		_, hash, rendered := SplitRenderedName(name)
		if rendered && len(start) >= shortestPrefix && (strings.HasPrefix(hash, start) || strings.HasPrefix(name, start)) {
			matches, hashes[hash] = append(matches, name), true
		}
	}
	if len(hashes) > 1 {
		return nil, fmt.Errorf("%s could be %s; give more of the name", start, strings.Join(matches, ", "))
	}
	return matches, nil
}
