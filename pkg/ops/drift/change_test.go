package drift

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestRepairPlans(t *testing.T) {
	all := ""
	for _, c := range []struct {
		name   string
		change func(*world)
	}{
		{"nothing to repair", func(*world) {}},
		{"an edit", func(w *world) { w.edit("a", "mine\n") }},
		{"an edit and a force file", func(w *world) { w.edit("a", "mine\n"); w.disks["a"].Put(ondisk.ForceFilePath, "") }},
		{"a NotReady node", func(w *world) { w.edit("a", "mine\n", clustertest.NotReady) }},
		{"a blocked update", func(w *world) { w.edit("a", "mine\n", w.toldToUpdate()); w.setPool(w.next.Name, false, nil) }},
		{"a blocked update in a paused pool", func(w *world) { w.edit("a", "mine\n", w.toldToUpdate()); w.setPool(w.next.Name, true, nil) }},
		{"a blocked update, with no room", func(w *world) { w.edit("a", "mine\n", w.toldToUpdate()); w.set("b", clustertest.NotReady) }},
		{"a layered node", func(w *world) {
			w.edit("a", "mine\n", clustertest.Annotated(ondisk.CurrentImageKey, "image"), clustertest.Annotated(ondisk.DesiredImageKey, "image"))
		}},
		{"an updating node", func(w *world) { w.set("a", clustertest.UpdatingTo(w.next.Name)) }},
		{"the update of an interrupted run", func(w *world) {
			w.set("a", clustertest.UpdatingTo(w.next.Name), clustertest.Annotated(state.CordonedForKey, w.next.Name))
		}},
		{"the update of another job", func(w *world) {
			w.set("a", clustertest.UpdatingTo(w.next.Name), clustertest.Cordoned, clustertest.Annotated(state.CordonedByKey, "reset"))
		}},
		{"the write of an interrupted run", func(w *world) { w.set("a", clustertest.Degraded(mismatch)) }},
		{"a currentconfig of another config", func(w *world) { w.disks["a"].Put(ondisk.CurrentConfigPath, document(w.next)) }},
	} {
		w := newWorld(t)
		c.change(w)
		var shown ops.Plan
		options := RepairOptions{Options: w.options("a"), ChangeOptions: ops.ChangeOptions{DryRun: plan.DryRunClient, Show: func(p ops.Plan) { shown = p }}}
		_, err := Repair(t.Context(), w.Handle, options)
		all += "# " + c.name + "\n" + w.text(shown, err) + "\n"
	}
	golden.Assert(t, "repair", all)
}

// finishOnWrite has the daemon of node a finish as soon as its files are written. It notes whether the node was cordoned then.
func (w *world) finishOnWrite(cordoned *bool) {
	w.disks["a"].OnRequest = func(ondisk.Request) *ondisk.Response {
		n := w.node()
		*cordoned = n.Spec.Unschedulable
		n.Spec.Unschedulable = false
		n.Annotations[ondisk.StateKey] = ondisk.StateDone
		n.Annotations[ondisk.CurrentConfigKey] = n.Annotations[ondisk.DesiredConfigKey]
		w.Put(n)
		return nil
	}
}

func TestARepairLeavesTheCordonAsItFoundIt(t *testing.T) {
	for _, c := range []struct{ update, admins, writeFails, cordonedAtWrite bool }{
		{},
		{admins: true, cordonedAtWrite: true},
		{update: true, cordonedAtWrite: true},
		{update: true, admins: true, cordonedAtWrite: true},
		{update: true, writeFails: true},
		{update: true, admins: true, writeFails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			traits := []clustertest.Trait{func(n *corev1.Node) { n.Spec.Unschedulable = c.admins }}
			if c.update {
				traits = append(traits, w.toldToUpdate())
			}
			w.edit("a", "mine\n", traits...)
			cordonedAtWrite := false
			w.finishOnWrite(&cordonedAtWrite)
			confirm := func(ops.Plan) error {
				if c.writeFails {
					w.disks["a"].Err = errors.New("the disk is full")
				}
				return nil
			}
			_, err := Repair(t.Context(), w.Handle, RepairOptions{Options: w.options("a"), ChangeOptions: ops.ChangeOptions{Confirm: confirm}})
			n := w.node()
			if (err != nil) != c.writeFails || cordonedAtWrite != c.cordonedAtWrite || n.Spec.Unschedulable != c.admins ||
				strings.Contains(fmt.Sprint(n.Annotations), "oc-mco/") != (c.admins && c.writeFails) {
				t.Errorf("%+v: cordoned at the write: %t, and now: %t; %v; %v", c, cordonedAtWrite, n.Spec.Unschedulable, n.Annotations, err)
			}
		})
	}
}

