package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// deleteKeys have a MachineSet that shrinks take that Machine. Releases differ in which they read.
var deleteKeys = []string{"machine.openshift.io/delete-machine", "machine.openshift.io/cluster-api-delete-machine"}

// The values that we give them, which say whether the node's cordon is ours.
const (
	pickedAndCordoned = "oc-mco-cordoned"
	picked            = "oc-mco"
)

// action is what to do next. One field is set.
type action struct {
	// scaleTo is the number of replicas for the new set.
	scaleTo  int
	retire   *machine
	waitFor  string
	finished bool
}

// decide goes only by the facts, so a migration can be cut off anywhere.
func decide(f facts) action {
	old := max(f.from.replicas, len(f.from.standing)+len(f.from.deleting))
	switch wanted := min(f.record.ToGoal, capacity(f.record)+f.surge-old); {
	case wanted > f.to.replicas:
		return action{scaleTo: wanted}
	case len(f.from.deleting) > 0:
		return action{waitFor: "machine/" + f.from.deleting[0].Name + " is still being deleted; see its lifecycle hooks and events"}
	case len(f.from.standing) != f.from.replicas:
		return action{waitFor: "machineset/" + f.record.From + " has not scaled yet"}
	case f.from.replicas <= f.record.FromGoal && f.ready() >= f.record.ToGoal:
		return action{finished: true}
	case f.from.replicas <= f.record.FromGoal || !f.hasRoom():
		return action{waitFor: "a new machine is not ready yet"}
	}
	return action{retire: new(f.from.next())}
}

// mayRemove is asked after a machine's drain, which may have taken long.
func (f facts) mayRemove(m machine) bool {
	return fits(f.record, f.from.replicas-1, f.to.replicas) && f.hasRoom() &&
		len(f.from.standing) == f.from.replicas && f.from.replicas > 0 && f.from.next().Name == m.Name
}

// hasRoom is the promise: without one more old machine, as many are left as there were.
func (f facts) hasRoom() bool {
	return f.pool != nil && f.ready()+f.from.replicas-1 >= capacity(f.record)
}

func (f facts) isNew(m machine) bool { return !slices.Contains(f.record.Originals, m.Name) }

func (f facts) ready() (count int) {
	for _, m := range f.to.standing {
		if !f.isNew(m) || f.notReady(m) == "" {
			count++
		}
	}
	return count
}

// notReady says why a new machine does not count yet, or is "".
func (f facts) notReady(m machine) string {
	if !m.joined() {
		return "it has no node yet"
	}
	if err := mco.InSeveralPools(m.node.Labels, f.Pools); err != nil {
		return "its node has no pool, since " + err.Error()
	}
	switch holder := mco.RenderedFor(m.node.Desired()); {
	case holder != "" && holder != f.pool.Name:
		return "pool/" + holder + " took its node before its label arrived, so it has to come back to pool/" + f.pool.Name
	case f.PoolOf(m.node) != f.pool:
		return "its node does not have the label of pool/" + f.pool.Name + " yet"
	case m.node.Degraded():
		return "its node is Degraded: " + mco.PlainReason(m.node.Reason())
	case !m.node.Schedulable() || !m.node.Joined() || m.node.Current() != f.pool.Spec.Configuration.Name:
		return "its node is not yet Ready and Done on " + f.pool.Spec.Configuration.Name
	case f.ImageOf(f.pool).Differs(m.node.Image()):
		return "its node does not have the layered image of pool/" + f.pool.Name + " yet"
	}
	return ""
}

// giveUp fails once there is no point in waiting for a new machine that is not ready.
func (f facts) giveUp(m machine, waited, timeout time.Duration) error {
	switch {
	case m.failed():
		return machineapi.Failure(m.Machine)
	case waited <= timeout:
		return nil
	case !m.joined():
		return fmt.Errorf("machine/%s has not joined within %s; see %s, %s and its console", m.Name, timeout, f.Advice.MCO("doctor"), f.Advice.Kube("get csr"))
	}
	return fmt.Errorf("machine/%s is not ready within %s: %s; see %s, or delete that machine to get another",
		m.Name, timeout, f.notReady(m), f.Advice.MCO("doctor node/{name}", m.node.Name))
}

// next picks what the MachineSet would delete first, so that it deletes the one that was drained.
func (s set) next() machine { return s.inDeleteOrder()[0] }

