package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
)

// AdoptOptions names the edits to keep in Paths. The target's nodes must be of one pool.
type AdoptOptions struct {
	Options
	ops.ChangeOptions
}

// Adoption is what was done, or would be.
type Adoption struct {
	Plan ops.Plan `json:"plan"`
	Pool string   `json:"pool"`
	// MachineConfigs hold the edits, one for each path.
	MachineConfigs []string `json:"machineConfigs"`
	// Nodes has the resets that this run made.
	Nodes      []reset.Node `json:"nodes"`
	PoolPaused bool         `json:"poolPaused"`
}

// adoptRecord is what a later run can no longer read off the nodes.
type adoptRecord struct {
	Paths          []string `json:"paths"`
	MachineConfigs []string `json:"machineConfigs"`
	Nodes          []string `json:"nodes"`
	PausedPool     bool     `json:"pausedPool"`
	// PausedOthers are the other pools that select the configs, and that the adoption paused.
	PausedOthers []string `json:"pausedOthers,omitempty"`
	// Targets has that of each selecting pool when the plan was agreed to.
	Targets map[string]string `json:"targets,omitempty"`
	// Rendered is set once the pool's target has the edits.
	Rendered string `json:"rendered,omitempty"`
}

type adopter struct {
	*examiner
	*plan.Plan
	target *ops.Cluster
	change ops.ChangeOptions
	pool   *mco.Pool
	// labels are those of the configs, and pools are all that select them, with pool first.
	labels  map[string]string
	pools   []*mco.Pool
	records record.Store[adoptRecord]
	record  adoptRecord
	edits   []edit
	result  Adoption
}

var adoptChecks = []string{"gitops", "upgrade", "pending-changes", "secrets"}

// resetChecks are those of a reset that an adoption lets the user skip.
var resetChecks = []string{"availability", "update-in-flight", "os-state", "credentials"}

