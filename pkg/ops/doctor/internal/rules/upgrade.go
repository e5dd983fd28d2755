package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Upgrade is what upgrade check reads besides doctor's facts. What could not be read is left at its zero value.
type Upgrade struct {
	Path
	// Drain is nil if neither PDBs nor pods are known. AllPods says that it was given the pods of the whole cluster.
	Drain                 *mco.Drain
	BudgetsKnown, AllPods bool

	NodeConfig                      *configv1.Node
	ImagePolicies, NodeHealthChecks []*mco.Object
	// Drift holds, by node, what the daemon's validation would fail on. It is nil unless the nodes were read.
	Drift map[string][]string
}

// Path is the way from one version to another.
type Path struct {
	// From and To are as the cluster and the user spell them. From is "" if it is not known, and To then may be too.
	From, To string
	// Hops are the minor releases on the way, with that of To. There are none within one minor release.
	Hops []mco.Minor
	// Arrived says that the control plane is on To, or on its way there.
	Arrived bool
	// ControlPlaneOnly says that the user has named an EUS release which the control plane, or a paused pool, has yet to reach.
	ControlPlaneOnly bool
}

// newestKnown is the last release whose blockers the rules know.
var newestKnown = mco.Minor{Major: 5}

var wholeVersion = pattern(`^v?\d+\.\d+(\.\d+([-+][\w.+-]+)?)?$`)

// ValidTarget takes "", which stands for the next minor release.
func ValidTarget(to string) error {
	if to != "" && (mco.MinorOf(to) == mco.Minor{} || !wholeVersion().MatchString(to)) {
		return fmt.Errorf("%q is no release of OpenShift; give one such as 4.20 or 4.20.3", to)
	}
	return nil
}

// PathTo starts at the version that the cluster is on, or is upgrading to.
func PathTo(f Facts, to string) (Path, error) {
	p := Path{From: cmp.Or(f.clusterRelease(), f.Release()), To: strings.TrimPrefix(to, "v")}
	from, target := mco.MinorOf(p.From), mco.MinorOf(to)
	switch {
	case from == mco.Minor{}:
		return Path{To: p.To}, nil
	case to == "":
		target = from.Next()
		p.To = target.String()
	case target.Before(from) || (target == from && p.To != target.String() && earlierPatch(p.To, p.From)):
		return p, fmt.Errorf("the cluster is on %s, and cannot go back to %s; give a later release", p.From, p.To)
	}
	p.Hops = from.HopsTo(target)
	p.Arrived = p.To == p.From || p.To == from.String()
	workersDue := p.Arrived && slices.ContainsFunc(f.Pools, func(pool *mco.Pool) bool {
		own := mco.MinorOf(f.ReleaseOf(pool.Status.Configuration.Name))
		return pool.Spec.Paused && own != mco.Minor{} && own.Before(from)
	})
	p.ControlPlaneOnly = to != "" && (len(p.Hops) > 0 || workersDue) && target.EUS() && !strings.Contains(p.From, "okd")
	return p, nil
}

func earlierPatch(a, b string) bool {
	first, firstErr := version.ParseGeneric(a)
	second, secondErr := version.ParseGeneric(b)
	return firstErr == nil && secondErr == nil && first.LessThan(second)
}

// minor reports an upgrade that Upgradeable=False would refuse. One from an unknown release is taken to be such.
func (p Path) minor() bool { return len(p.Hops) > 0 || p.From == "" }

// leaves reports whether the upgrade goes from the minor release, or one before it, to a later one. It may if the path is not known.
func (p Path) leaves(minor int) bool {
	release := mco.Minor{Major: 4, Minor: minor}
	return p.From == "" || (len(p.Hops) > 0 && !release.Before(mco.MinorOf(p.From)) && release.Before(p.Hops[len(p.Hops)-1]))
}

// WantedBeforeUpgrade names the configs whose contents the rules of an upgrade need.
func WantedBeforeUpgrade(s *mco.Snapshot) (names []string) {
	for _, pool := range s.Pools {
		names = append(names, pool.Spec.Configuration.Name, pool.Status.Configuration.Name)
	}
	return append(names, s.SourceNames(s.Pools...)...)
}

