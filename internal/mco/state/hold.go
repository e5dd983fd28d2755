package state

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// The annotations of a hold. Package hold writes them, in the same patch as the pause or cordon.
const (
	// PausedByKey holds the Owner of a pool's pause.
	PausedByKey = "oc-mco/paused-by"
	// CordonedByKey holds the Owner of a node's cordon.
	CordonedByKey = "oc-mco/cordoned-by"
	// CordonedForKey holds the config of the update that a repair releases. A cordon during that update is the repair's.
	CordonedForKey = "oc-mco/cordoned-for"
	// CordonKeptKey holds when a job found a cordon that it must put back after the operator's uncordon.
	CordonKeptKey = "oc-mco/cordon-kept"
	// CordonKeptByKey holds the Owner that must put it back. Without this annotation, that is a repair.
	CordonKeptByKey = "oc-mco/cordon-kept-by"
)

// cordonKeptLife keeps a forgotten annotation from cordoning a node much later.
const cordonKeptLife = 24 * time.Hour

// Owner says who has paused a pool or cordoned a node. One of our jobs is written JOB or JOB/SUBJECT.
type Owner string

// The owners that are not one of our jobs.
const (
	ByNobody   Owner = "none"
	ByAdmin    Owner = "admin"
	ByOperator Owner = "operator"
)

// Our jobs.
const (
	ByAdoption  Owner = "adopt"
	ByMigration Owner = "migrate"
	ByRepair    Owner = "repair"
	ByReplace   Owner = "replace"
	ByReset     Owner = "reset"
	ByRollout   Owner = "rollout"
)

// Of adds the job's subject: the node of a reset, the pool of an adoption, or the revision of a rollout.
func (o Owner) Of(subject string) Owner { return o + "/" + Owner(subject) }

// Job is the owner without its subject.
func (o Owner) Job() Owner {
	job, _, _ := strings.Cut(string(o), "/")
	return Owner(job)
}

// Subject is "" for an owner that has none.
func (o Owner) Subject() string {
	_, subject, _ := strings.Cut(string(o), "/")
	return subject
}

// Is reports whether a hold of the other owner is this one's too. Each revision of a rollout takes over from the last.
func (o Owner) Is(other Owner) bool {
	return o == other || (o.Job() == ByRollout && other.Job() == ByRollout)
}

// SetByUs is false if the API server says that someone else was the last to change the field.
// An annotation outlives an uncordon or unpause by others, so it does not count without this.
func SetByUs(object metav1.Object, field string) bool {
	manager, _ := mco.LastWrite(object, field)
	return manager == "" || manager == "oc-mco"
}

// PauseOwner says who has paused the pool.
func PauseOwner(pool *mco.Pool) Owner {
	switch owner := Owner(pool.Annotations[PausedByKey]); {
	case !pool.Spec.Paused:
		return ByNobody
	case owner != "" && SetByUs(pool, "paused"):
		return owner
	}
	return ByAdmin
}

// CordonOwner says who has cordoned the node. Once the operator drains or uncordons a node, any cordon is the operator's.
func CordonOwner(node mco.Node) Owner {
	owner, update := Owner(node.Annotations[CordonedByKey]), node.Annotations[CordonedForKey]
	switch {
	case !node.Spec.Unschedulable:
		return ByNobody
	case node.DrainedByOperator() || node.Draining():
		return ByOperator
	case owner != "" && SetByUs(node, "unschedulable"):
		return owner
	case owner == "" && update != "" && update == node.Desired() && !node.Done():
		return ByRepair
	}
	return ByAdmin
}

// CordonKeeper is the job that has to put someone else's cordon back on the node, or ByNobody.
func CordonKeeper(node mco.Node, now time.Time) Owner {
	found, err := time.Parse(time.RFC3339, node.Annotations[CordonKeptKey])
	if err != nil || now.Sub(found) >= cordonKeptLife {
		return ByNobody
	}
	return cmp.Or(Owner(node.Annotations[CordonKeptByKey]), ByRepair)
}

// HoldKind says what a job has done to an object.
type HoldKind string

// The values of HoldKind.
const (
	PauseHold  HoldKind = "pause"
	CordonHold HoldKind = "cordon"
	// KeptCordonHold is someone else's cordon, which the job has to put back.
	KeptCordonHold HoldKind = "kept-cordon"
)

// Hold is something that one of our jobs has taken and not given back.
type Hold struct {
	Kind HoldKind
	// Name is that of the pool or node.
	Name  string
	Owner Owner
}

// Holds lists what our jobs hold, whether or not they still run. A rollout also holds a pool that it found paused.
func Holds(s *mco.Snapshot, now time.Time) (holds []Hold) {
	add := func(kind HoldKind, name string, owner Owner) {
		if owner != ByNobody && owner != ByAdmin && owner != ByOperator {
			holds = append(holds, Hold{kind, name, owner})
		}
	}
	for _, pool := range s.Pools {
		owner := PauseOwner(pool)
		add(PauseHold, pool.Name, owner)
		if revision := pool.Annotations[mco.RolloutKey]; revision != "" && pool.Spec.Paused && owner.Job() != ByRollout {
			add(PauseHold, pool.Name, ByRollout.Of(revision))
		}
	}
	for _, node := range s.Nodes {
		add(CordonHold, node.Name, CordonOwner(node))
		add(KeptCordonHold, node.Name, CordonKeeper(node, now))
	}
	return holds
}
