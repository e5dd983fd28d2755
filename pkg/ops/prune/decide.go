package prune

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// facts is all that may need a rendered config.
type facts struct {
	*mco.Snapshot
	builds       []*unstructured.Unstructured
	buildsUnread error
}

// decide splits the rendered configs, newest first, into those to delete and those that stay.
func (f facts) decide(options Options, now time.Time) (unused []metav1.ObjectMeta, kept []Kept) {
	rendered := mco.Filter(f.Configs, func(config metav1.ObjectMeta) bool { return mco.RenderedFor(config.Name) != "" })
	slices.SortStableFunc(rendered, func(a, b metav1.ObjectMeta) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	users, spared := f.users(), map[string]int{}
	kept = []Kept{}
	for _, config := range rendered {
		switch pool := mco.RenderedFor(config.Name); {
		case users[config.Name] != "":
			kept = append(kept, Kept{config.Name, users[config.Name]})
		case spared[pool] < options.Keep:
			spared[pool]++
			kept = append(kept, Kept{config.Name, "it is among the newest of its pool"})
		case now.Sub(config.CreationTimestamp.Time) < options.OlderThan:
			kept = append(kept, Kept{config.Name, "it is newer than --older-than"})
		default:
			unused = append(unused, config)
		}
	}
	return unused, kept
}

// users says of each config that is needed what needs it.
func (f facts) users() map[string]string {
	users := map[string]string{}
	needs := func(reason string, configs ...string) {
		for _, name := range configs {
			users[name] = reason
		}
	}
	// The records are read as text, which works for every kind and format.
	for _, stored := range f.Records {
		needs("the record "+stored.Name+" needs it, to undo or carry on", mco.RenderedNamesIn(stored.JSON)...)
	}
	for _, build := range f.builds {
		name, _, _ := unstructured.NestedString(build.Object, "spec", "machineConfig", "name")
		needs("machineosbuild/"+build.GetName()+" refers to it", name)
	}
	needs("a pool selects it as a source", f.SourceNames(f.Pools...)...)
	for _, node := range f.Nodes {
		needs("node/"+node.Name+" names it", node.Current(), node.Desired())
		// The daemon goes by the config on its disk, which only its error names.
		needs("the daemon of node/"+node.Name+" names it", mco.RenderedNamesIn(node.Reason())...)
	}
	for _, pool := range f.Pools {
		needs("pool/"+pool.Name+" names it", pool.Spec.Configuration.Name, pool.Status.Configuration.Name)
	}
	return users
}
