package hold

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// set changes a field of the spec as the API server would, which gives it to the manager that changed it.
func set(object metav1.Object, name string, field *bool, value bool, manager string) {
	if *field == value {
		return
	}
	*field = value
	fields := &metav1.FieldsV1{}
	_ = json.Unmarshal([]byte(`{"f:spec":{"f:`+name+`":{}}}`), fields)
	object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager, Time: &metav1.Time{Time: now}, FieldsV1: fields}})
}

// play applies a rule, and fails if to apply it again would write anything.
func play(t *testing.T, object metav1.Object, name string, field *bool, rule func() wanted) {
	t.Helper()
	want := rule()
	set(object, name, field, want.held, cluster.FieldManager)
	maps.Copy(object.GetAnnotations(), want.annotations)
	maps.DeleteFunc(object.GetAnnotations(), func(_, value string) bool { return value == "" })
	if again := rule().patch(object, name, *field); len(again) > 0 {
		t.Errorf("a second call writes %v", again)
	}
}

func holds(s *mco.Snapshot) (text string) {
	for _, hold := range state.Holds(s, now) {
		text += fmt.Sprintf(", %s by %s", hold.Kind, hold.Owner)
	}
	return text
}

func ourKeys(object metav1.Object) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(object.GetAnnotations())) {
		if name, ours := strings.CutPrefix(key, "oc-mco/"); ours {
			keys = append(keys, name)
		}
	}
	return keys
}

