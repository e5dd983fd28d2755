package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// replacement resets a node by deleting its Machine.
type replacement struct {
	job
	place
	cluster *cluster.Cluster
	records record.Store[replaceRecord]
	record  replaceRecord
}

// replaceRecord outlives the Node and the Machine.
type replaceRecord struct {
	Pool       string    `json:"pool"`
	Machine    string    `json:"machine"`
	MachineUID types.UID `json:"machineUID"`
	MachineSet string    `json:"machineSet"`
	// Known lists the set's Machines from before, by which the new one is told.
	Known       []types.UID `json:"known"`
	WasCordoned bool        `json:"wasCordoned"`
	Backups     []string    `json:"backups"`
}

func replaceRecordOf(c *cluster.Cluster, node string) record.Store[replaceRecord] {
	return record.Of(c, state.Kind[replaceRecord]{Name: "replace", Version: 1}, node)
}

func (r *replacement) build(ctx context.Context, snapshot *mco.Snapshot) (err error) {
	name := r.outcome.Name
	r.Title, r.records, r.Abandon = "Replace the machine of node/"+name, replaceRecordOf(r.cluster, name), r.abandon
	var earlier *replaceRecord
	if !r.cluster.Offline() {
		if earlier, err = r.records.Load(ctx); err != nil {
			return err
		}
	}
	machines, err := r.machines(ctx)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	if earlier != nil && !standing(machines, earlier.MachineUID) {
		r.record, r.outcome.Pool, r.Locks = *earlier, earlier.Pool, []string{lock.ForPool(earlier.Pool)}
		r.Notef("An interrupted run has already deleted machine/%s, so this only sees it through.", earlier.Machine)
		r.addWait()
		return nil
	}
	node, pool, err := locate(snapshot, name)
	if err != nil {
		return err
	}
	r.outcome.Pool, r.outcome.Config, r.Locks = pool.Name, mco.ServedConfig(pool), []string{lock.ForNode(snapshot, node)}
	machine, set, err := r.ownerOf(ctx, node, machines)
	if !r.queued || r.next {
		r.Check("availability", r.cluster.Admit(ctx, snapshot, []mco.Node{node}))
	}
	if r.Check("machine-set", err); err != nil {
		return nil
	}
	whole, err := r.wholeSet(ctx, set)
	if err != nil {
		return err
	}
	r.Check(machineapi.AuthorityCheck, authorityProblem(machine, whole))
	r.Check("new-machine", r.newMachineProblem(ctx, snapshot, node, pool, whole))
	r.Check(machineapi.ManagedBootImagesCheck, r.cluster.BootsOwnUserData(ctx, snapshot, whole))
	r.Check(mco.VolumesCheck, r.volumesProblem(ctx, snapshot, node, machine, set))
	r.record = replaceRecord{Pool: pool.Name, Machine: machine.Name, MachineUID: machine.UID, MachineSet: set.Name, WasCordoned: node.Spec.Unschedulable}
	if earlier != nil {
		r.record.WasCordoned = earlier.WasCordoned
	}
	// Something else, such as a health check, may delete the machine before we do.
	r.noteKnown(machines)
	return r.planSteps(ctx, snapshot, node, machine)
}

func (r *replacement) noteKnown(machines []*machinev1.Machine) {
	r.record.Known = nil
	for _, machine := range ownedBy(machines, r.record.MachineSet) {
		r.record.Known = append(r.record.Known, machine.UID)
	}
}

func (r *replacement) machines(ctx context.Context) ([]*machinev1.Machine, error) {
	return cluster.List[machinev1.Machine](ctx, r.cluster, cluster.Machines, cluster.MachineNamespace)
}

func standing(machines []*machinev1.Machine, uid types.UID) bool {
	return slices.ContainsFunc(machines, func(m *machinev1.Machine) bool { return m.UID == uid && m.DeletionTimestamp == nil })
}

func ownedBy(machines []*machinev1.Machine, set string) []*machinev1.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *machinev1.Machine) bool {
		owner := metav1.GetControllerOf(m)
		return owner == nil || owner.Kind != cluster.MachineSets.Name || owner.Name != set || m.DeletionTimestamp != nil
	})
}

