// Package rules finds why pools and nodes are stuck, and the commands that
// mend them. It is pure.
package rules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Options says what counts as stuck, and whether a remedy may hold a secret.
type Options struct {
	StuckAfter  time.Duration
	ShowSecrets bool
}

type doctor struct {
	Facts
	Options
	members  map[*mco.Pool][]mco.Node
	findings []*Finding
	notes    []string
}

// Of returns the findings, causes first, and notes on what is not a problem or cannot be judged.
func Of(facts Facts, options Options) (findings []Finding, notes []string) {
	d := &doctor{Facts: facts, Options: options, members: facts.MembersByPool(), notes: []string{}}
	degraded := d.degradedByCause()
	d.checkRenders()
	d.checkAnnotations()
	d.checkMissingConfigs(degraded)
	d.checkDegraded(degraded)
	d.checkDrains(degraded)
	d.checkReboots()
	d.checkDaemons()
	d.checkMembership()
	d.checkGenerated()
	d.checkPauses()
	d.checkAllowances()
	d.checkUnexplained()
	d.checkUserData()
	d.checkUnits()
	d.checkForceFiles()
	d.checkInstalls()
	if !d.ShowSecrets {
		for _, f := range d.findings {
			f.withholdSecrets()
		}
	}
	return sorted(d.findings), d.notes
}

func (d *doctor) note(format string, args ...any) {
	d.notes = appendNew(d.notes, fmt.Sprintf(format, args...))
}

// lasted is false if the start is not known.
func (d *doctor) lasted(since time.Time, least time.Duration) bool {
	return !since.IsZero() && d.Now.Sub(since) >= least
}

// forHowLong gives " for 5m", or "" if the start is not known.
func (d *doctor) forHowLong(since time.Time) string {
	if !d.lasted(since, 0) {
		return ""
	}
	return " for " + duration.HumanDuration(d.Now.Sub(since))
}

// aboutNodes makes the nodes and their pools subjects of a finding.
func (d *doctor) aboutNodes(f *Finding, nodes []mco.Node) {
	f.about("node", mco.NodeNames(nodes)...)
	for _, pool := range d.poolsOf(nodes) {
		f.about("pool", pool.Name)
	}
}

func (d *doctor) poolsOf(nodes []mco.Node) []*mco.Pool {
	var pools []*mco.Pool
	for _, node := range nodes {
		if pool := d.PoolOf(node); pool != nil && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	return pools
}

func (d *doctor) reported(kind, name string) bool {
	return slices.ContainsFunc(d.findings, func(f *Finding) bool { return slices.Contains(f.Subjects, kind+"/"+name) })
}

func (d *doctor) upgrading() bool { return d.Version != nil && mco.Upgrading(d.Version) }

// who names one node, and counts several.
func who(nodes []mco.Node) string {
	if len(nodes) == 1 {
		return nodes[0].Name
	}
	return mco.Count(len(nodes), "node")
}

func keysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
