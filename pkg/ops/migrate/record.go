package migrate

import (
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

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