// A write whose answer is lost may still have released the update, which the next run then has to see through.
func TestTheRunAfterALostAnswerFinishesTheUpdate(t *testing.T) {
	drained := func(n *corev1.Node) {
		n.Spec.Unschedulable = true
		n.Annotations[ondisk.DesiredDrainKey] = "drain-next"
		n.Annotations[ondisk.LastAppliedDrainKey] = "drain-next"
	}
	for name, c := range map[string]struct {
		found  clustertest.Trait
		admins bool
	}{
		"an admin's cordon":     {clustertest.Cordoned, true},
		"the operator's cordon": {drained, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t)
			w.edit("a", "mine\n", w.toldToUpdate(), c.found)
			w.disks["a"].OnRequest = func(ondisk.Request) *ondisk.Response { return &ondisk.Response{Error: "no answer"} }
			options := RepairOptions{Options: w.options("a"), ChangeOptions: ops.ChangeOptions{Confirm: func(ops.Plan) error { return nil }}}
			if _, err := Repair(t.Context(), w.Handle, options); !strings.Contains(fmt.Sprint(err), "no answer") {
				t.Fatalf("%s: the first run gives %v", name, err)
			}
			n := w.node()
			n.Annotations[ondisk.StateKey] = ondisk.StateWorking
			w.Put(n)
			options.Show = func(ops.Plan) {
				n := w.node()
				n.Spec.Unschedulable = false
				n.Annotations[ondisk.StateKey] = ondisk.StateDone
				n.Annotations[ondisk.CurrentConfigKey] = w.next.Name
				w.Put(n)
			}
			_, err := Repair(t.Context(), w.Handle, options)
			if n = w.node(); err != nil || n.Spec.Unschedulable != c.admins || strings.Contains(fmt.Sprint(n.Annotations), "oc-mco/") {
				t.Errorf("%s: cordoned: %t; %v; %v", name, n.Spec.Unschedulable, n.Annotations, err)
			}
		})
	}
}

func TestARepairStopsIfAnUpdateHasComeSinceThePlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.edit("a", "mine\n")
		confirm := func(ops.Plan) error { w.setPool(w.next.Name, false, nil); return nil }
		_, err := Repair(context.Background(), w.Handle, RepairOptions{Options: w.options("a"), ChangeOptions: ops.ChangeOptions{Confirm: confirm}})
		if !strings.Contains(fmt.Sprint(err), "would now be updated too") || len(w.disks["a"].Requests) > 0 {
			t.Errorf("got %v, after %d requests", err, len(w.disks["a"].Requests))
		}
	})
}

func TestWhatToDoAfterTheWrite(t *testing.T) {
	node := func(traits ...clustertest.Trait) mco.Node {
		return mco.Node{Node: clustertest.Node("a", "worker", "old", traits...)}
	}
	degraded := clustertest.Degraded
	for name, c := range map[string]struct {
		reasonWas string
		now       mco.Node
		after     time.Duration
		want      action
	}{
		"Done":                          {mismatch, node(), 0, confirmDone},
		"given a further update":        {mismatch, node(clustertest.UpdatingTo("next")), 0, leaveToOperator},
		"still Degraded":                {mismatch, node(degraded(mismatch)), time.Second, keepWaiting},
		"still Degraded a little later": {mismatch, node(degraded(mismatch)), time.Minute, readDisk},
		"without a reason":              {mismatch, node(degraded("")), time.Hour, keepWaiting},
		"a new reason":                  {mismatch, node(degraded("no space")), 0, giveUp},
		"an old reason":                 {"no space", node(degraded("no space")), time.Second, keepWaiting},
		"an old reason that stays":      {"no space", node(degraded("no space")), time.Hour, giveUp},
	} {
		written := &task{exam: newExam(node(degraded(c.reasonWas))), written: clustertest.Now, lastRead: clustertest.Now}
		if got := written.next(c.now, clustertest.Now.Add(c.after)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestRevertPutsBackOnlyWhatDiffers(t *testing.T) {
	saved := ondisk.SavedFiles{Units: map[string]bool{"x.service": true}, Entries: []ondisk.SavedEntry{
		{Path: file, Type: ondisk.SavedFile, Mode: "0644", Copy: "files" + file, Checksum: ondisk.Checksum([]byte("mine\n"))},
		{Path: "/etc/new", Type: ondisk.SavedAbsent},
		{Path: "/etc/gone", Type: ondisk.SavedAbsent},
	}}
	for _, c := range []struct {
		wanted paths
		want   string
	}{
		{nil, "[/etc/a.conf /etc/new] map[x.service:true] <nil>"},
		{paths{file}, "[/etc/a.conf] map[] <nil>"},
		{paths{"/etc/other"}, "does not hold"},
	} {
		w := newWorld(t)
		w.disks["a"].Put("/etc/new", "").Put(ondisk.SavedPath("id", "files"+file), "mine\n")
		x := newExam(mco.Node{Node: w.node()})
		var request ondisk.Request
		r, err := newRevert(x, "id", saved, c.wanted)
		if err == nil {
			request, err = r.request(must(w.disks.Inspect(t.Context(), x.node, r.query())))
		}
		if got := fmt.Sprint(request.Paths(), request.Units, err); !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s", c.wanted, got)
		}
	}
}