// Adopt makes a MachineConfig of each edit, and resets the drifted nodes to the
// result, since their daemons would refuse to move. Run again, it carries on.
func Adopt(ctx context.Context, target *ops.Cluster, options AdoptOptions) (_ *Adoption, err error) {
	a := &adopter{target: target, change: options.ChangeOptions, result: Adoption{Nodes: []reset.Node{}}}
	if len(options.Paths) == 0 {
		return nil, errors.New("name the path to adopt")
	}
	if a.examiner, err = newExaminer(target, options.Options, func(line string) { a.Report(line) }); err != nil {
		return nil, err
	}
	title := "Adopt " + mco.ListNames(options.Paths) + " from " + options.Target.String()
	if a.Plan, err = plan.New(a.cluster, a.change, title, slices.Concat(adoptChecks, plan.ConfigChecks, resetChecks)...); err != nil {
		return nil, err
	}
	defer a.nodes.Close(ctx)
	exams, err := a.examineTarget(ctx)
	if err == nil {
		err = a.build(ctx, exams)
	}
	if err == nil {
		err = a.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	if options.DryRun == "" {
		a.nodes.Sweep(ctx)
	}
	a.result.Plan, a.result.Pool, a.result.MachineConfigs, a.result.PoolPaused = a.Summary, a.pool.Name, a.record.MachineConfigs, !a.record.PausedPool
	return &a.result, nil
}

func (a *adopter) build(ctx context.Context, exams []*exam) error {
	a.pool = a.snapshot.PoolOf(exams[0].node)
	if a.pool == nil || slices.ContainsFunc(exams, func(x *exam) bool { return a.snapshot.PoolOf(x.node) != a.pool }) {
		return errors.New("a MachineConfig is for a pool, and these nodes are not all in one; name pool/NAME")
	}
	if err := a.findPools(); err != nil {
		return err
	}
	a.records = record.Of(a.cluster, state.Kind[adoptRecord]{Name: "adopt", Version: 1}, a.pool.Name)
	a.StepsKeepTime, a.Recheck, a.Abandon = true, a.recheck, a.abandon
	earlier, err := a.records.Load(ctx)
	if err != nil {
		return err
	}
	a.record = adoptRecord{Paths: a.options.Paths}
	if earlier != nil && earlier.Rendered != "" && earlier.Rendered == a.pool.Spec.Configuration.Name && slices.Equal(earlier.Paths, a.options.Paths) {
		a.record = *earlier
		a.Notef("This carries on from an interrupted adoption, whose result is %s.", earlier.Rendered)
	} else if err := a.findEdits(ctx, exams); err != nil {
		return err
	}
	a.claimPools(earlier)
	a.check(ctx, exams, earlier)
	a.Add(plan.Step{Description: "Record the adoption", Do: func(ctx context.Context) error { return a.records.Save(ctx, a.record) }}, record.Permissions)
	a.planPauses()
	if err := a.planEdits(ctx); err != nil {
		return err
	}
	a.warnOfOtherEdits(exams)
	a.planResets()
	a.planUnpauses()
	a.Add(plan.Step{Description: "Delete the record", Do: a.records.Delete})
	return nil
}

func (a *adopter) findEdits(ctx context.Context, exams []*exam) error {
	sources, err := a.cluster.ConfigsNamed(ctx, a.snapshot, a.snapshot.SourceNames(a.pool))
	if err != nil {
		return err
	}
	for _, given := range a.options.Paths {
		found, err := a.editOf(given, exams, sources)
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		a.edits, a.record.MachineConfigs = append(a.edits, found), append(a.record.MachineConfigs, found.config.Name)
		a.record.Nodes = slices.Compact(slices.Sorted(slices.Values(append(a.record.Nodes, found.nodes...))))
	}
	return nil
}

// check runs for an interrupted adoption too, since anything may have happened behind its pause.
func (a *adopter) check(ctx context.Context, exams []*exam, earlier *adoptRecord) {
	a.Check("other-rollout", a.otherRollout(ctx, a.pools))
	a.Check("pending-changes", a.pendingChanges(ctx, exams, earlier))
	for _, pool := range a.held() {
		if pool.Spec.Paused {
			continue
		}
		a.Check("gitops", plan.GitOps("pool", pool, "set spec.paused to true, and run this again"))
		if err := a.snapshot.ArbiterWaits(pool); err != nil {
			a.Check("arbiter", err)
		}
	}
	upgrading, err := a.cluster.Upgrading(ctx)
	if upgrading {
		err = errors.New("the cluster is upgrading, so the pool's next config may be of another release; repair the drift or wait")
	}
	a.Check("upgrade", err)
	// The resets that are left make their own checks.
	if len(a.edits) == 0 {
		return
	}
	var failures, unparsed []lint.Warning
	for _, e := range a.edits {
		failures, unparsed = append(failures, e.failures...), append(unparsed, e.unparsed...)
	}
	a.CheckConfigs(failures, unparsed)
	// The config to come differs only in files, so a reset to the present one meets the same obstacles.
	options := a.resetOptions("")
	options.Target.Nodes, options.DryRun = a.record.Nodes, plan.DryRunClient
	_, err = reset.Run(ctx, a.target, options)
	if refused, ok := errors.AsType[*plan.RefusedError](err); ok {
		for _, check := range refused.Failed {
			a.Check(check.Name, errors.New(check.Message))
		}
		return
	}
	a.Check("reset", err)
	updates := a.updatesOf(a.snapshot, a.held()...)
	updates.AtOnce = a.inResetOrder()[:1]
	a.Check("availability", a.cluster.AdmitUpdates(ctx, a.snapshot, updates))
}

func (a *adopter) warnOfOtherEdits(exams []*exam) {
	var warnings, risks plan.Alike
	for _, x := range exams {
		if x.reading == nil || !slices.Contains(a.record.Nodes, x.Name) {
			continue
		}
		others := slices.DeleteFunc(ondisk.Repair(x.entries, x.reading.Disk).Paths(), a.covers)
		for _, file := range x.keyFiles {
			if len(x.keyring.Keys) > 0 {
				warnings.Add(x.Name, "The reset also puts the config's SSH keys back, for "+file.Path+": "+file.String()+".")
			}
		}
		if len(others) > 0 {
			warnings.Add(x.Name, "The reset also saves and overwrites "+mco.ListNames(others)+"; repeat --adopt to keep more.")
		}
		if edited := ondisk.EditedCredentials(others, x.reading.Disk, x.entries); len(edited) > 0 {
			risks.Add(x.Name, ondisk.CredentialsWarning(edited))
		}
	}
	a.Warnings = append(a.Warnings, warnings.Lines()...)
	if lines := risks.Lines(); len(lines) > 0 {
		a.Risk("credentials", strings.Join(lines, "\n"))
	}
}
