package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// replacement resets a node by deleting its Machine.
type replacement struct {
	job
	cluster *cluster.Cluster
	records record.Store[state.Replacement]
	record  state.Replacement
}

// planReplacement fills in the job's plan for --mode=replace.
func planReplacement(ctx context.Context, c *cluster.Cluster, j job, snapshot *mco.Snapshot, where place) error {
	name := j.outcome.Name
	r := &replacement{job: j, cluster: c, records: record.Of(c, state.Replacements, name)}
	j.Title = "Replace the machine of node/" + name
	j.Abandon = r.abandon
	earlier, err := loadRecord(ctx, c, state.Replacements, name)
	if err != nil {
		return err
	}
	machines, err := readMachines(ctx, c)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	if earlier != nil && deleted(machines, *earlier) {
		r.record = *earlier
		j.outcome.Pool = earlier.Pool
		j.Locks = []string{lock.ForPool(earlier.Pool)}
		j.Notef("An interrupted run has already deleted machine/%s. This run only waits and verifies.", earlier.Machine)
		r.addWait()
		return nil
	}
	f, err := readReplaceFacts(ctx, c, snapshot, name, machines)
	if err != nil {
		return err
	}
	j.outcome.Pool = f.pool.Name
	j.outcome.Config = mco.ServedConfig(f.pool)
	j.Locks = []string{lock.ForNode(snapshot, f.node)}
	if where.asksAvailability() {
		preflight.Run(ctx, j, f.updates(c))
	}
	if err := machineSet.Run(ctx, f); err != nil {
		machineSet.Report(j, err)
		return nil
	}
	objects, boot, deletion, err := f.shared(c)
	if err != nil {
		return err
	}
	preflight.Run(ctx, j, f)
	preflight.Run(ctx, j, objects)
	preflight.Run(ctx, j, boot)
	preflight.Run(ctx, j, deletion)
	r.record = state.Replacement{
		Pool: f.pool.Name, Machine: f.machine.Name, MachineUID: f.machine.UID, MachineSet: f.set.Name,
		WasCordoned: hold.Cordon{Owner: state.ByReplace}.Finds(f.node, c.Now()) == state.ByAdmin,
		// Something else, such as a health check, may delete the machine before we do.
		Known: knownIn(machines, f.set.Name),
	}
	if earlier != nil {
		r.record.WasCordoned = earlier.WasCordoned
	}
	return r.addSteps(ctx, f, where.peers)
}

func (r *replacement) addSteps(ctx context.Context, f *replaceFacts, peers []string) error {
	name, machine, gone := f.node.Name, f.machine, []mco.Node{f.node}
	r.Recheck = r.recheck
	r.Disrupt(plan.DrainAndDelete, name)
	r.Notef("machine/%s belongs to machineset/%s, whose new machine will get %s.", machine.Name, f.set.Name, r.outcome.Config)
	if image := f.snapshot.ImageOf(f.pool); image.Config != nil && (f.pool.Spec.Paused || !image.Ready()) {
		r.Warnf("The new node may boot the stock OS, and gets no layered image until pool/%s is unpaused and has one.", f.pool.Name)
	} else if image.Config != nil {
		r.Notef("If it boots the stock OS, the operator then reboots it into the layered image %s. This command does not wait for that.",
			mco.ShortImage(image.Image))
	}
	r.Warnf("All that is on the node's disks is lost. Labels and taints that only its Node has are not carried over.")
	r.warnOfReleased(f.snapshot.Released(mco.Step{Updates: gone, Frees: gone}).InTurn, peers)
	for _, hook := range slices.Concat(machine.Spec.LifecycleHooks.PreDrain, machine.Spec.LifecycleHooks.PreTerminate) {
		r.Warnf("The deletion waits until %s removes its hook %s.", hook.Owner, hook.Name)
	}
	if err := cmp.Or(r.addBackup(ctx, cluster.Machines, machine.Namespace, machine.Name), r.addBackup(ctx, cluster.Nodes, "", name)); err != nil {
		return err
	}
	r.Add(plan.Step{Description: "Cordon " + name + " and, if it is Ready, drain it" + drainLosses, Do: r.drain}, cluster.DrainPermissions, record.Permissions)
	r.AddWrite("Delete machine/"+machine.Name, r.deleteMachine, cluster.Machines.Permissions(cluster.MachineNamespace, "delete"))
	r.addWait()
	return nil
}

