package history

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// comparison is what two rendered configs say about an update, whenever and wherever it ran.
type comparison struct {
	changes []Difference
	// givers has, for each change, the pool's sources that now give what the newer config has.
	givers  [][]*mco.Config
	unknown string
}

// explain adds to each update what it changed and who wrote that, and finishes the summaries.
func (f *facts) explain(events []Event) {
	compared := map[[2]string]comparison{}
	for i := range events {
		e := &events[i]
		if u := e.Update; u != nil {
			pair := [2]string{u.From, u.To}
			if _, done := compared[pair]; !done {
				compared[pair] = f.compare(u.From, u.To)
			}
			f.attribute(e, compared[pair])
			// A node reboots for an upgrade whether or not a force file lies about.
			if (e.Cause == CauseUpdate || e.Cause == CauseForced) && (u.upgrades() || f.upgradedTo(u)) {
				e.Cause = CauseUpgrade
			}
			e.Summary = joined(", ", e.Summary, u.String())
		}
		if e.Revision != 0 && e.Kind != KindRollout {
			e.Summary += fmt.Sprintf("; part of revision %d, by %s", e.Revision, e.User)
		}
	}
}

// upgradedTo is for an update whose older config is gone. It ran while the cluster was being upgraded to the release of the newer one.
func (f *facts) upgradedTo(u *Update) bool {
	if f.version == nil || u.FromRelease != "" || u.From == u.To || len(f.version.Status.History) == 0 {
		return false
	}
	history := f.version.Status.History
	return slices.ContainsFunc(history[:len(history)-1], func(entry configv1.UpdateHistory) bool {
		return entry.Version == u.ToRelease && !u.began.Before(entry.StartedTime.Time) &&
			(entry.CompletionTime == nil || u.began.Before(entry.CompletionTime.Time))
	})
}

func (f *facts) compare(fromName, toName string) comparison {
	from, to := f.configs[fromName], f.configs[toName]
	switch {
	case fromName == "":
		return comparison{unknown: "the config before is not on record"}
	case fromName == toName:
		return comparison{}
	case from == nil || from.Stripped():
		return comparison{unknown: "what differed is unknown, since " + fromName + " is gone or was not read"}
	case to == nil || to.Stripped():
		return comparison{unknown: "what differed is unknown, since " + toName + " is gone or was not read"}
	}
	changes, err := diff.Compare(from, to, false)
	if err != nil {
		return comparison{unknown: "what differed is unknown: " + err.Error()}
	}
	// Compare has parsed both.
	before, _ := diff.Items(from)
	after, _ := diff.Items(to)
	owners := diff.Owners(f.sources, mco.RenderRulesOf(to.Release()))
	var c comparison
	for _, change := range changes {
		var givers []*mco.Config
		i := slices.IndexFunc(owners, func(o diff.Ownership) bool { return o.Kind == change.Kind && o.Name == change.Name })
		if i >= 0 && change.Status != diff.Removed {
			givers = giversOf(owners[i], contentsIn(before, change), contentsIn(after, change))
		}
		c.changes, c.givers = append(c.changes, Difference{change.Kind, change.Name, change.Status}), append(c.givers, givers)
	}
	return c
}

func contentsIn(items []diff.Item, change diff.Change) (contents []byte) {
	if i := slices.IndexFunc(items, func(item diff.Item) bool { return item.Kind == change.Kind && item.Name == change.Name }); i >= 0 {
		contents, _ = diff.ContentsOf(items[i])
	}
	return contents
}

func giversOf(owner diff.Ownership, before, after []byte) (givers []*mco.Config) {
	for i, setter := range owner.Setters {
		given, _ := diff.ContentsOf(owner.Items[i])
		if owner.Accumulates() && holdsAll(after, given) && !holdsAll(before, given) {
			givers = append(givers, setter)
		} else if !owner.Accumulates() && bytes.Equal(given, after) {
			// Of several that give the same, the last one counts.
			givers = []*mco.Config{setter}
		}
	}
	return givers
}

func holdsAll(whole, part []byte) bool {
	words := strings.Fields(string(whole))
	return !slices.ContainsFunc(strings.Fields(string(part)), func(word string) bool { return !slices.Contains(words, word) })
}

// attribute names a source only if it was written between the older config and the update, since a rendered config does not list its sources.
func (f *facts) attribute(e *Event, c comparison) {
	u := e.Update
	u.FromRelease, u.ToRelease = f.snapshot.ReleaseOf(u.From), f.snapshot.ReleaseOf(u.To)
	u.Changes, u.Sources, u.Unknown = append([]Difference{}, c.changes...), f.recordedSources(e), c.unknown
	recorded := len(u.Sources) > 0
	var unexplained []string
	for i, change := range c.changes {
		explained := false
		for _, giver := range c.givers[i] {
			if source, fits := f.sourceFor(u, giver, fieldOf(change)); fits {
				same := func(s Source) bool {
					return (s.Name == source.Name && (s.Client == "" || s.Client == source.Client)) || s.Name == source.Owner
				}
				u.Sources = append(slices.DeleteFunc(u.Sources, same), source)
				explained = true
			}
		}
		if !explained {
			unexplained = append(unexplained, change.Name)
		}
	}
	slices.SortFunc(u.Sources, func(a, b Source) int { return cmp.Compare(a.Name, b.Name) })
	if len(unexplained) > 0 && !recorded && !u.upgrades() {
		u.Unknown = "the source of " + mco.ListNames(unexplained) + " is unknown, since a deleted or rewritten MachineConfig leaves no record"
	}
}

