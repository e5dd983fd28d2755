// Package rules finds why pools and nodes are stuck, and the commands that repair them. It does no I/O.
//
// Each finding_*.go file registers its own rules, so a new finding is one new file.
package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// rule is one kind of finding. It needs Find, or Match and Explain, or all three.
type rule struct {
	ID string
	// Order is its place in a report. A cause comes before its effects.
	Order int
	// Meaning, Remedy and the optional Details make its entry in docs/findings.md.
	Meaning, Remedy, Details string
	Stage                    stage
	// Find looks at all the facts.
	Find func(e *exam)
	// Match recognises the reason of a Degraded node. The subject, such as a path, tells two causes of this kind apart.
	Match func(e *exam, node mco.Node, reason string) (subject string, ok bool)
	// MatchOrder decides between rules that match the same reason. The lowest wins, so 0 suits a very specific wording.
	MatchOrder int
	// Explain reports the nodes that Match gave the same subject.
	Explain func(e *exam, subject string, nodes []mco.Node)
}

// stage says when a rule runs. A rule sees the findings of earlier stages, and those of its own stage with a lower Order.
type stage int

const (
	causes stage = iota
	// unexplained rules report only what no cause accounts for.
	unexplained
	// newMachines and disks find what breaks later. That never explains a pool that is stuck now.
	newMachines
	disks
)

// registered is sorted by Order.
var registered []rule

func register(rules ...rule) bool {
	registered = append(registered, rules...)
	slices.SortFunc(registered, func(a, b rule) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID)) })
	return true
}

func rulesBy(key func(rule) int) []rule {
	return slices.SortedStableFunc(slices.Values(registered), func(a, b rule) int { return cmp.Compare(key(a), key(b)) })
}

// Options says what counts as stuck, and whether a remedy may hold a secret.
type Options struct {
	StuckAfter  time.Duration
	ShowSecrets bool
}

// Run returns the findings, causes first, and notes on what is not a problem or cannot be judged.
func Run(facts Facts, options Options) (findings []Finding, notes []string) {
	e := &exam{Facts: facts, Options: options, members: facts.MembersByPool(), notes: []string{}}
	e.degraded = degradedByCause(e)
	for _, r := range rulesBy(func(r rule) int { return int(r.Stage) }) {
		e.id = r.ID
		if r.Explain != nil {
			explainDegraded(e, r)
		}
		if r.Find != nil {
			r.Find(e)
		}
	}
	showJobs(e)
	findings = []Finding{}
	for _, r := range registered {
		for _, f := range e.findingsOf(r.ID) {
			if !e.ShowSecrets {
				f.withholdSecrets()
			}
			findings = append(findings, *f)
		}
	}
	return findings, e.notes
}
