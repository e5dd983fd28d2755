package history

import (
	"cmp"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// upgrades go by the ClusterVersion, whose oldest entry is the installation.
func (f *facts) upgrades() (events []Event) {
	if f.version == nil {
		return nil
	}
	history := f.version.Status.History
	for i := len(history) - 1; i >= 0; i-- {
		entry := history[i]
		kind, what := KindUpgrade, "the cluster's upgrade to "+cmp.Or(entry.Version, entry.Image)
		if i == len(history)-1 {
			kind, what = KindInstall, "the cluster's installation of "+cmp.Or(entry.Version, entry.Image)
		}
		events = append(events, Event{Time: entry.StartedTime.Time, Kind: kind, Summary: what + " began"})
		if entry.CompletionTime == nil {
			continue
		}
		outcome := " completed"
		if entry.State != configv1.CompletedUpdate {
			outcome = " was left unfinished"
		}
		events = append(events, Event{Time: entry.CompletionTime.Time, Kind: kind, Summary: what + outcome})
	}
	return events
}

// configEvents has the last write of each source that the operator does not make from its templates, and the pool's renders.
func (f *facts) configEvents() (events []Event) {
	if f.pool == nil {
		return nil
	}
	for _, config := range f.sources {
		if source := f.lastWrite(config, "spec"); source.Client != "" && (source.Owner != "" || !config.Generated()) {
			summary := fmt.Sprintf("the client %s wrote %s", source.Client, cmp.Or(source.Owner, "MachineConfig/"+source.Name))
			events = append(events, Event{Time: source.Written, Kind: KindWrite, Summary: summary})
		}
	}
	for _, header := range f.snapshot.Configs {
		if mco.RenderedFor(header.Name) == f.pool.Name {
			events = append(events, Event{Time: header.CreationTimestamp.Time, Kind: KindRender, Summary: header.Name + " was created"})
		}
	}
	return events
}

// lastWrite follows a generated config to its owner.
func (f *facts) lastWrite(config *mco.Config, field string) Source {
	source := Source{Name: config.Name}
	if owner := f.owners[config.Name]; owner != nil {
		source.Owner = mco.Ref(owner.Kind, owner.Name)
		source.Client, source.Written = mco.LastWrite(owner, "spec")
	} else {
		source.Client, source.Written = mco.LastWrite(config, field)
	}
	source.Written = source.Written.UTC()
	return source
}
