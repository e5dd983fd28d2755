package history

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// buildEvents has the last write of the pool's MachineOSConfig, and the builds that still exist.
func (f *facts) buildEvents() (events []Event) {
	if f.pool == nil {
		return nil
	}
	if config := f.snapshot.OSConfigOf(f.pool.Name); config != nil {
		if client, when := mco.LastWrite(config, "spec"); client != "" {
			events = append(events, Event{Time: when, Kind: KindWrite, Summary: "the client " + client + " wrote " + mco.Ref(mco.KindOSConfig, config.Name)})
		}
	}
	for _, build := range f.snapshot.OSBuilds {
		config, name, phase := build.Spec.MachineConfig.Name, "machineosbuild/"+build.Name, mco.PhaseOfBuild(build)
		if mco.RenderedFor(config) != f.pool.Name {
			continue
		}
		events = append(events, Event{Time: build.CreationTimestamp.Time, Kind: KindBuild, Summary: name + " began, for " + config})
		if !phase.Ended() {
			continue
		}
		// One that takes over the image of another runs no Job, and has no end of its own.
		last := slices.MaxFunc(build.Status.Conditions, func(a, b metav1.Condition) int { return a.LastTransitionTime.Compare(b.LastTransitionTime.Time) })
		ended := cmp.Or(build.Status.BuildEnd, &last.LastTransitionTime)
		events = append(events, Event{Time: ended.Time, Kind: KindBuild, Summary: joined(": ", name+" "+phase.Words(), mco.BuiltImage(build))})
	}
	return events
}
