package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// followsFrom marks a finding that holds only because the nodes are down.
func (e *exam) followsFrom(effect *Finding, nodes ...mco.Node) {
	if e.effects == nil {
		e.effects = map[*Finding][]mco.Node{}
	}
	e.effects[effect] = nodes
}

// foldEffects moves each such finding into those that say why its nodes are down. It comes last, since other rules add to them.
func foldEffects(e *exam) {
	outages := slices.Concat(certificateFindings(e), e.findingsOf(notReady), e.findingsOf(daemonUnavailable))
	e.findings = slices.DeleteFunc(e.findings, func(effect *Finding) bool {
		var causes []*Finding
		for _, node := range e.effects[effect] {
			i := slices.IndexFunc(outages, func(f *Finding) bool { return f.names("node", node.Name) })
			if i < 0 {
				return false
			}
			causes = append(causes, outages[i])
		}
		for _, cause := range causes {
			cause.show("as an effect: %s", effect.Summary)
			for _, subject := range effect.Subjects {
				cause.Subjects = appendNew(cause.Subjects, subject)
			}
		}
		return len(causes) > 0
	})
}