// fieldOf is the field of a MachineConfig's spec that holds a change. Each may have a client of its own.
func fieldOf(change Difference) string {
	if change.Kind == diff.Setting && slices.Contains([]string{"kernelArguments", "kernelType", "extensions", "fips", "osImageURL"}, change.Name) {
		return change.Name
	}
	return "config"
}

// renderTime is far longer than the operator takes to render a source.
const renderTime = 10 * time.Minute

// wasRendered is false of a write to a source that another one shadowed. A revert makes no new config, so that cannot be told.
func (f *facts) wasRendered(u *Update, written time.Time) bool {
	if !f.configs[u.To].CreationTimestamp.After(f.configs[u.From].CreationTimestamp.Time) || mco.RenderedFor(u.From) != mco.RenderedFor(u.To) {
		return true
	}
	return slices.ContainsFunc(f.snapshot.Configs, func(config metav1.ObjectMeta) bool {
		return mco.RenderedFor(config.Name) == mco.RenderedFor(u.To) && within(config.CreationTimestamp.Time, written, written.Add(renderTime))
	})
}

func (f *facts) sourceFor(u *Update, giver *mco.Config, field string) (source Source, fits bool) {
	var after time.Time
	// A node that changes its pool gets sources of any age.
	if mco.RenderedFor(u.From) == mco.RenderedFor(u.To) {
		after = f.configs[u.From].CreationTimestamp.Time
	}
	until := u.began.Add(time.Second)
	_, written := mco.LastWrite(giver, field)
	if written.IsZero() {
		field = "spec"
		_, written = mco.LastWrite(giver, field)
	}
	if written.IsZero() || !within(written, after, until) {
		// It may have been written again since, or the dump lacks managedFields. Then only its creation can show that it was new.
		return Source{Name: giver.Name}, !giver.CreationTimestamp.IsZero() && within(giver.CreationTimestamp.Time, after, until)
	} else if !f.wasRendered(u, written) {
		return source, false
	}
	if source = f.lastWrite(giver, field); !within(source.Written, after, until) {
		source.Client, source.Written = "", time.Time{}
	}
	return source, true
}

// recordedSources are those that a rollout's record names, or that the pool shows to be gone while it is between the two configs.
func (f *facts) recordedSources(e *Event) []Source {
	sources := []Source{}
	for _, r := range f.rollouts {
		if r.Revision == e.Revision && e.Update.From != e.Update.To {
			for _, source := range r.Sources {
				sources = append(sources, Source{Name: source.Name, Removed: source.Action() == "delete"})
			}
		}
	}
	if len(sources) > 0 || f.pool == nil || f.pool.Status.Configuration.Name != e.Update.From || f.pool.Spec.Configuration.Name != e.Update.To {
		return sources
	}
	for _, was := range f.pool.Status.Configuration.Source {
		if !mco.Lists(f.pool.Spec.Configuration.Source, was.Name) {
			sources = append(sources, Source{Name: was.Name, Removed: true})
		}
	}
	return sources
}

func (u *Update) upgrades() bool {
	return u.FromRelease != "" && u.ToRelease != "" && u.FromRelease != u.ToRelease
}

// String is the update in one line.
func (u *Update) String() string {
	move := "from " + u.From + " to " + u.To
	switch {
	case u.From == "":
		move = "into " + u.To
	case u.From == u.To:
		move = "staying on " + u.To
	case u.upgrades():
		move += ", which is from release " + u.FromRelease + " to " + u.ToRelease
	}
	var changes, sources []string
	for _, change := range u.Changes {
		changes = append(changes, change.Name+" "+change.Status)
	}
	for _, source := range u.Sources {
		sources = append(sources, source.String())
	}
	if len(sources) > 0 {
		sources[0] = "through " + sources[0]
	}
	return joined("; ", joined(": ", move, mco.ListNames(changes)), mco.ListNames(sources), u.Unknown)
}

// String names the source and its client.
func (s Source) String() string {
	name := s.Name
	if s.Owner != "" {
		name += " of " + s.Owner
	}
	switch {
	case s.Removed:
		return name + " (removed)"
	case s.Client == "":
		return name + " (client unknown)"
	}
	return name + " (written by " + s.Client + ")"
}
