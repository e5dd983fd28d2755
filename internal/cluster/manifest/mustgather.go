package manifest

import (
	"slices"
	"strings"
)

// Place is what a file holds, going by its path in a must-gather.
type Place struct{ Group, Resource, Namespace string }

// builtInGroups are the API groups whose names have no dot.
var builtInGroups = []string{"core", "apps", "autoscaling", "batch", "policy"}

// placeOf knows these paths, at any depth:
//
//	cluster-scoped-resources/GROUP/RESOURCE[/NAME].yaml
//	namespaces/NAMESPACE/GROUP/RESOURCE[/NAME].yaml
//	namespaces/NAMESPACE/pods/NAME/NAME.yaml
func placeOf(path string) (Place, bool) {
	parts := strings.Split(strings.TrimSuffix(path, ".yaml"), "/")
	for i, part := range parts {
		var place Place
		rest := parts[i+1:]
		if part == "namespaces" && len(rest) > 0 {
			place.Namespace, rest = rest[0], rest[1:]
		} else if part != "cluster-scoped-resources" {
			continue
		}
		switch {
		case len(rest) < 2 || len(rest) > 3:
		case rest[0] == "pods":
			place.Resource = rest[0]
			return place, true
		case strings.Contains(rest[0], ".") || slices.Contains(builtInGroups, rest[0]):
			place.Resource = rest[1]
			if rest[0] != "core" {
				place.Group = rest[0]
			}
			return place, true
		}
	}
	return Place{}, false
}

// inForeignFolder finds the archives that a must-gather brings along. Those of
// Insights hold stripped copies of the same objects.
func inForeignFolder(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(folder string) bool {
		return slices.Contains([]string{"insights-data", "network_logs", "audit_logs", "host_service_logs", "etcd_info"}, folder)
	})
}