func (s set) inDeleteOrder() []machine {
	rank := func(m machine) int {
		switch {
		case m.failed():
			return 0
		case m.Annotations[deleteKeys[0]] != "" || m.Annotations[deleteKeys[1]] != "":
			return 1
		case !m.joined():
			return 2
		case !m.node.Schedulable():
			return 3
		case m.node.Degraded():
			return 4
		}
		return 5
	}
	return slices.SortedFunc(slices.Values(s.standing), func(a, b machine) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// warnings says how the new nodes differ from the old ones.
func (s start) warnings() (warnings []string) {
	if s.makesMachines() && s.bootsAsWorker() {
		warnings = append(warnings, "New machines boot as workers and are then updated to pool/"+s.pool.Name+", which costs each a reboot.")
	}
	old := machineapi.Taints(s.from.Unstructured)
	for _, taint := range machineapi.Taints(s.to.Unstructured) {
		if !slices.ContainsFunc(old, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
			warnings = append(warnings, "The new nodes have the taint "+taint.ToString()+", so pods that do not tolerate it have less room.")
		}
	}
	lost := sets.KeySet(machineapi.TemplateLabels(s.from.Unstructured)).Difference(sets.KeySet(machineapi.NodeLabels(s.to.Unstructured)))
	if len(lost) > 0 {
		warnings = append(warnings, "The new nodes do not have the label "+mco.ListNames(sets.List(lost))+", which pods may select.")
	}
	return warnings
}

// recordFor finds the unfinished migration between the two sets, with a note that says so, or starts a new one.
func recordFor(f facts) (r state.Migration, resumed string, err error) {
	all, err := state.Migrations.All(f.Snapshot)
	if err != nil && !cluster.Absent(err) {
		return r, "", err
	}
	from, to := f.from.GetName(), f.to.GetName()
	r = state.Migration{From: from, To: to, FromStart: f.from.replicas, ToStart: f.to.replicas, ToGoal: f.from.replicas + f.to.replicas}
	for _, m := range slices.Concat(f.from.standing, f.to.standing) {
		r.Originals = append(r.Originals, m.Name)
	}
	for _, earlier := range all {
		var err error
		switch {
		case earlier.From == from && earlier.To == to:
			r, resumed = earlier, "This carries on from an interrupted migration."
			err = f.scaledByOthers(earlier, f.from, f.to)
		case earlier.From == to && earlier.To == from:
			r, resumed = reversed(earlier), "This takes an unfinished migration back."
			err = f.scaledByOthers(earlier, f.to, f.from)
		case earlier.From == from || earlier.To == from || earlier.From == to || earlier.To == to:
			err = fmt.Errorf("the migration from machineset/%s to machineset/%s is unfinished; finish it, take it back, or give it up with %s",
				earlier.From, earlier.To, f.deleteRecord(earlier))
		}
		if err != nil {
			return r, "", err
		}
	}
	r.Surge = max(r.Surge, f.surge)
	return r, resumed, nil
}

func capacity(r state.Migration) int { return r.FromGoal + r.ToGoal }

func reversed(r state.Migration) state.Migration {
	return state.Migration{
		From: r.To, FromStart: r.ToGoal, FromGoal: r.ToStart,
		To: r.From, ToStart: r.FromGoal, ToGoal: r.FromStart,
		Surge: r.Surge, Originals: r.Originals,
	}
}

// fits is false of replicas that the migration cannot have led to.
func fits(r state.Migration, from, to int) bool {
	return from >= r.FromGoal && from <= r.FromStart && to >= r.ToStart && to <= r.ToGoal && from+to >= capacity(r) && from+to <= capacity(r)+r.Surge
}

func (f facts) scaledByOthers(r state.Migration, from, to set) error {
	if fits(r, from.replicas, to.replicas) {
		return nil
	}
	return fmt.Errorf("someone has scaled the MachineSets during their migration: machineset/%s and machineset/%s are at %d and %d; "+
		"scale them back, or run %s to start again from there", r.From, r.To, from.replicas, to.replicas, f.deleteRecord(r))
}

func (f facts) deleteRecord(r state.Migration) advice.Command {
	return f.Advice.Kube("delete configmap -n {name} {name}", cluster.OwnNamespace, state.Migrations.RecordName(state.MigrationSubject(r.From, r.To)))
}
