package drift

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
)

const renderTimeout = 3 * time.Minute

func (a *adopter) planEdits(ctx context.Context) error {
	var secret []string
	for _, e := range a.edits {
		if err := a.planApply(ctx, e); err != nil {
			return err
		}
		if e.holdsSecret() {
			secret = append(secret, e.Path)
		}
	}
	if len(secret) > 0 {
		a.Risk("secrets", "There may be a secret in "+mco.ListNames(secret)+". In a MachineConfig it can be read by "+
			"whoever may read those, and without a login by whoever reaches the config server.")
	}
	if len(a.edits) > 0 {
		a.Add(plan.Step{Description: "Wait for pool/" + a.pool.Name + " to render the edits", Do: a.awaitRender}, cluster.Pools.Permissions("", "watch"))
	}
	return nil
}

func (a *adopter) planApply(ctx context.Context, e edit) error {
	name := e.config.Name
	a.Notef("machineconfig/%s will hold %s as it is on %s:\n%s", name, e.Path, mco.ListNames(e.nodes), e.describe(a.options.ShowSecrets))
	if header, exists := a.snapshot.Config(name); exists {
		old, err := cluster.Get[json.RawMessage](ctx, a.cluster, cluster.Configs, "", name)
		if err != nil {
			return err
		}
		a.Check("gitops", plan.GitOps("machineconfig", &header, "put the node's "+e.Path+" in it"))
		a.AddBackup(cluster.Configs, name, *old)
	}
	a.AddWrite("Apply machineconfig/"+name, func(ctx context.Context, writer cluster.Writer) error {
		existing, err := cluster.Get[mco.Config](ctx, a.cluster, cluster.Configs, "", name)
		if err == nil {
			return writer.Patch(ctx, cluster.Configs, existing, cluster.Fields{"spec": e.config.RawSpec})
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		document, err := json.Marshal(e.config)
		if err != nil {
			return err
		}
		return writer.Create(ctx, cluster.Configs, document)
	}, cluster.Configs.Permissions("", "create", "patch"))
	return nil
}

func (a *adopter) disrupt(names []string) {
	a.Disrupts = append(a.Disrupts, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(a.Disrupts, name) })...)
}

func (a *adopter) awaitRender(ctx context.Context) error {
	err := a.cluster.UntilPools(ctx, renderTimeout, func(s *mco.Snapshot) (bool, error) {
		pool, err := resolve.FindPool(s, a.pool.Name)
		if err != nil {
			return false, err
		}
		target, err := cluster.Get[mco.Config](ctx, a.cluster, cluster.Configs, "", pool.Spec.Configuration.Name)
		if err != nil || slices.ContainsFunc(a.edits, func(e edit) bool { return !e.heldBy(target) }) {
			return false, err
		}
		if err := a.asPlanned(ctx, pool); err != nil {
			return false, err
		}
		a.record.Rendered = target.Name
		return true, a.records.Save(ctx, a.record)
	})
	if errors.Is(err, cluster.ErrOverdue) {
		return fmt.Errorf("pool/%s has not rendered the edits within %s; see %s", a.pool.Name, renderTimeout, a.Advice().MCO("doctor pool/{name}", a.pool.Name))
	}
	return err
}

func (a *adopter) inResetOrder() []mco.Node {
	return mco.WorstFirst(a.snapshot.NodesWhere(func(n mco.Node) bool { return slices.Contains(a.record.Nodes, n.Name) }))
}

func (a *adopter) planResets() {
	names := mco.NodeNames(a.inResetOrder())
	a.disrupt(names)
	for _, name := range names {
		a.Add(plan.Step{Description: "Reset node/" + name + " to the new config, with a drain and a reboot", Repeats: true, Do: func(ctx context.Context) error { return a.reset(ctx, name) }},
			cluster.DrainPermissions)
	}
}

func (a *adopter) resetPool() advice.Command { return a.Advice().MCO("reset pool/{name}", a.pool.Name) }

func (a *adopter) awaitTurn(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(a.change.Timeout, plan.DefaultTimeout))
	defer cancel()
	return a.AwaitTurn(ctx, name)
}

// resetOptions asks nothing, since the adoption's own plan has.
func (a *adopter) resetOptions(config string) reset.Options {
	return reset.Options{Nodes: a.options.Nodes, ToConfig: config, ChangeOptions: ops.ChangeOptions{
		Timeout:    a.change.Timeout,
		SkipChecks: slices.DeleteFunc(slices.Concat(resetChecks, plan.ConfigChecks, []string{"permissions"}), func(name string) bool { return !a.Skips(name) }),
		Confirm:    func(ops.Plan) error { return nil }, ConfirmRisk: func(_, _ string) error { return nil },
	}}
}

func (a *adopter) reset(ctx context.Context, name string) error {
	node, err := a.cluster.Node(ctx, name)
	if err != nil {
		return err
	}
	unfinished, err := record.Of(a.cluster, state.Kind[json.RawMessage]{Name: "reset", Version: 1}, name).Load(ctx)
	if err != nil || (unfinished == nil && node.Done() && node.Current() == a.record.Rendered) {
		return err
	}
	if unfinished == nil {
		if err := a.awaitTurn(ctx, name); err != nil {
			return err
		}
	}
	options := a.resetOptions(a.record.Rendered)
	options.Node, options.Progress = name, func(line string) { a.Report(name + ": " + line) }
	result, err := reset.Run(ctx, a.target, options)
	if err != nil {
		// Its cause has been retried enough.
		return errors.New(err.Error())
	}
	a.result.Nodes = append(a.result.Nodes, result.Nodes...)
	return nil
}

func (a *adopter) abandon(context.Context) string {
	var names []string
	for _, pool := range a.pools {
		names = append(names, "pool/"+pool.Name)
	}
	return "The adoption is unfinished, and " + mco.ListNames(names) + " may be left paused. Run the same command again to carry on"
}
