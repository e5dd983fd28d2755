package doctor

import (
	"context"
	"errors"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
)

// UpgradeOptions says which upgrade to check.
type UpgradeOptions struct {
	// To is a version such as 4.20 or 4.20.3. Without it, the next minor release is checked.
	To string
	// ReadNodes looks for drift and a full /boot on every node.
	ReadNodes bool
	Nodes     ops.NodeOptions
	// ShowSecrets allows a remedy that holds one.
	ShowSecrets bool
	Progress    func(string)
}

// Readiness says what would become of an upgrade.
type Readiness struct {
	From    string  `json:"from"` // The version that the cluster is on, or is upgrading to. It is "" if that is not known.
	To      string  `json:"to"`   // The version that was checked.
	Verdict Verdict `json:"verdict"`
	// Findings has what blocks first, then what stalls, and then what only warns.
	Findings []Finding `json:"findings"`
	Notes    []string  `json:"notes"` // They tell of what is not a problem for this upgrade.
	// Unchecked names what was not judged, and why.
	Unchecked []string   `json:"unchecked"`
	Unread    []ops.Gap  `json:"unread"` // What could not be read, and so is missing from this result.
	Estimates []Estimate `json:"estimates"`
	// Sequence is the control-plane-only upgrade, if an EUS release was named and the cluster has pools to pause.
	Sequence []Step `json:"sequence"`
}

// Verdict is the worst impact among the findings.
type Verdict string

// The values of Verdict. One that is Incomplete comes with ErrIncomplete.
const (
	Ready      Verdict = "ready"
	Incomplete Verdict = "incomplete"
	WouldStall Verdict = "stalls"
	Blocked    Verdict = "blocked"
)

// Impact is what a Finding does to an upgrade.
type Impact = rules.Impact

// The values of Impact.
const (
	Blocks = rules.Blocks
	Stalls = rules.Stalls
	Warns  = rules.Warns
)

// Estimate is a guess at what the upgrade costs a pool.
type Estimate = rules.Estimate

// Step is one line of a control-plane-only upgrade.
type Step = rules.Step

// CheckUpgrade runs doctor's rules and those of an upgrade. It returns ErrIncomplete as Run does.
func CheckUpgrade(ctx context.Context, target *ops.Cluster, options UpgradeOptions) (*Readiness, error) {
	if err := rules.ValidTarget(options.To); err != nil {
		return nil, err
	}
	r, u := &reader{Cluster: cluster.Of(target)}, &rules.Upgrade{}
	r.facts.Upgrade = u
	examining := Options{ReadNodes: options.ReadNodes, Nodes: options.Nodes, ShowSecrets: options.ShowSecrets, Progress: options.Progress}
	_, err := r.gather(ctx, examining)
	if err != nil {
		return nil, err
	}
	if u.Path, err = rules.PathTo(r.facts, options.To); err != nil {
		return nil, err
	}
	if options.ReadNodes && !r.Offline() {
		if err := r.readDrift(ctx, target, options.Nodes); err != nil {
			return nil, err
		}
	}
	judged := rules.RunBeforeUpgrade(r.facts, examining.judging())
	result := &Readiness{
		From: u.From, To: u.To, Verdict: Ready, Findings: judged.Findings, Notes: judged.Notes, Unchecked: judged.Unchecked,
		Unread: r.gaps.List(), Estimates: judged.Estimates, Sequence: judged.Sequence,
	}
	has := func(impact Impact) bool {
		return slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Impact == impact })
	}
	switch {
	case has(Blocks):
		result.Verdict = Blocked
	case has(Stalls):
		result.Verdict = WouldStall
	default:
		if r.missed = append(r.missed, couldHideAStall(result.Unread)...); len(r.missed) > 0 {
			result.Verdict = Incomplete
		}
	}
	return result, r.incomplete()
}

// couldHideAStall is stricter than doctor: only what new machines need may be missing. Offline files need only hold pools and nodes.
func couldHideAStall(gaps []ops.Gap) (things []string) {
	for _, gap := range gaps {
		aside := slices.Contains([]string{userData, serverCA, cluster.MachineSets.Resource}, gap.What)
		vital := gap.What == cluster.Pools.Resource || gap.What == cluster.Nodes.Resource
		if vital || (!gap.NotCaptured() && (!aside || !gap.Forbidden())) {
			things = append(things, gap.What)
		}
	}
	return things
}

func (r *reader) simulateDrains(ctx context.Context) {
	pdbs := list[mco.PDB](ctx, r, cluster.PDBs, "")
	drain := mco.NewDrain(pdbs, r.Now())
	read := r.gaps.Note(cluster.Pods.Resource, r.AddPods(ctx, drain, ""))
	if u := r.facts.Upgrade; pdbs != nil || read {
		u.Drain, u.BudgetsKnown, u.AllPods = drain, pdbs != nil, read && !r.Offline()
	}
}

func (r *reader) readBlockers(ctx context.Context) {
	u := r.facts.Upgrade
	config, err := cluster.Get[configv1.Node](ctx, r.Cluster, cluster.NodeConfigs, "", "cluster")
	r.gaps.Note("the cgroup mode", err)
	u.NodeConfig = config
	u.ImagePolicies = listRare[mco.Object](ctx, r, cluster.ClusterImagePolicies, "")
	u.NodeHealthChecks = listRare[mco.Object](ctx, r, cluster.NodeHealthChecks, "")
}

// readDrift asks drift itself, so that the two cannot disagree.
func (r *reader) readDrift(ctx context.Context, target *ops.Cluster, nodes ops.NodeOptions) error {
	found, err := drift.Run(ctx, target, drift.Options{Target: ops.Target{All: true}, Nodes: nodes})
	if err != nil {
		return err
	}
	r.facts.Upgrade.Drift = map[string][]string{}
	var unread, noBoot []string
	for _, n := range found.Nodes {
		for _, difference := range mco.Filter(n.Differences, func(d drift.Difference) bool { return d.Degrades }) {
			r.facts.Upgrade.Drift[n.Name] = append(r.facts.Upgrade.Drift[n.Name], difference.Path+" differs ("+string(difference.Kind)+")")
		}
		if n.Error != "" || n.State == drift.Working {
			unread = append(unread, n.Name)
		}
		if disk, read := r.facts.Disks[n.Name]; read && !disk.BootRead {
			noBoot = append(noBoot, n.Name)
		}
	}
	if len(unread) > 0 {
		r.requested("the drift of "+mco.ListNames(unread), errors.New(r.Advice.MCO("drift --all").String()+" says why"))
	}
	if len(noBoot) > 0 {
		r.requested("the room in /boot of "+mco.ListNames(noBoot), errors.New("stat did not answer"))
	}
	return nil
}