func (r *replacement) addBackup(ctx context.Context, kind cluster.Kind, namespace, name string) error {
	whole, err := cluster.Get[json.RawMessage](ctx, r.cluster, kind, namespace, name)
	if err == nil {
		r.record.Backups = append(r.record.Backups, r.AddBackup(kind, name, *whole))
	}
	return err
}

func (r *replacement) recheck(ctx context.Context) error {
	snapshot, err := r.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	machines, err := readMachines(ctx, r.cluster)
	if err != nil {
		return err
	}
	f, err := readReplaceFacts(ctx, r.cluster, snapshot, r.outcome.Name, machines)
	if err == nil {
		err = machineSet.Recheck(ctx, r, f)
	}
	if err != nil {
		return err
	}
	objects, boot, deletion, err := f.shared(r.cluster)
	if err := cmp.Or(err, preflight.Recheck(ctx, r, objects), preflight.Recheck(ctx, r, boot), preflight.Recheck(ctx, r, deletion)); err != nil {
		return err
	}
	return busy(preflight.Recheck(ctx, r, f.updates(r.cluster)))
}

func (r *replacement) cordon() hold.Cordon {
	return hold.Cordon{Cluster: r.cluster, Owner: state.ByReplace, Found: hold.Found(r.record.WasCordoned)}
}

func (r *replacement) drain(ctx context.Context) error {
	live, err := r.cluster.Node(ctx, r.outcome.Name)
	if err == nil {
		err = r.records.Save(ctx, r.record)
	}
	if err != nil {
		return err
	}
	return r.cordon().Drain(ctx, live, r.Report)
}

// deleteMachine looks at the set again, since it may have been scaled during the drain.
func (r *replacement) deleteMachine(ctx context.Context, writer cluster.Writer) error {
	machines, err := readMachines(ctx, r.cluster)
	if err != nil || deleted(machines, r.record) {
		return err
	}
	if !writer.DryRun() {
		r.record.Known = knownIn(machines, r.record.MachineSet)
		if err := cmp.Or(r.recheck(ctx), r.records.Save(ctx, r.record)); err != nil {
			return err
		}
	}
	return writer.Delete(ctx, cluster.Machines, &metav1.ObjectMeta{Namespace: cluster.MachineNamespace, Name: r.record.Machine, UID: r.record.MachineUID})
}

func (r *replacement) addWait() {
	r.Add(plan.Step{Description: "Wait for the new machine's node to be Ready and Done, and the old machine to be gone", Do: r.wait},
		cluster.Nodes.Permissions("", "watch"), cluster.Pools.Permissions("", "get"), record.Permissions)
}

func (r *replacement) wait(ctx context.Context) error {
	status := status{report: r.Report}
	err := r.cluster.UntilAllNodes(ctx, func(nodes []mco.Node) (bool, error) {
		machines, err := readMachines(ctx, r.cluster)
		if err != nil {
			return false, err
		}
		live, waiting, err := newNode(r.record, machines, &mco.Snapshot{Nodes: nodes})
		if waiting != "" {
			status.set(waiting)
		} else if err == nil {
			r.outcome.ReplacedBy = live.Name
			r.outcome.Config, r.outcome.Image = live.Current(), live.Image()
			r.outcome.NewBootID = live.BootID()
		}
		return waiting == "", err
	})
	if err != nil && ctx.Err() != nil && status.last != "" {
		return fmt.Errorf("%s; %s looks for the cause", status.last, r.Advice().MCO("doctor"))
	} else if err != nil {
		return err
	}
	pool, err := cluster.Get[mco.Pool](ctx, r.cluster, cluster.Pools, "", r.record.Pool)
	if err != nil {
		return err
	}
	r.outcome.PoolPaused = pool.Spec.Paused
	r.outcome.Backups = r.record.Backups
	if err := r.onFinish(ctx, *r.outcome); err != nil {
		return err
	}
	return r.records.Delete(ctx)
}

func (r *replacement) abandon(ctx context.Context) string {
	const next = ", which cannot be undone. Run the same command again to go on waiting for its replacement"
	machines, err := readMachines(ctx, r.cluster)
	if err != nil {
		return "machine/" + r.record.Machine + " may be deleted" + next
	} else if deleted(machines, r.record) {
		return "machine/" + r.record.Machine + " is deleted" + next
	}
	return r.undoDrain(ctx, r.cordon(), r.records.Delete)
}
