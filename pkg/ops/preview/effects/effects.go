// Package effects works out what the operator would make of a change, and what the nodes would go through. It is pure.
package effects

import (
	"cmp"
	"maps"
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"
	"golang.org/x/sync/errgroup"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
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
	// OwnPolicy is the admin's part of Policy, or nil where that is not known.
	OwnPolicy *operatorv1.NodeDisruptionPolicyConfig
	// Streams is nil where the cluster has none, or they are not known.
	Streams *mco.Streams
	// LayeredUnread says that a live cluster did not tell which pools are layered.
	LayeredUnread bool
	// Partial marks offline files, which may lack some configs that the cluster has.
	Partial bool
	// Objects are those that generate configs, and Unread lists their kinds that could not be read.
	Objects []*mco.Object
	Unread  []string
	// ReleaseImage is "" where it is not known.
	ReleaseImage string
}

// Result is a whole preview.
type Result struct {
	Pools    []Pool
	Warnings []lint.Warning
	Rejected []generated.Rejection
	Sparing  *Sparing
}

// Verdict is what becomes of a pool.
type Verdict string

// The verdicts.
const (
	Unchanged      Verdict = "unchanged"
	OK             Verdict = "ok"
	Irreconcilable Verdict = "irreconcilable"
	Invalid        Verdict = "invalid"
	Blocked        Verdict = "blocked"
	Unknown        Verdict = "unknown"
)

// Pool is the preview for one pool.
type Pool struct {
	Name string `json:"name"`
	// An irreconcilable config is valid, but not for running nodes. A blocked pool renders nothing until an object is mended.
	// With unknown, the pool's rendered config or sources could not be read.
	Verdict Verdict `json:"verdict"`
	// Current is the pool's present target, and Rendered the one after the change.
	Current  string `json:"current"`
	Rendered string `json:"rendered"`
	// Exact says that the present sources rendered to the present target's content.
	Exact  bool `json:"exact"`
	Reboot bool `json:"reboot"` // Whether its nodes would reboot.
	Drain  bool `json:"drain"`  // Whether they would be drained.
	// Build says that the operator would first build a layered image.
	Build bool `json:"build,omitempty"`
	// Nodes counts those that would be updated, and MaxUnavailable how many at a time.
	Nodes          int  `json:"nodes"`
	MaxUnavailable int  `json:"maxUnavailable"`
	Paused         bool `json:"paused"`
	Waiting        int  `json:"waiting"` // How many nodes have an earlier update waiting behind the pause.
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
	proposal    proposal
	generated   generated.Prediction
	showSecrets bool
	// before and after hold the configs, and next the nodes and pools after the change.
	before, after []*mco.Config
	next          *mco.Snapshot
	// members holds the nodes of each pool after the change.
	members  map[*mco.Pool][]mco.Node
	warnings lint.Warnings
}

// Of previews every pool. The edits are of objects that the API server would take. It fails only on a change that is over the limit.
func Of(cluster Cluster, edits []mco.Edit, showSecrets bool) (Result, error) {
	f := &previewer{Cluster: cluster, proposal: proposalOf(edits), showSecrets: showSecrets}
	if err := checkSize(f.proposal); err != nil {
		return Result{}, err
	}
	f.next = f.proposal.applyTo(cluster.Snapshot)
	f.members = f.next.MembersByPool()
	f.generated = generated.Predict(generated.Cluster{
		Release: f.release(), ReleaseImage: f.ReleaseImage, OSImage: f.Defaults.OSImage,
		Pools: f.Pools, Configs: f.Bodies, Objects: f.Objects, Unread: f.Unread,
	}, edits, f.next.Pools)
	after := maps.Clone(cluster.Bodies)
	for name, proposed := range f.proposal.configs {
		after[name] = proposed.Config
	}
	for _, name := range f.proposal.deletes {
		delete(after, name)
	}
	f.before, f.after = byName(cluster.Bodies), byName(f.generated.ApplyTo(after))
	applyPolicy(f)
	warnOfProposal(f)
	warnOfOSConfigs(f)
	f.warnings.Add(f.generated.Warnings...)
	pools, warnings := make([]Pool, len(f.next.Pools)), make([][]lint.Warning, len(f.next.Pools))
	// A render takes long enough to be worth a core, unless its memory would count several times.
	var group errgroup.Group
	if group.SetLimit(4); isLarge(slices.Concat(f.before, f.after)) {
		group.SetLimit(1)
	}
	for i, pool := range f.next.Pools {
		own := *f
		own.warnings = lint.Warnings{}
		group.Go(func() error {
			pools[i] = previewPool(&own, pool)
			warnings[i] = own.warnings.List()
			return nil
		})
	}
	_ = group.Wait()
	warnOfArbiter(f, pools)
	f.warnings.Add(slices.Concat(warnings...)...)
	return Result{pools, f.warnings.List(), f.generated.Rejected, sparingOf(f, pools)}, nil
}

func (f *previewer) release() string { return cmp.Or(f.Release(), f.Defaults.Release) }

func byName[T interface{ GetName() string }](objects map[string]T) []T {
	return slices.SortedFunc(maps.Values(objects), func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
}

// where names a field of a source: in its file if it is proposed, else in the cluster.
func (f *previewer) where(source *mco.Config, field string) string {
	if proposed, found := f.proposal.configs[source.Name]; found {
		return proposed.edit.Place(field)
	} else if written, found := f.generated.Written[source.Name]; found {
		return written.From
	}
	return mco.Edit{Kind: mco.KindConfig, Name: source.Name}.Place(field)
}

func (f *previewer) isProposed(source *mco.Config) bool {
	return f.proposal.configs[source.Name].Config == source
}

func (f *previewer) isPredicted(source *mco.Config) bool {
	return f.generated.Written[source.Name].Config == source
}
