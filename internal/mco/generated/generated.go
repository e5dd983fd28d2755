// Package generated tells what the operator's controllers make of KubeletConfigs, ContainerRuntimeConfigs, mirror sets and Image/cluster.
// They start from templates that only the operator has, so the rules here start from the configs that it has made of those.
package generated

import (
	"fmt"
	"maps"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// lastKnown is the last release whose controllers the rules follow.
const lastKnown = "5.0"

// Cluster is how things stand.
type Cluster struct {
	// Release is its version. ReleaseImage and OSImage are "" where they are not known.
	Release, ReleaseImage, OSImage string
	Pools                          []*mco.Pool
	// Configs holds every config that a pool selects, by name.
	Configs map[string]*mco.Config
	// Objects are those of the kinds that generate configs, and Unread lists the kinds of which there may be more.
	Objects []*mco.Object
	Unread  []string
}

// Config is a MachineConfig that a controller would write.
type Config struct {
	*mco.Config
	// From names the object that it comes from, in the user's file if it is in one.
	From string
	// Guess says why its bytes may differ from the controller's, or is "".
	Guess string
	// Unordered says that its name, and so its place among the pool's configs of its kind, is a guess too.
	Unordered bool
}

// Rejection is an object that the API server would store, and the controller would not act on.
type Rejection struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	File    string `json:"file"`    // The file that holds the object.
	Message string `json:"message"` // Why the operator rejects it.
}

// Prediction is what the controllers would do.
type Prediction struct {
	Written  map[string]Config
	Removed  []string
	Rejected []Rejection
	// Blocked says, by pool, what keeps it from rendering anything after the change, and WasBlocked what does so now.
	Blocked, WasBlocked map[string]string
	// Unknown says, by role, why a config of that role cannot be predicted.
	Unknown  map[string]string
	Warnings []lint.Warning
}

type predictor struct {
	Cluster
	Prediction
	// next holds the pools after the change.
	next     []*mco.Pool
	warnings lint.Warnings
}

// Predict takes the pools as they are afterwards. It applies the edits as a rollout does: deletions first, and then by name.
func Predict(cluster Cluster, edits []mco.Edit, pools []*mco.Pool) Prediction {
	p := &predictor{Cluster: cluster, next: pools}
	p.Written, p.Rejected = map[string]Config{}, []Rejection{}
	p.Blocked, p.WasBlocked, p.Unknown = map[string]string{}, map[string]string{}, map[string]string{}
	ofKinds := func(kinds ...string) []mco.Edit {
		changed := mco.Filter(edits, func(e mco.Edit) bool { return slices.Contains(kinds, e.Kind) && e.ChangesSpec() })
		return slices.SortedFunc(slices.Values(changed), mco.InOrderOfWrites)
	}
	runtimes := p.syncAll(runtimeController, ofKinds(mco.KindRuntimeConfig))
	kubelets := p.syncAll(kubeletController, ofKinds(mco.KindKubeletConfig))
	p.syncRegistries(ofKinds(mco.RegistryKinds...))
	p.warnOfTraps(kubelets, runtimes)
	p.Warnings = p.warnings.List()
	return p.Prediction
}

// ApplyTo gives the configs that there would be afterwards.
func (p Prediction) ApplyTo(configs map[string]*mco.Config) map[string]*mco.Config {
	after := maps.Clone(configs)
	for _, name := range p.Removed {
		delete(after, name)
	}
	for name, written := range p.Written {
		after[name] = written.Config
	}
	return after
}

func (p *predictor) before(minor string) bool { return mco.ReleaseBefore(p.Release, minor) }

// newerRelease is a Guess, for a config whose rules nothing in the cluster has confirmed.
func (p *predictor) newerRelease() string {
	if p.Release == "" || mco.ReleaseBefore(lastKnown, p.Release) {
		return "the cluster's release is not one whose controllers this version of the plugin knows"
	}
	return ""
}

func (p *predictor) reject(edit mco.Edit, problem problem, effect string) {
	p.Rejected = append(p.Rejected, Rejection{edit.Kind, edit.Name, edit.File, edit.Place(problem.field) + ": " + problem.message + effect})
}

// problem is a controller's reason to reject an object.
type problem struct{ field, message string }

func (p problem) Error() string { return p.message }

func rejectf(field, format string, args ...any) error {
	return problem{field, fmt.Sprintf(format, args...)}
}
