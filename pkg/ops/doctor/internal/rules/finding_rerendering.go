package rules

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "config-rerendered", Order: 66, Stage: breaksLater, Find: findRerendering,
	Meaning: "A pool's last five configs came at even intervals of ten minutes to a day, and the next is not overdue. Each one updates all its nodes.",
	Remedy:  "Shows what differs between the last two.",
})

// clockwork gives a pool's newest configs, oldest first, if they came at intervals too even for people.
func clockwork(s *mco.Snapshot, pool *mco.Pool) (renders []metav1.ObjectMeta, interval time.Duration) {
	const count = 5
	renders = mco.Filter(s.Configs, func(c metav1.ObjectMeta) bool { return mco.RenderedFor(c.Name) == pool.Name })
	if len(renders) < count {
		return nil, 0
	}
	slices.SortFunc(renders, func(a, b metav1.ObjectMeta) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	renders = renders[len(renders)-count:]
	interval = renders[count-1].CreationTimestamp.Sub(renders[0].CreationTimestamp.Time) / (count - 1)
	for i := 1; i < count; i++ {
		if gap := renders[i].CreationTimestamp.Sub(renders[i-1].CreationTimestamp.Time); (gap - interval).Abs() > interval/10 {
			return nil, 0
		}
	}
	if interval < 10*time.Minute || interval > 25*time.Hour || renders[count-1].Name != pool.Spec.Configuration.Name {
		return nil, 0
	}
	return renders, interval
}

func findRerendering(e *exam) {
	for _, pool := range e.Pools {
		renders, interval := clockwork(e.Snapshot, pool)
		if renders == nil || e.lasted(renders[len(renders)-1].CreationTimestamp.Time, 2*interval) {
			continue
		}
		before, last := renders[len(renders)-2].Name, renders[len(renders)-1].Name
		f := e.report(Warning, "pool/%s gets a new config every %s, so some program keeps changing a source", pool.Name, duration.HumanDuration(interval))
		f.about("pool", pool.Name).show("its last %d configs came at that interval, from %s to %s", len(renders), renders[0].Name, last)
		showChanges(e, f, pool, before, last)
		f.advise("Each one updates all its nodes, with a reboot unless the node disruption policy spares that. Find what keeps changing, and what writes it.")
		f.advise("If it is a token or a certificate in one of the operator's own configs, look for a known fault of the release.")
		f.run(e.Advice.MCO("diff {name} {name}", before, last))
	}
}
