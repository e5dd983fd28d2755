package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

var drivePermissions = slices.Concat(cluster.DrainPermissions, record.Permissions, hold.SparePermissions,
	cluster.Nodes.Permissions("", "watch"), cluster.Pools.Permissions("", "watch"), cluster.ClusterOperators.Permissions("", "list", "watch"),
	cluster.ClusterVersions.Permissions("", "list", "watch"), cluster.ConfigMaps.Permissions(cluster.OwnNamespace, "watch"))

func etcdPermissions() (permissions []cluster.Permission) {
	for _, watched := range cluster.EtcdWatches {
		permissions = append(permissions, watched.Permissions(watched.Namespace, "get", "watch")...)
	}
	return permissions
}

// planDraft checks a draft, and gives the plan its text and its steps.
func planDraft(ctx context.Context, r *run, d *planning.Draft) error {
	r.Title = d.Title
	if d.Idle {
		r.record = d.Record
		planning.PendingChanges.Ask(ctx, r, d)
		if len(d.Edits) == 0 {
			r.Notef("Every node is on the target already.")
		}
		return nil
	}
	check(ctx, r, d)
	r.record, r.impacts = d.Record, d.Impacts
	maps.Copy(r.sources.blobs, d.Blobs)
	// A move that cannot be read now is shown as one that may reboot.
	_ = r.impacts.read(ctx, r.cluster, d.Record, d.Snapshot, state.RolloutNode.Remains)
	d.Describe(r.Plan)
	r.NeedsConfirmation = true
	r.Evict = func(ctx context.Context) error {
		if d.Replaces {
			return dismissDriver(ctx, r.env, d.Earlier)
		}
		for _, other := range d.Aborts() {
			if _, err := halt(ctx, r.cluster, other.Revision, "to undo it", r.Report); err != nil {
				return err
			}
		}
		return dismissLingering(ctx, r.env, d)
	}
	if r.job != nil {
		if err := r.job.planStart(ctx, d.History); err != nil {
			return err
		}
	}
	if address := r.options.Webhook; address != "" {
		save := func(ctx context.Context) error { return record.SaveBlob(ctx, r.cluster, []byte(address)) }
		r.Add(plan.Step{Description: "Store the webhook's URL in a Secret", Do: save}, record.BlobPermissions)
	}
	if d.Earlier != nil {
		r.Add(plan.Step{Description: takeOverStep, Do: func(ctx context.Context) error { return takeOver(ctx, r.revision, d) }}, record.Permissions)
	} else {
		planRecord(r, d)
	}
	planSources(r, d.Edits)
	return nil
}

const takeOverStep = "Take over as the rollout's driver"

func planRecord(r *run, d *planning.Draft) {
	r.Recheck = func(ctx context.Context) error { return recheck(ctx, r.env, d) }
	step := plan.Step{Description: fmt.Sprint("Record revision ", d.Record.Revision), Do: func(ctx context.Context) error { return r.create(ctx, d.Blobs) }}
	if len(d.Edits) == 0 {
		r.Add(step, record.Permissions)
		return
	}
	step.Description += ", with the sources as they are and each node's config"
	r.Add(step, record.Permissions, record.BlobPermissions)
}

// planSources adds every step that follows the record, from the pause on. The edits say where the sources come from, if that is known.
func planSources(r *run, edits planning.Edits) {
	if r.record.Verb != state.Restart {
		r.AddWrite("Pause pool/"+strings.Join(r.record.PoolNames(), ", pool/"), r.pause, cluster.Pools.Permissions("", "get", "patch"))
	}
	if !r.record.Rendered {
		files := map[string]string{}
		for _, edit := range mco.Filter(edits, func(e mco.Edit) bool { return e.File != "" }) {
			if files[edit.Ref()] = ", from " + edit.File; edit.Wanted == nil {
				files[edit.Ref()] = ", which was in " + edit.File
			}
		}
		for _, source := range r.record.Sources {
			kind, name := mco.SplitRef(source.Name)
			action := source.Action()
			r.AddWrite(strings.ToUpper(action[:1])+action[1:]+" "+mco.Mention(kind, name)+files[source.Name],
				func(ctx context.Context, writer cluster.Writer) error {
					return r.writeSource(ctx, writer, source)
				}, cluster.ChangeKind(kind).Permissions("", strings.Replace(action, "change", "update", 1)))
		}
		r.Add(plan.Step{Description: "Wait for the render", Do: func(ctx context.Context) error {
			clear(r.impacts)
			return r.awaitRender(ctx)
		}})
	}
	if r.job != nil {
		r.Add(plan.Step{Description: "Leave the nodes to " + r.job.workload.String(), Do: r.job.handOver})
	} else {
		planMoves(r)
	}
}

var moveSteps = map[state.Verb]string{state.Start: "Move the nodes", state.Undo: "Move the nodes back", state.Restart: "Drain and reboot the nodes"}

func planMoves(r *run) {
	permissions := drivePermissions
	if movesControlPlane(r.record) {
		permissions = slices.Concat(permissions, etcdPermissions())
	}
	if r.record.Layered() {
		permissions = slices.Concat(permissions, await.ImagePermissions)
	}
	if slices.ContainsFunc(r.record.Pools, state.RolloutPool.AwaitsImage) && r.record.Verb != state.Restart {
		r.Add(plan.Step{Description: "Wait for the image, and stop if its build fails", Do: r.awaitImages})
	}
	dryRun := func(ctx context.Context) error { return dryRunMoves(ctx, r.cluster, r.record) }
	r.Add(plan.Step{Description: moveSteps[r.record.Verb], Do: r.moveNodes, ServerDryRun: dryRun}, permissions)
	planFinish(r)
}

func planFinish(r *run) {
	description := "Record the success"
	if unpaused := decide.Unpauses(r.record); len(unpaused) > 0 {
		description = "Unpause pool/" + strings.Join(unpaused, ", pool/")
	}
	r.Add(plan.Step{Description: description, Do: r.finish})
}

func movesControlPlane(r state.Rollout) bool { return r.Overlaps(mco.MasterPool, mco.ArbiterPool) }

// dryRunMoves dry-runs a driver's writes as the user of c: to one node of each pool, and then to the pool.
func dryRunMoves(ctx context.Context, c *cluster.Cluster, r state.Rollout) error {
	for _, pool := range r.Pools {
		if i := slices.IndexFunc(r.Nodes, func(node state.RolloutNode) bool { return node.Pool == pool.Name }); i >= 0 {
			if err := c.ProbeNode(ctx, r.Nodes[i].Name); err != nil {
				return err
			}
		}
		if r.Verb == state.Restart {
			continue
		}
		live, err := cluster.Get[mco.Pool](ctx, c, cluster.Pools, "", pool.Name)
		if err == nil {
			// The other value makes it a real change, whether or not the pool has been paused yet.
			err = c.DryRunWriter().Patch(ctx, cluster.Pools, live, cluster.Fields{"spec": cluster.Fields{"paused": !live.Spec.Paused}})
		}
		if err != nil {
			return fmt.Errorf("the server would refuse to unpause pool/%s: %w", pool.Name, err)
		}
	}
	return nil
}
