package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// A migration reads everything afresh when a watch shows a change, but no more often than leastGap.
// Without a change it does so after mostGap, for its timeouts.
const leastGap, mostGap = 250 * time.Millisecond, 30 * time.Second

// deleteKeys have a MachineSet that shrinks take that Machine. Releases differ in which they read.
var deleteKeys = []string{"machine.openshift.io/delete-machine", "machine.openshift.io/cluster-api-delete-machine"}

// The values that we give them, which say whether the node's cordon is ours.
const (
	pickedAndCordoned = "oc-mco-cordoned"
	picked            = "oc-mco"
)

func (w *workflow) say(subject, line string) {
	if w.said[subject] != line {
		w.said[subject] = line
		w.Report(subject + ": " + line)
	}
}

// replace goes by what it reads each time, so it can be cut off anywhere.
func (w *workflow) replace(ctx context.Context) error {
	timeout := cmp.Or(w.Timeout, plan.DefaultTimeout)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := w.cluster.Follow(ctx, append(slices.Clone(cluster.Fleet),
		cluster.Watched{Kind: cluster.MachineSets, Namespace: cluster.MachineNamespace}, cluster.Watched{Kind: cluster.Machines, Namespace: cluster.MachineNamespace})...)
	for progress, retired := time.Now(), 0; ; {
		began := time.Now()
		s, err := w.read(ctx)
		// On a large cluster, spend most of the time not reading.
		gap := max(leastGap, 3*time.Since(began))
		if err != nil {
			return err
		} else if s.pool == nil {
			return errors.New("the new nodes no longer have a pool")
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		obstacle, err := w.step(limited, s)
		if cancel(); err != nil || obstacle == finished {
			return err
		}
		if len(w.result.Retired) > retired {
			progress, retired = time.Now(), len(w.result.Retired)
		} else if time.Since(progress) > timeout {
			return fmt.Errorf("no machine was replaced for %s: %s", timeout, obstacle)
		}
		if obstacle == "" {
			continue
		}
		changes.Await(ctx, min(mostGap, w.JoinTimeout, timeout))
		select {
		case <-time.After(time.Until(began.Add(gap))):
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", obstacle, ctx.Err())
		}
	}
}

const finished = "finished"

// step makes one change, or says what it waits for.
func (w *workflow) step(ctx context.Context, s *facts) (obstacle string, err error) {
	if err := cmp.Or(autoscaled(s), s.authorityProblem(), w.checkReplicas(w.record, s, s.from.replicas, s.to.replicas), s.from.rivalForDeletion(w.cluster.Now()), w.watchNewMachines(s)); err != nil {
		return "", err
	}
	capacity, old := w.record.capacity(), max(s.from.replicas, len(s.from.machines))
	if wanted := min(w.record.ToGoal, capacity+w.Surge-old); wanted > s.to.replicas {
		if err := w.userDataProblem(ctx, s); err != nil && !w.Skips(machineapi.ManagedBootImagesCheck) {
			return "", err
		}
		w.Report(fmt.Sprintf("scaling machineset/%s to %d", w.To, wanted))
		return "", w.scale(ctx, w.cluster.Writer(), s.to, wanted)
	}
	if i := slices.IndexFunc(s.from.machines, func(m machine) bool { return m.DeletionTimestamp != nil }); i >= 0 {
		w.say("machine/"+s.from.machines[i].Name, "being deleted")
		return "machine/" + s.from.machines[i].Name + " is still being deleted; see its lifecycle hooks and events", nil
	}
	switch {
	case len(s.from.machines) != s.from.replicas:
		return "machineset/" + w.From + " has yet to scale", nil
	case s.from.replicas <= w.record.FromGoal && s.ready() >= w.record.ToGoal:
		return finished, w.spare(ctx, s.from)
	case s.from.replicas <= w.record.FromGoal || !w.hasRoom(s):
		return "a new machine has yet to be ready", nil
	}
	return w.retire(ctx, s, s.next())
}

// hasRoom is the promise: without one more old machine, as many are left as there were.
func (w *workflow) hasRoom(s *facts) bool {
	return s.pool != nil && s.ready()+s.from.replicas-1 >= w.record.capacity()
}

func (w *workflow) watchNewMachines(s *facts) error {
	for _, m := range s.to.standing() {
		if m.original {
			continue
		}
		name, lack := "machine/"+m.Name, s.lack(m)
		if w.say(name, cmp.Or(lack, "its node is Ready and Done in pool/"+s.pool.Name)); lack == "" {
			delete(w.waiting, name)
			continue
		} else if w.waiting[name].IsZero() {
			w.waiting[name] = time.Now()
		}
		switch late := time.Since(w.waiting[name]) > w.JoinTimeout; {
		case m.failed():
			return fmt.Errorf("%s has failed: %s; mend the MachineSet, and delete that machine to get another", name, ptr.Deref(m.Status.ErrorMessage, "it gives no reason"))
		case late && !m.joined():
			return fmt.Errorf("%s has not joined within %s; see %s, %s and its console", name, w.JoinTimeout, s.Advice.MCO("doctor"), s.Advice.Kube("get csr"))
		case late:
			return fmt.Errorf("%s is not ready within %s: %s; see %s, or delete that machine to get another",
				name, w.JoinTimeout, lack, s.Advice.MCO("doctor node/{name}", m.node.Name))
		}
	}
	return nil
}

func (w *workflow) retire(ctx context.Context, s *facts, m machine) (obstacle string, err error) {
	mark := m.Annotations[deleteKeys[0]]
	if err := w.recheckVolumes(ctx, s); err != nil {
		return "", err
	}
	if m.joined() && !w.Skips("availability") {
		if err := w.cluster.Admit(ctx, s.Snapshot, []mco.Node{m.node}); err != nil {
			w.say("machine/"+m.Name, "waits its turn: "+err.Error())
			return err.Error(), nil
		}
	}
	if mark != pickedAndCordoned {
		mark = map[bool]string{true: pickedAndCordoned, false: picked}[m.joined() && !m.node.Spec.Unschedulable]
	}
	if err := w.mark(ctx, m, mark); err != nil {
		return "", err
	}
	if m.joined() {
		w.Report("draining " + m.node.Name)
		if err := w.cluster.Drain(ctx, m.node, w.Report); err != nil {
			return "", fmt.Errorf("draining %s: %w", m.node.Name, err)
		}
	}
	// The drain may have taken long.
	if s, err = w.read(ctx); err != nil {
		return "", err
	} else if !w.record.fits(s.from.replicas-1, s.to.replicas) || !w.hasRoom(s) || len(s.from.standing()) != s.from.replicas || s.from.replicas == 0 || s.next().Name != m.Name {
		return "the machines have changed during a drain", w.spare(ctx, s.from)
	}
	if err := cmp.Or(s.authorityProblem(), w.recheckVolumes(ctx, s)); err != nil {
		return "", err
	}
	w.Report(fmt.Sprintf("scaling machineset/%s to %d, which removes machine/%s", w.From, s.from.replicas-1, m.Name))
	if err = w.scale(ctx, w.cluster.Writer(), s.from, s.from.replicas-1); err == nil {
		w.result.Retired = append(w.result.Retired, m.Name)
	}
	return "", err
}

// recheckVolumes is for a claim that was bound since the plan was made, as by a pod that an earlier drain moved here.
func (w *workflow) recheckVolumes(ctx context.Context, s *facts) error {
	if w.Skips(mco.VolumesCheck) {
		return nil
	}
	return w.volumesProblem(ctx, s)
}

func (*workflow) scale(ctx context.Context, writer cluster.Writer, s set, replicas int) error {
	return writer.Patch(ctx, cluster.MachineSets, s, cluster.Fields{"spec": cluster.Fields{"replicas": replicas}})
}

// rehearse covers both kinds, since a managed cluster may allow the one and deny the other.
func (w *workflow) rehearse(ctx context.Context) error {
	s, err := w.read(ctx)
	if err != nil {
		return err
	}
	writer, old := w.cluster.DryRunWriter(), s.from.standing()
	if err := w.scale(ctx, writer, s.to, s.to.replicas+1); err != nil || len(old) == 0 {
		return err
	}
	mark := cluster.Fields{deleteKeys[0]: cluster.FieldManager}
	return writer.Patch(ctx, cluster.Machines, old[0], cluster.Fields{"metadata": cluster.Fields{"annotations": mark}})
}

// mark removes the annotations for "".
func (w *workflow) mark(ctx context.Context, m machine, value string) error {
	annotations := cluster.Fields{}
	for _, key := range deleteKeys {
		if annotations[key] = value; value == "" {
			annotations[key] = nil
		}
	}
	return w.cluster.Writer().Patch(ctx, cluster.Machines, m, cluster.Fields{"metadata": cluster.Fields{"annotations": annotations}})
}

// spare takes back the pick of a machine that its set has not been scaled down for.
func (w *workflow) spare(ctx context.Context, s set) error {
	if len(s.standing()) > s.replicas {
		return nil
	}
	for _, m := range s.standing() {
		mark := m.Annotations[deleteKeys[0]]
		if mark == pickedAndCordoned && m.joined() {
			if err := w.cluster.Writer().SetCordon(ctx, m.node.Name, false); err != nil {
				return err
			}
		}
		if mark == pickedAndCordoned || mark == picked {
			if err := w.mark(ctx, m, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workflow) abandon(ctx context.Context) string {
	const next = "The same command carries on, and with --from and --to swapped it goes back"
	var s *facts
	err := w.Retry(ctx, func(ctx context.Context) (err error) {
		if s, err = w.read(ctx); err != nil {
			return err
		}
		return w.spare(ctx, s.from)
	})
	if err != nil {
		return fmt.Sprintf("An old node may be left cordoned (%v). %s", err, next)
	}
	return fmt.Sprintf("machineset/%s is at %d, and machineset/%s at %d. %s", w.From, s.from.replicas, w.To, s.to.replicas, next)
}
