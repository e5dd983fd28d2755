package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/hold"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// A migration reads everything again when a watch shows a change, but no more often than leastGap.
// Without a change it does so after mostGap, for its timeouts.
const leastGap, mostGap = 250 * time.Millisecond, 30 * time.Second

func (w *migration) replace(ctx context.Context) error {
	timeout := cmp.Or(w.Timeout, plan.DefaultTimeout)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := w.cluster.Follow(ctx, append(slices.Clone(cluster.Fleet),
		cluster.Watched{Kind: cluster.MachineSets, Namespace: cluster.MachineNamespace},
		cluster.Watched{Kind: cluster.Machines, Namespace: cluster.MachineNamespace})...)
	for progress, retired := time.Now(), 0; ; {
		began := time.Now()
		f, err := w.read(ctx)
		// On a large cluster, spend most of the time not reading.
		nextRead := began.Add(max(leastGap, 3*time.Since(began)))
		if err == nil {
			err = w.recheck(ctx, f)
		}
		if err != nil {
			return err
		}
		next := decide(f)
		limited, cancel := context.WithTimeout(ctx, timeout)
		waitFor, err := w.do(limited, f, next)
		cancel()
		switch {
		case err != nil || next.finished:
			return err
		case len(w.result.Retired) > retired:
			progress, retired = time.Now(), len(w.result.Retired)
		case time.Since(progress) > timeout:
			return fmt.Errorf("no machine was replaced for %s: %s", timeout, waitFor)
		}
		if waitFor == "" {
			continue
		}
		changes.Await(ctx, min(mostGap, w.JoinTimeout, timeout))
		if !retry.Sleep(ctx, time.Until(nextRead)) {
			return fmt.Errorf("%s: %w", waitFor, ctx.Err())
		}
	}
}

// recheck also reports how the new machines are doing.
func (w *migration) recheck(ctx context.Context, f facts) error {
	if f.pool == nil {
		return fmt.Errorf("the nodes of machineset/%s no longer have a pool; see %s", w.To, f.Advice.MCO("doctor"))
	}
	if err := cmp.Or(preflight.Recheck(ctx, w, f), preflight.Recheck(ctx, w, f.objects()), f.scaledByOthers(w.record, f.from, f.to)); err != nil {
		return err
	}
	for _, m := range f.to.standing {
		if !f.isNew(m) {
			continue
		}
		reason := f.notReady(m)
		w.say(m, cmp.Or(reason, "its node is Ready and Done in pool/"+f.pool.Name))
		if reason == "" {
			delete(w.waiting, m.Name)
			continue
		}
		w.waiting[m.Name] = cmp.Or(w.waiting[m.Name], time.Now())
		if err := f.giveUp(m, time.Since(w.waiting[m.Name]), w.JoinTimeout); err != nil {
			return err
		}
	}
	return nil
}

func (w *migration) say(m machine, line string) {
	if w.said[m.Name] != line {
		w.said[m.Name] = line
		w.Report("machine/" + m.Name + ": " + line)
	}
}

// do makes one change, or says what it waits for.
func (w *migration) do(ctx context.Context, f facts, next action) (waitFor string, err error) {
	switch {
	case next.scaleTo > 0:
		if err := preflight.Recheck(ctx, w, f.boot(w.cluster)); err != nil {
			return "", err
		}
		w.Report(fmt.Sprintf("scaling machineset/%s to %d", w.To, next.scaleTo))
		return "", scale(ctx, w.cluster.Writer(), f.to, next.scaleTo)
	case next.retire != nil:
		return w.retire(ctx, f, *next.retire)
	case next.finished:
		return "", w.spare(ctx, f.from)
	case len(f.from.deleting) > 0:
		w.say(f.from.deleting[0], "being deleted")
	}
	return next.waitFor, nil
}

func (w *migration) admit(ctx context.Context, f facts, m machine) error {
	if !m.joined() {
		return nil
	}
	return preflight.Recheck(ctx, w, preflight.Updates{Cluster: w.cluster, Snapshot: f.Snapshot, Updates: mco.Updates{AtOnce: []mco.Node{m.node}}})
}

// retire checks the volumes before and after the drain. A claim may have been bound meanwhile, as by a pod that an earlier drain moved here.
func (w *migration) retire(ctx context.Context, f facts, m machine) (waitFor string, err error) {
	if err := preflight.Recheck(ctx, w, f.deletion(w.cluster)); err != nil {
		return "", err
	}
	if err := w.admit(ctx, f, m); err != nil {
		w.say(m, "waits its turn: "+err.Error())
		return err.Error(), nil
	}
	value := picked
	if m.Annotations[deleteKeys[0]] == pickedAndCordoned || (m.joined() && !m.node.Spec.Unschedulable) {
		value = pickedAndCordoned
	}
	// A killed run may have noted an admin's cordon that has since been removed. Our own must not pass for that one.
	if cordon := w.cordon(value); m.joined() && !m.node.Spec.Unschedulable && cordon.Annotated(m.node) {
		if err := cordon.Forget(ctx, m.node.Name); err != nil {
			return "", err
		}
	}
	if err := mark(ctx, w.cluster.Writer(), m, value); err != nil {
		return "", err
	}
	if m.joined() {
		w.Report("draining " + m.node.Name)
		if err := w.cordon(value).Drain(ctx, m.node, w.Report); err != nil {
			return "", fmt.Errorf("draining %s: %w", m.node.Name, err)
		}
	}
	if f, err = w.read(ctx); err != nil {
		return "", err
	} else if !f.mayRemove(m) {
		return "the machines have changed during a drain", w.spare(ctx, f.from)
	}
	if err := cmp.Or(preflight.Recheck(ctx, w, f.objects()), preflight.Recheck(ctx, w, f.deletion(w.cluster))); err != nil {
		return "", err
	}
	w.Report(fmt.Sprintf("scaling machineset/%s to %d, which removes machine/%s", w.From, f.from.replicas-1, m.Name))
	if err = scale(ctx, w.cluster.Writer(), f.from, f.from.replicas-1); err == nil {
		w.result.Retired = append(w.result.Retired, m.Name)
	}
	return "", err
}

// cordon takes the mark of the node's Machine.
func (w *migration) cordon(mark string) hold.Cordon {
	cordon := hold.Cordon{Cluster: w.cluster, Owner: state.ByMigration}
	if mark == pickedAndCordoned {
		cordon.Found = state.ByNobody
	}
	return cordon
}

// spare takes back the pick of a machine that its set has not been scaled down for.
func (w *migration) spare(ctx context.Context, s set) error {
	if len(s.standing) > s.replicas {
		return nil
	}
	for _, m := range s.standing {
		value := m.Annotations[deleteKeys[0]]
		if value != picked && value != pickedAndCordoned {
			continue
		}
		if m.joined() {
			if err := w.cordon(value).GiveBack(ctx, m.node.Name); err != nil {
				return err
			}
		}
		if err := mark(ctx, w.cluster.Writer(), m, nil); err != nil {
			return err
		}
	}
	return nil
}

func scale(ctx context.Context, writer cluster.Writer, s set, replicas int) error {
	return writer.Patch(ctx, cluster.MachineSets, s, cluster.Fields{"spec": cluster.Fields{"replicas": replicas}})
}

// mark removes the annotations for nil.
func mark(ctx context.Context, writer cluster.Writer, m machine, value any) error {
	annotations := cluster.Fields{deleteKeys[0]: value, deleteKeys[1]: value}
	return writer.Patch(ctx, cluster.Machines, m, cluster.Fields{"metadata": cluster.Fields{"annotations": annotations}})
}
