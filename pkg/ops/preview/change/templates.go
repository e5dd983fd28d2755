package change

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var (
	placeholder = regexp.MustCompile(`\{\{|\$\{|\$\(\w+\)`)
	// helmValue is narrow, since the units and files of a MachineConfig have {{ }} and ${ } of their own.
	helmValue = regexp.MustCompile(`\{\{[^}]*\.(Values|Release|Chart|Files|Capabilities)\b`)
)

// isTemplated is for a file that happens to parse.
func isTemplated(object manifest.Object) bool {
	var parts struct {
		Metadata struct{ Name, Labels json.RawMessage }
		Spec     json.RawMessage
	}
	_ = json.Unmarshal(object.JSON, &parts)
	if object.Kind == mco.KindConfig || !isPreviewed(object) {
		parts.Spec = nil
	}
	return placeholder.Match(slices.Concat(parts.Metadata.Name, parts.Metadata.Labels, parts.Spec)) ||
		(bytes.Contains(object.JSON, []byte("{{")) && helmValue.Match(object.JSON))
}

var (
	kindLine = regexp.MustCompile(`(?m)^([ \t-]*)kind:[ \t]*["']?([^\s"']*)`)
	// emits matches an action that writes text, which in the first column may be a whole object.
	emits = regexp.MustCompile(`(?m)^([ \t]*)\{\{-?\s*(include|template|toYaml|tpl|\.|\$\w*\s*[-|}.])`)
)

// mayRenderNodeKinds is false only of a template whose objects are plainly of other kinds.
func mayRenderNodeKinds(template manifest.Object) bool {
	text, kinds, outermost := template.Text, map[string]bool{}, map[string]bool{}
	for _, match := range kindLine.FindAllSubmatch(text, -1) {
		if kinds[string(match[2])] = true; len(match[1]) == 0 {
			outermost[string(match[2])] = true
		}
	}
	inChart := strings.Contains("/"+filepath.ToSlash(template.File), "/templates/") && !strings.HasPrefix(filepath.Base(template.File), "_")
	for _, match := range emits.FindAllSubmatch(text, -1) {
		if (len(outermost) > 0 && len(match[1]) == 0) || (len(outermost) == 0 && inChart) {
			return true
		}
	}
	if slices.ContainsFunc(readByOperator, func(name string) bool { return bytes.Contains(text, []byte("name: "+filepath.Base(name))) }) &&
		bytes.Contains(text, []byte("openshift-")) {
		return true
	} else if len(outermost) > 0 && sets.New(inert...).IsSuperset(sets.KeySet(outermost)) {
		return false
	}
	for kind := range kinds {
		// Further in, it may be the kind of a reference, as in a RoleBinding.
		unnamed := (kind == "" || placeholder.MatchString(kind)) && (outermost[kind] || len(outermost) == 0)
		if unnamed || mayChangeNodes(kind, text) {
			return true
		}
	}
	return mentions.Match(text)
}

// mayChangeNodes goes by a kind's name alone, since a template does not show which apiVersion goes with it.
func mayChangeNodes(kind string, text []byte) bool {
	named := func(groupKind string) bool { return groupKind == kind || strings.HasPrefix(groupKind, kind+".") }
	for groupKind, field := range nodeFields {
		if named(groupKind) {
			return field.Match(text)
		}
	}
	return cluster.ChangeKind(kind).Name != "" || slices.Contains(clusterSettings, kind) || slices.ContainsFunc(slices.Collect(maps.Keys(nodeKinds)), named)
}