func TestCordons(t *testing.T) {
	// A step is WHO.WHAT. A job's WHO may end in =FOUND. "old" is the last release, which wrote no owner.
	for _, c := range []struct{ name, steps, want string }{
		{"taken", "reset.take", "reset [cordoned-by], cordon by reset"},
		{"a repair names its update", "repair.take", "repair [cordoned-by cordoned-for], cordon by repair"},
		{"given back", "reset.take reset.giveBack", "none []"},
		{"after the update", "reset.take operator.drain operator.uncordon reset.finish", "none []"},
		{"a daemon that never uncordons", "reset.take reset.finish", "none []"},
		{"the operator has begun to drain", "reset.take operator.drain reset.giveBack", "operator []"},
		{"the operator's is left to it", "operator.drain reset.take reset.giveBack", "operator []"},
		{"the operator's after a first boot", "operator.drain reset=operator.take reset=operator.finish", "none []"},
		{"ours after a failed update and a first boot", "reset=none.take operator.drain reset=none.finish", "none []"},
		{"the last release's, after the operator's", "operator.drain operator.uncordon old.cordon reset=operator.finish", "none []"},
		{"an admin's is kept", "admin.cordon reset.take", "admin [cordon-kept cordon-kept-by], kept-cordon by reset"},
		{"an admin's is not given back", "admin.cordon reset.take reset.giveBack", "admin []"},
		{"an admin's is put back", "admin.cordon reset.take operator.drain operator.uncordon reset.finish", "admin []"},
		{"an admin's is put back without a drain", "admin.cordon repair.keep operator.uncordon repair.finish", "admin []"},
		{"an admin's is put back after the uncordon", "admin.cordon repair.keep operator.ask repair.finish operator.uncordon repair.finish", "admin []"},
		{"an admin's outlasts a second cordon of ours", "admin.cordon reset.take operator.uncordon reset.take reset.giveBack", "admin []"},
		{"an admin's passes to the next job", "admin.cordon repair.keep operator.uncordon reset.take operator.uncordon reset.finish", "admin []"},
		{"an admin's from after the plan", "admin.cordon reset=none.take reset=none.giveBack", "admin []"},
		{"an admin's from after the update", "reset=none.take operator.uncordon admin.cordon reset=none.finish", "admin []"},
		{"an admin uncordons a kept one", "admin.cordon reset.take admin.uncordon reset.giveBack", "none []"},
		{"a dead job's name does not pass to an admin's", "reset.take operator.uncordon admin.cordon repair.keep operator.uncordon repair.finish", "admin []"},
		{"nor does it if only the record knows", "reset.take operator.uncordon admin.cordon operator.uncordon rollout=admin.finish", "admin []"},
		{"another job's is not given back", "migrate.take reset.take reset.giveBack", "migrate [cordoned-by], cordon by migrate"},
		{"another job's is put back", "rollout.take reset.take operator.uncordon reset.finish rollout.giveBack", "none []"},
		{"an undo takes over", "rollout/1.take rollout/2.giveBack", "none []"},
		{"forgotten", "repair.take repair.forget", "admin []"},
		{"the last release's, with its record", "old.cordon reset=none.take reset=none.giveBack", "none []"},
		{"the last release's, without one", "old.cordon reset.giveBack", "admin []"},
		{"an admin's in the last release's record", "admin.cordon operator.uncordon reset=admin.finish", "admin []"},
		{"the last release's repair", "old.for old.cordon", "repair [cordoned-for], cordon by repair"},
		{"the last release's repair is given back", "old.for old.cordon repair.giveBack", "none []"},
		{"the last release's repair of another update", "old.forOther admin.cordon repair.giveBack", "admin []"},
		{"an admin's that the last release kept", "admin.cordon old.kept operator.uncordon repair.finish", "admin []"},
		{"one that was kept long ago", "admin.cordon old.keptLongAgo operator.uncordon repair.finish", "none []"},
	} {
		t.Run(c.name, func(t *testing.T) {
			node := mco.Node{Node: &corev1.Node{}}
			node.Annotations = map[string]string{ondisk.CurrentConfigKey: "a", ondisk.DesiredConfigKey: "a", ondisk.StateKey: ondisk.StateDone}
			for step := range strings.FieldsSeq(c.steps) {
				playCordon(t, node, step)
			}
			if got := fmt.Sprint(state.CordonOwner(node), " ", ourKeys(node), holds(&mco.Snapshot{Nodes: []mco.Node{node}})); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func playCordon(t *testing.T, node mco.Node, step string) {
	cordon := func(value bool, manager string) { set(node, "unschedulable", &node.Spec.Unschedulable, value, manager) }
	switch step {
	case "admin.cordon", "admin.uncordon":
		cordon(step == "admin.cordon", "kubectl")
	case "operator.drain", "operator.uncordon":
		request := strings.TrimPrefix(step, "operator.") + "-a"
		node.Annotations[ondisk.DesiredDrainKey], node.Annotations[ondisk.LastAppliedDrainKey] = request, request
		cordon(step == "operator.drain", "machine-config-controller")
	case "operator.ask":
		node.Annotations[ondisk.DesiredDrainKey] = "uncordon-a"
	case "old.cordon":
		cordon(true, cluster.FieldManager)
	case "old.for":
		node.Annotations[state.CordonedForKey], node.Annotations[ondisk.DesiredConfigKey] = "b", "b"
	case "old.forOther":
		node.Annotations[state.CordonedForKey] = "b"
	case "old.kept":
		node.Annotations[state.CordonKeptKey] = now.Add(-time.Hour).Format(time.RFC3339)
	case "old.keptLongAgo":
		node.Annotations[state.CordonKeptKey] = now.Add(-48 * time.Hour).Format(time.RFC3339)
	default:
		owner, found, what := parse(step)
		c := Cordon{Owner: owner, Found: found}
		rule := map[string]cordonRule{"take": c.take, "keep": c.keep, "giveBack": c.giveBack, "finish": c.finish, "forget": c.forget}[what]
		play(t, node, "unschedulable", &node.Spec.Unschedulable, func() wanted { return rule(node, now) })
	}
}

func parse(step string) (owner, found state.Owner, what string) {
	who, what, _ := strings.Cut(step, ".")
	job, recorded, _ := strings.Cut(who, "=")
	return state.Owner(job), state.Owner(recorded), what
}

func TestPauses(t *testing.T) {
	for _, c := range []struct{ name, steps, want string }{
		{"taken", "adopt/a.take", "adopt/a [paused-by], pause by adopt/a"},
		{"given back", "adopt/a.take adopt/a.giveBack", "none []"},
		{"a rollout's", "rollout/1=none.take", "rollout/1 [paused-by rollout], pause by rollout/1"},
		{"an undo takes over", "rollout/1=none.take rollout/2=none.take", "rollout/2 [paused-by rollout], pause by rollout/2"},
		{"an undo gives it back", "rollout/1=none.take rollout/2=none.take rollout/2=none.giveBack", "none []"},
		{"an undo hands it to the admin", "rollout/1=none.take rollout/2=admin.take rollout/2=admin.giveBack", "admin []"},
		{"a rollout holds an admin's", "admin.pause rollout/1=admin.take", "admin [rollout], pause by rollout/1"},
		{"an admin's is not given back", "admin.pause adopt/a.take adopt/a.giveBack", "admin []"},
		{"an admin's from after the plan", "admin.pause rollout/1=none.take rollout/1=none.giveBack", "admin []"},
		{"an admin's is put back", "admin.pause rollout/1=admin.take admin.unpause rollout/1=admin.giveBack", "admin []"},
		{"a dead job's name does not pass to an admin's", "adopt/a.take admin.unpause admin.pause adopt/a.giveBack", "admin []"},
		{"an admin puts a running job's back", "rollout/1=none.take admin.unpause admin.pause rollout/1=none.giveBack", "none []"},
		{"another job's is not given back", "reset/n.take adopt/a=none.take adopt/a=none.giveBack", "reset/n [paused-by], pause by reset/n"},
		{"nor is another adoption's", "adopt/a.take adopt/b.giveBack", "adopt/a [paused-by], pause by adopt/a"},
		{"an ended pause loses its names", "rollout/1=none.take admin.unpause reset/n.take", "reset/n [paused-by], pause by reset/n"},
		{"the last release's, with its record", "old.pause adopt/a=none.giveBack", "none []"},
		{"the last release's, without one", "old.pause adopt/a.giveBack", "admin []"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pool := &mco.Pool{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
			for step := range strings.FieldsSeq(c.steps) {
				owner, found, what := parse(step)
				switch p := (Pause{Owner: owner, Found: found}); {
				case owner == "admin":
					set(pool, "paused", &pool.Spec.Paused, what == "pause", "kubectl")
				case owner == "old":
					set(pool, "paused", &pool.Spec.Paused, true, cluster.FieldManager)
				case what == "take":
					play(t, pool, "paused", &pool.Spec.Paused, func() wanted { return p.take(pool) })
				default:
					play(t, pool, "paused", &pool.Spec.Paused, func() wanted { return p.giveBack(pool) })
				}
			}
			if got := fmt.Sprint(state.PauseOwner(pool), " ", ourKeys(pool), holds(&mco.Snapshot{Pools: []*mco.Pool{pool}})); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTheOwnerGoesInTheSamePatchAsTheCordon(t *testing.T) {
	node := mco.Node{Node: &corev1.Node{}}
	patch, err := json.Marshal(Cordon{Owner: state.ByReset}.take(node, now).patch(node, "unschedulable", false))
	if want := `{"metadata":{"annotations":{"oc-mco/cordoned-by":"reset"}},"spec":{"unschedulable":true}}`; err != nil || string(patch) != want {
		t.Errorf("got %s, %v", patch, err)
	}
}
