package rules

import (
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestALivePoolThatStaysDegradedWithoutADegradedNodeIsAFinding(t *testing.T) {
	const blames = `Node worker-0 is reporting: "boom"`
	now := time.Now()
	for name, c := range map[string]struct {
		message, state string
		age            time.Duration
		findings       int
	}{
		"trailing":          {blames, ondisk.StateDone, time.Minute, 0},
		"stale":             {blames, ondisk.StateDone, time.Hour, 1},
		"recovering":        {blames, ondisk.StateWorking, time.Hour, 0},
		"of a deleted node": {`Node gone is reporting: "boom"`, ondisk.StateDone, time.Hour, 1},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &mco.Pool{ObjectMeta: metav1.ObjectMeta{Name: mco.WorkerPool}}
			pool.Spec.Configuration.Name = "rendered-worker-a"
			pool.Status.Conditions = []mcfgv1.MachineConfigPoolCondition{
				{Type: mcfgv1.MachineConfigPoolNodeDegraded, Status: corev1.ConditionTrue, Message: c.message, LastTransitionTime: metav1.NewTime(now.Add(-c.age))},
			}
			labels := map[string]string{mco.RoleLabel(mco.WorkerPool): ""}
			pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: labels}
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker-0", Labels: labels, Annotations: map[string]string{
				ondisk.StateKey: c.state, ondisk.CurrentConfigKey: "rendered-worker-a", ondisk.DesiredConfigKey: "rendered-worker-a",
			}}}
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			s := &mco.Snapshot{Pools: []*mco.Pool{pool}, Nodes: []mco.Node{{Node: node}}}
			s.Captured.Pools, s.Captured.Nodes = true, true
			d := &doctor{Facts: Facts{Snapshot: s, Now: now}, Options: Options{StuckAfter: 10 * time.Minute}, members: s.MembersByPool()}
			if d.checkUnexplained(); len(d.findings) != c.findings {
				t.Errorf("got %d findings, and the notes %q", len(d.findings), d.notes)
			}
		})
	}
}
