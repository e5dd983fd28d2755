// Package effects works out what the operator would make of a change to
// MachineConfigs, and what the nodes would go through. It is pure.
package effects

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// Cluster is how things stand.
type Cluster struct {
	*mco.Snapshot
	// Bodies holds the configs that pools target and nodes are on, and every config that a pool, present or proposed, selects.
	Bodies map[string]*mco.Config
	// Defaults is the zero value where the ControllerConfig is not known, and Policy nil where the policy is not.
	Defaults  mco.RenderDefaults
	Policy    *mco.Policy
	Tolerated []operatorv1.IrreconcilableValidationOverridesStorage
	Layered   mco.LayeredPools
	// LayeredUnread says that a live cluster did not tell which pools are layered.
	LayeredUnread bool
	// Partial marks offline files, which may lack some configs that the cluster has.
	Partial bool
}

// Proposed is a MachineConfig from a file.
type Proposed struct {
	*mco.Config
	// Document is the object as written, and Where gives FILE:LINE of a field in it.
	Document json.RawMessage
	Where    func(field string) string
}

// Proposal is a change. Each object replaces any of its name.
type Proposal struct {
	Configs map[string]Proposed
	Pools   []*mco.Pool
	Deletes []string
}

// Verdict is what becomes of a pool.
type Verdict string

// The verdicts.
const (
	Unchanged      Verdict = "unchanged"
	OK             Verdict = "ok"
	Irreconcilable Verdict = "irreconcilable"
	Invalid        Verdict = "invalid"
	Unknown        Verdict = "unknown"
)

// Pool is the preview for one pool.
type Pool struct {
	Name string `json:"name"`
	// An irreconcilable config is valid, but not for running nodes. With unknown, the pool's rendered config or sources could not be read.
	Verdict Verdict `json:"verdict"`
	// Current is the pool's present target, and Rendered the one after the change.
	Current  string `json:"current"`
	Rendered string `json:"rendered"`
	// Exact says that the present sources rendered to the present target's content.
	Exact  bool `json:"exact"`
	Reboot bool `json:"reboot"` // Whether its nodes would reboot.
	Drain  bool `json:"drain"`  // Whether they would be drained.
	// Nodes counts those that would be updated, and MaxUnavailable how many at a time.
	Nodes          int  `json:"nodes"`
	MaxUnavailable int  `json:"maxUnavailable"`
	Paused         bool `json:"paused"`
	// What the daemon does, as the node disruption policy names it: TYPE or TYPE:SERVICE, such as Reload:crio.service.
	Actions []string `json:"actions"`
	Files   []string `json:"files"` // The paths that the daemon counts as changed.
	Units   []string `json:"units"` // The systemd units that it counts as changed.
	// Failures says why every node would fail on a config that the operator accepts.
	Failures []lint.Warning `json:"failures"`
	// BadCredentials lists the new SSH keys and certificates that do not parse.
	BadCredentials []lint.Warning `json:"badCredentials"`
	// Reasons explains the verdict, the disruption, and any doubt.
	Reasons []string      `json:"reasons"`
	Changes []diff.Change `json:"changes"` // How the rendered config would differ.
}

type previewer struct {
	Cluster
	proposal    Proposal
	showSecrets bool
	// before and after hold the configs, and next the nodes and pools after the change.
	before, after []*mco.Config
	next          *mco.Snapshot
	warnings      []lint.Warning
}

// Of previews every pool.
func Of(cluster Cluster, proposal Proposal, showSecrets bool) ([]Pool, []lint.Warning) {
	f := &previewer{Cluster: cluster, proposal: proposal, showSecrets: showSecrets, warnings: []lint.Warning{}}
	after := maps.Clone(cluster.Bodies)
	for name, proposed := range proposal.Configs {
		after[name] = proposed.Config
	}
	for _, name := range proposal.Deletes {
		delete(after, name)
	}
	f.before, f.after = byName(cluster.Bodies), byName(after)
	f.next = &mco.Snapshot{Nodes: cluster.Nodes, Pools: PoolsAfter(cluster.Pools, proposal), Advice: cluster.Advice}
	warnOfProposal(f)
	pools, warnings := make([]Pool, len(f.next.Pools)), make([][]lint.Warning, len(f.next.Pools))
	members := f.next.MembersByPool()
	// A render takes long enough to be worth a core.
	var group sync.WaitGroup
	for i, pool := range f.next.Pools {
		own := *f
		own.warnings = nil
		group.Go(func() {
			pools[i] = previewPool(&own, pool, members[pool])
			warnings[i] = own.warnings
		})
	}
	group.Wait()
	warnOfArbiter(f, pools)
	return pools, withNew(f.warnings, slices.Concat(warnings...)...)
}

// PoolsAfter puts a proposal's pools in place of those of the same name.
func PoolsAfter(present []*mco.Pool, proposal Proposal) []*mco.Pool {
	pools := map[string]*mco.Pool{}
	for _, pool := range slices.Concat(present, proposal.Pools) {
		pools[pool.Name] = pool
	}
	return byName(pools)
}

func byName[T interface{ GetName() string }](objects map[string]T) []T {
	return slices.SortedFunc(maps.Values(objects), func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}

// where names a field of a source: in its file if it is proposed, else in the cluster.
func (f *previewer) where(source *mco.Config, field string) string {
	place := "machineconfig/" + source.Name
	if proposed, found := f.proposal.Configs[source.Name]; found {
		place = proposed.Where(field) + ": " + place
	}
	if field != "" {
		place += ": " + field
	}
	return place
}

func (f *previewer) isProposed(source *mco.Config) bool {
	return f.proposal.Configs[source.Name].Config == source
}