// Impact is what a finding does to an upgrade.
type Impact string

// The cluster refuses to start an upgrade that is blocked. One that stalls starts, and some pool does not finish.
const (
	Blocks Impact = "blocks"
	Stalls Impact = "stalls"
	Warns  Impact = "warns"
)

// reportImpact starts a finding of an upgrade's rule.
func (e *exam) reportImpact(impact Impact, nodes []mco.Node, summary string, args ...any) *Finding {
	f := e.reportNodes(Error, nodes, summary, args...)
	f.Impact = impact
	return f
}

func (e *exam) cannotCheck(format string, args ...any) {
	e.unchecked = appendNew(e.unchecked, fmt.Sprintf(format, args...))
}

// Readiness is the verdict of the rules on an upgrade.
type Readiness struct {
	Findings         []Finding
	Notes, Unchecked []string
	Estimates        []Estimate
	Sequence         []Step
}

// RunBeforeUpgrade runs doctor's rules, and then those of the upgrade. What blocks comes first, and then what stalls.
func RunBeforeUpgrade(facts Facts, options Options) Readiness {
	e := examine(facts, options)
	for _, f := range e.findings {
		if f.Impact = cmp.Or(f.Impact, impactOf(e, f)); f.Impact == Warns {
			f.Severity = Warning
		} else {
			f.Severity = Error
		}
	}
	if e.Operator != nil && explained(e, conditionOf(e.Operator.Status.Conditions, configv1.OperatorUpgradeable, false).Reason) {
		e.findings = slices.DeleteFunc(e.findings, func(f *Finding) bool { return f.ID == upgradeBlocked })
	}
	if u := e.Upgrade; u.From == "" {
		e.cannotCheck("kubelet skew, since the cluster's release is not known; the blockers of every release were looked for")
	} else if newestKnown.Before(mco.MinorOf(u.To)) {
		e.cannotCheck("the blockers of releases after %s, which this version of the plugin does not know", newestKnown)
	}
	e.cannotCheck("alerts and the known risks of the target, which %s shows", e.Advice.OC("adm upgrade recommend"))
	r := Readiness{Sequence: sequence(e), Estimates: estimates(e), Findings: e.inOrder()}
	r.Notes, r.Unchecked = e.notes, e.unchecked
	rank := func(f Finding) int { return slices.Index([]Impact{Blocks, Stalls, Warns}, f.Impact) }
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return rank(a) - rank(b) })
	return r
}

// impactOf judges a finding of doctor's. An error stalls, unless it concerns only machines that are yet to be made.
func impactOf(e *exam, f *Finding) Impact {
	degrades := slices.ContainsFunc(e.Pools, func(p *mco.Pool) bool { return f.names("pool", p.Name) && poolDegraded(e, p) })
	switch {
	case f.ID == upgradeBlocked && e.Upgrade.minor():
		return Blocks
	case f.ID == "node-config-failed" && !slices.ContainsFunc(e.Pools, func(p *mco.Pool) bool { return f.names("pool", p.Name) }):
		// Only a pool that selects the object waits for it.
		return Warns
	case f.Severity != Error || slices.ContainsFunc(registered, func(r rule) bool { return r.ID == f.ID && r.Stage == newMachines }):
		return Warns
	case degrades && e.Upgrade.minor():
		return Blocks
	}
	return Stalls
}

func poolDegraded(e *exam, pool *mco.Pool) bool {
	return slices.ContainsFunc(e.members[pool], mco.Node.Degraded) || slices.ContainsFunc([]mcfgv1.MachineConfigPoolConditionType{
		mcfgv1.MachineConfigPoolDegraded, mcfgv1.MachineConfigPoolNodeDegraded, mcfgv1.MachineConfigPoolRenderDegraded,
	}, func(kind mcfgv1.MachineConfigPoolConditionType) bool { return mco.ConditionOf(pool, kind).Type != "" })
}
