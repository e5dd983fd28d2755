package decide

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// machine is a node as the world knows it.
type machine struct {
	name, pool, current, desired string
	ready, cordoned, degraded    bool
	// stage counts through an update: Working, down, up again.
	stage, boots int
	// upSince is when it last became Done, Ready and uncordoned.
	upSince time.Time
}

func (m *machine) available() bool {
	return m.ready && !m.cordoned && !m.degraded && m.current == m.desired
}

// world is a cluster and a driver that each take their steps at random.
type world struct {
	*rand.Rand
	now      time.Time
	machines []*machine
	limits   map[string]int
	record   state.Rollout
	finished map[Task]error
	quiet    bool
	// hostile worlds have outages, failures and people.
	hostile bool
}

func newWorld(seed uint64, hostile bool) (*world, error) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, 3, 28, 20, 0, 0, 0, time.UTC), limits: map[string]int{},
		finished: map[Task]error{}, hostile: hostile}
	w.quiet = w.IntN(4) == 0
	w.record = state.Rollout{Verb: state.Start, Phase: state.Running, Strategy: state.Strategy{
		Batch: []string{"", "1", "3", "50%"}[w.IntN(4)], MaxUnavailable: []string{"", "", "4"}[w.IntN(3)], Gates: make([]string, w.IntN(2)),
		Soak: metav1.Duration{Duration: time.Duration(w.IntN(3)) * time.Minute}, NodeTimeout: metav1.Duration{Duration: time.Hour},
		Windows: [][]string{nil, nil, {"21:00-21:30 Europe/Berlin", "22:00-04:00 Europe/Berlin"}}[w.IntN(3)],
	}}
	for _, pool := range []string{"worker", "infra", "master"}[:1+w.IntN(3)] {
		size := 1 + w.IntN(8)
		if w.limits[pool] = 1 + w.IntN(3); pool == "master" {
			size = 3
		}
		for i := range size {
			w.machines = append(w.machines, &machine{name: pool + strconv.Itoa(i), pool: pool, current: "old", desired: "old", ready: true})
		}
		w.record.Pools = append(w.record.Pools, state.RolloutPool{Name: pool, Before: "old", After: "new", Base: "old"})
	}
	order := Order{CanaryCount: w.IntN(3)}
	w.record.Strategy.Manual = order.CanaryCount > 0 && w.IntN(2) == 0
	if w.IntN(3) == 0 {
		order.First = []string{w.pick().name}
	}
	err := Arrange(&w.record, w.snapshot(), order)
	w.record.Rendered = true
	return w, err
}

func (w *world) pick() *machine { return w.machines[w.IntN(len(w.machines))] }

func (w *world) machine(name string) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.name == name })]
}

func (w *world) snapshot() *mco.Snapshot {
	s := &mco.Snapshot{}
	for _, recorded := range w.record.Pools {
		pool := &mco.Pool{ObjectMeta: metav1.ObjectMeta{Name: recorded.Name}}
		pool.Spec.Paused, pool.Spec.Configuration.Name, pool.Spec.MaxUnavailable = true, recorded.After, new(intstr.FromInt(w.limits[pool.Name]))
		pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{mco.RoleLabel(pool.Name): ""}}
		s.Pools = append(s.Pools, pool)
	}
	for _, m := range w.machines {
		state, ready := ondisk.StateDone, map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionUnknown}[m.ready]
		if m.degraded {
			state = ondisk.StateDegraded
		} else if m.stage > 0 {
			state = ondisk.StateWorking
		}
		s.Nodes = append(s.Nodes, mco.Node{Node: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{
				Name: m.name, Labels: map[string]string{mco.RoleLabel(m.pool): ""},
				Annotations: map[string]string{ondisk.CurrentConfigKey: m.current, ondisk.DesiredConfigKey: m.desired, ondisk.StateKey: state},
			},
			Spec: corev1.NodeSpec{Unschedulable: m.cordoned},
			Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: fmt.Sprint(m.boots)},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
		}})
	}
	return s
}

func (w *world) facts() Facts {
	return Facts{
		Snapshot: w.snapshot(), Now: w.now, Etcd: &mco.Etcd{DisruptionsAllowed: 1, Watched: true}, Finished: w.finished,
		Impacts: map[Move]Impact{{"old", "new"}: ImpactOf(!w.quiet, false), {"new", "old"}: ImpactOf(!w.quiet, false)},
	}
}

// carryOut is the driver. Its cordons and annotations may each take several tries.
func (w *world) carryOut(step Step) {
	w.record = step.Rollout
	tasks := Tasks(w.record)
	for task := range w.finished {
		if !slices.Contains(tasks, task) {
			delete(w.finished, task)
		}
	}
	for _, node := range w.record.Nodes {
		task, m := Task{node.Name, node.State}, w.machine(node.Name)
		if _, done := w.finished[task]; done || !slices.Contains(tasks, task) || w.IntN(2) == 0 {
			continue
		}
		switch w.finished[task] = nil; {
		case node.State == state.Preparing:
			m.cordoned = m.cordoned || node.Drain
		case node.Reset:
			*m = machine{name: m.name, pool: m.pool, current: "old", desired: "old", ready: true, boots: m.boots + 1}
		case w.hostile && w.IntN(20) == 0:
			w.finished[task] = errors.New("gate 1")
		}
	}
	for _, name := range step.Trigger {
		if w.IntN(4) > 0 {
			w.machine(name).desired = w.record.Pools[0].After
		}
	}
}

// turn lets time pass, and the daemons and people act.
func (w *world) turn() {
	w.now = w.now.Add(20 * time.Second)
	for _, m := range w.machines {
		if m.current != m.desired && !m.degraded && w.IntN(2) == 0 {
			if m.stage++; m.stage == 4 {
				m.stage, m.current, m.cordoned, m.boots = 0, m.desired, false, m.boots+1
			}
			m.ready = m.stage != 2
		} else if m.current == m.desired && w.IntN(5) == 0 {
			m.ready = true
		}
	}
	if w.record.Waiting == state.AwaitingPromotion && w.IntN(5) == 0 {
		w.record.Promoted = true
	}
	if m := w.pick(); w.hostile {
		switch roll := w.IntN(400); {
		case roll < 12:
			m.ready = false
		case roll < 24 || (w.record.Paused && roll < 100):
			w.record.Paused = !w.record.Paused
		case roll < 27:
			m.degraded = true
		}
	}
	for _, m := range w.machines {
		if !m.available() {
			m.upSince = time.Time{}
		} else if m.upSince.IsZero() {
			m.upSince = w.now
		}
	}
}
