package drift

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/plan"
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
	// Rendered is set once the pool's target has the edits.
	Rendered string `json:"rendered,omitempty"`
}

type adopter struct {
	*examiner
	*plan.Plan
	target  *ops.Cluster
	change  ops.ChangeOptions
	pool    *mco.Pool
	records plan.Record[adoptRecord]
	record  adoptRecord
	edits   []edit
	result  Adoption
}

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
	if a.Plan, err = plan.New(a.cluster, a.change, title, append([]string{"gitops", "upgrade", "pending-changes"}, resetChecks...)...); err != nil {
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
	a.records = plan.Record[adoptRecord]{Cluster: a.cluster, Kind: "adopt", Subject: a.pool.Name}
	a.Locks, a.StepsKeepTime, a.Abandon = []string{"adopt-" + a.pool.Name}, true, a.abandon
	earlier, err := a.records.Load(ctx)
	if err != nil {
		return err
	}
	a.record = adoptRecord{Paths: a.options.Paths, PausedPool: !a.pool.Spec.Paused || (earlier != nil && earlier.PausedPool)}
	if earlier != nil && earlier.Rendered != "" && slices.Equal(earlier.Paths, a.options.Paths) && earlier.Rendered == a.pool.Spec.Configuration.Name {
		a.record = *earlier
		a.Notef("This carries on from an interrupted adoption, whose result is %s.", earlier.Rendered)
	} else if err := a.planEdits(ctx, exams, earlier != nil && earlier.Rendered == "" && slices.Equal(earlier.Paths, a.options.Paths)); err != nil {
		return err
	}
	a.warnOfOtherEdits(exams)
	a.planResets()
	return nil
}

func (a *adopter) planEdits(ctx context.Context, exams []*exam, resuming bool) error {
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
	a.checkPool(ctx, exams, resuming)
	a.Add(plan.Step{Description: "Record the adoption", Do: func(ctx context.Context) error { return a.records.Save(ctx, a.record) }}, plan.RecordPermissions)
	if a.record.PausedPool {
		a.AddWrite("Pause pool/"+a.pool.Name, func(ctx context.Context, writer cluster.Writer) error {
			return writer.SetPaused(ctx, a.pool.Name, true)
		}, cluster.Pools.Permissions("", "patch"))
	}
	for _, e := range a.edits {
		if err := a.planApply(ctx, e); err != nil {
			return err
		}
	}
	a.Add(plan.Step{Description: "Wait for pool/" + a.pool.Name + " to render the edits", Do: a.awaitRender}, cluster.Pools.Permissions("", "watch"))
	return nil
}

func (a *adopter) checkPool(ctx context.Context, exams []*exam, resuming bool) {
	var pending error
	for _, x := range exams {
		if target := a.pool.Spec.Configuration.Name; !resuming && x.Config != target && slices.Contains(a.record.Nodes, x.Name) {
			pending = fmt.Errorf("%s is on %s, and would also get all else that is in the pool's target; `oc mco diff %[2]s %s` shows that", x.Name, x.Config, target)
		}
	}
	a.Check("pending-changes", pending)
	if !a.pool.Spec.Paused {
		a.Check("gitops", plan.GitOps("pool", a.pool, "set spec.paused to true, and run this again"))
		if err := a.snapshot.ArbiterWaits(a.pool); err != nil {
			a.Check("arbiter", err)
		}
	}
	upgrading, err := a.cluster.Upgrading(ctx)
	if upgrading {
		err = errors.New("the cluster is upgrading, so the pool's next config may be of another release; repair the drift or wait")
	}
	a.Check("upgrade", err)
	// The config to come differs only in files, so a reset to the present one meets the same obstacles.
	options := a.resetOptions("")
	options.Target.Nodes, options.DryRun = a.record.Nodes, plan.DryRunClient
	_, err = reset.Run(ctx, a.target, options)
	if refused, ok := errors.AsType[*plan.RefusedError](err); ok {
		for _, check := range refused.Failed {
			a.Check(check.Name, errors.New(check.Message))
		}
	} else {
		a.Check("reset", err)
	}
}

func (a *adopter) warnOfOtherEdits(exams []*exam) {
	var warnings, risks plan.Alike
	for _, x := range exams {
		if x.reading == nil || !slices.Contains(a.record.Nodes, x.Name) {
			continue
		}
		others := slices.DeleteFunc(ondisk.Repair(x.entries, x.reading.Disk).Paths(), a.covers)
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
