package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

const recordKind = "migrate"

// progress has the replicas that each set began with, and is to end with.
type progress struct {
	From      string `json:"from"`
	To        string `json:"to"`
	FromStart int    `json:"fromStart"`
	ToStart   int    `json:"toStart"`
	FromGoal  int    `json:"fromGoal"`
	ToGoal    int    `json:"toGoal"`
	// Surge is the greatest that any run had.
	Surge int `json:"surge"`
	// Originals are the Machines that both sets began with. They were capacity as they were, so they stay so.
	Originals []string `json:"originals"`
}

func (r progress) capacity() int { return r.FromGoal + r.ToGoal }

func (r progress) reversed() progress {
	r.From, r.To, r.FromStart, r.ToStart, r.FromGoal, r.ToGoal = r.To, r.From, r.ToGoal, r.FromGoal, r.ToStart, r.FromStart
	return r
}

// fits is false of replicas that this migration cannot have led to.
func (r progress) fits(from, to int) bool {
	return from >= r.FromGoal && from <= r.FromStart && to >= r.ToStart && to <= r.ToGoal && from+to >= r.capacity() && from+to <= r.capacity()+r.Surge
}

func (w *workflow) store(from, to string) record.Store[progress] {
	return record.Of(w.cluster, state.Kind[progress]{Name: recordKind, Version: 1}, from+".to."+to)
}

func (w *workflow) forget(r progress) advice.Command {
	return w.cluster.Advice.Kube("delete configmap -n {name} {name}", cluster.OwnNamespace, w.store(r.From, r.To).Watched().Name)
}

func (w *workflow) checkReplicas(r progress, s *facts, from, to int) error {
	if r.fits(from, to) {
		return nil
	}
	return fmt.Errorf("someone has scaled machineset/%s or machineset/%s since their migration began, as they are at %d and %d; scale them back, or start afresh from there after %s",
		s.from.GetName(), s.to.GetName(), s.from.replicas, s.to.replicas, w.forget(r))
}

func (w *workflow) loadRecord(ctx context.Context, s *facts) (resumed bool, err error) {
	all, err := record.All(ctx, w.cluster, state.Kind[progress]{Name: recordKind, Version: 1})
	if err != nil && !cluster.Absent(err) {
		return false, err
	}
	from, to := s.from.replicas, s.to.replicas
	w.record = progress{From: w.From, To: w.To, FromStart: from, ToStart: to, ToGoal: from + to}
	for _, m := range slices.Concat(s.from.standing(), s.to.standing()) {
		w.record.Originals = append(w.record.Originals, m.Name)
	}
	for _, r := range all {
		switch {
		case r.From == w.From && r.To == w.To:
			w.record, resumed, err = r, true, w.checkReplicas(r, s, from, to)
			w.Notef("This carries on from an interrupted migration.")
		case r.From == w.To && r.To == w.From:
			w.record, resumed, err = r.reversed(), true, w.checkReplicas(r, s, to, from)
			w.Notef("This takes an unfinished migration back.")
		case slices.Contains([]string{r.From, r.To}, w.From) || slices.Contains([]string{r.From, r.To}, w.To):
			err = fmt.Errorf("the migration from machineset/%s to machineset/%s is unfinished; finish it, take it back, or give it up with %s", r.From, r.To, w.forget(r))
		default:
			continue
		}
		if err != nil {
			return false, err
		}
	}
	w.record.Surge = max(w.record.Surge, w.Surge)
	return resumed, nil
}