func (r *replacement) planSteps(ctx context.Context, snapshot *mco.Snapshot, node mco.Node, machine *machinev1.Machine) error {
	r.Disrupts, r.NeedsConfirmation, r.Recheck = []string{node.Name}, true, r.recheck
	r.Notef("machine/%s belongs to machineset/%s, whose new machine will get %s.", machine.Name, r.record.MachineSet, r.outcome.Config)
	r.Warnf("All that is on the node's disks is lost. Labels and taints that only its Node has are not carried over.")
	r.warnOfReleased(snapshot.HeldUpBy(node), r.peers)
	for _, hook := range slices.Concat(machine.Spec.LifecycleHooks.PreDrain, machine.Spec.LifecycleHooks.PreTerminate) {
		r.Warnf("The deletion waits until %s removes its hook %s.", hook.Owner, hook.Name)
	}
	for _, object := range []struct {
		cluster.Kind
		namespace, name string
	}{{cluster.Machines, machine.Namespace, machine.Name}, {cluster.Nodes, "", node.Name}} {
		whole, err := cluster.Get[json.RawMessage](ctx, r.cluster, object.Kind, object.namespace, object.name)
		if err != nil {
			return err
		}
		r.record.Backups = append(r.record.Backups, r.AddBackup(object.Kind, object.name, *whole))
	}
	r.Add(plan.Step{Description: "Cordon " + node.Name + " and, if it is Ready, drain it" + drainLosses, Do: r.drain}, cluster.DrainPermissions, record.Permissions)
	r.AddWrite("Delete machine/"+machine.Name, r.deleteMachine, cluster.Machines.Permissions(cluster.MachineNamespace, "delete"))
	r.addWait()
	return nil
}

func (r *replacement) drain(ctx context.Context) error {
	node, err := r.cluster.Node(ctx, r.outcome.Name)
	if err == nil {
		err = r.records.Save(ctx, r.record)
	}
	if err != nil {
		return err
	}
	return r.cluster.Drain(ctx, node, r.Report)
}

// deleteMachine looks at the set again, since it may have been scaled during the drain.
func (r *replacement) deleteMachine(ctx context.Context, writer cluster.Writer) error {
	machines, err := r.machines(ctx)
	if err != nil || !standing(machines, r.record.MachineUID) {
		return err
	}
	if !writer.DryRun() {
		r.noteKnown(machines)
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
	status := ""
	err := r.cluster.UntilAllNodes(ctx, func(nodes []mco.Node) (bool, error) {
		now, err := r.progress(ctx, &mco.Snapshot{Nodes: nodes})
		if now != status && now != "" {
			status = now
			r.Report(now)
		}
		return now == "" && err == nil, err
	})
	if err != nil && ctx.Err() != nil && status != "" {
		return fmt.Errorf("%s; %s looks for the cause", status, r.Advice().MCO("doctor"))
	} else if err != nil {
		return err
	}
	r.outcome.Backups = r.record.Backups
	if err := r.finish(ctx); err != nil {
		return err
	}
	return r.records.Delete(ctx)
}

// progress says what is awaited, or "".
func (r *replacement) progress(ctx context.Context, s *mco.Snapshot) (string, error) {
	machines, err := r.machines(ctx)
	if err != nil {
		return "", err
	}
	fresh := slices.DeleteFunc(ownedBy(machines, r.record.MachineSet), func(m *machinev1.Machine) bool { return slices.Contains(r.record.Known, m.UID) })
	if len(fresh) == 0 {
		return "waiting for machineset/" + r.record.MachineSet + " to make a machine", nil
	}
	machine := slices.MinFunc(fresh, func(a, b *machinev1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	if ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseFailed {
		return "", fmt.Errorf("machine/%s has failed: %s; repair the MachineSet, and delete that machine to get another", machine.Name, ptr.Deref(machine.Status.ErrorMessage, "it gives no reason"))
	}
	node, joined := s.Node(ptr.Deref(machine.Status.NodeRef, corev1.ObjectReference{}).Name)
	if !joined || !node.Ready() {
		return "waiting for machine/" + machine.Name + " to join", nil
	}
	pool, err := cluster.Get[mco.Pool](ctx, r.cluster, cluster.Pools, "", r.record.Pool)
	if err != nil {
		return "", err
	}
	// A degraded daemon retries, so that is no reason to stop waiting.
	if !node.Joined() {
		return strings.TrimSuffix("waiting for node/"+node.Name+" to be Done: "+node.Reason(), ": "), nil
	}
	if slices.ContainsFunc(machines, func(m *machinev1.Machine) bool { return m.UID == r.record.MachineUID }) {
		return "waiting for machine/" + r.record.Machine + " to be gone", nil
	}
	r.outcome.ReplacedBy, r.outcome.Config, r.outcome.NewBootID, r.outcome.PoolPaused = node.Name, node.Current(), node.BootID(), pool.Spec.Paused
	return "", nil
}

func (r *replacement) abandon(ctx context.Context) string {
	name := r.outcome.Name
	machines, err := r.machines(ctx)
	if err != nil || !standing(machines, r.record.MachineUID) {
		return "machine/" + r.record.Machine + " may be deleted, which cannot be undone. Run the same command again to go on waiting for its replacement"
	}
	node, err := r.cluster.Node(ctx, name)
	if err == nil && !r.record.WasCordoned && !node.DrainedByOperator() {
		err = r.cluster.Writer().SetCordon(ctx, name, false)
	}
	if err == nil {
		err = r.records.Delete(ctx)
	}
	return r.afterUndoing(err)
}
