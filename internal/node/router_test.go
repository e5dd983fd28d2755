package node

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

func TestTheRoutesDependOnTheNodeAndTheJob(t *testing.T) {
	for _, c := range []struct {
		via     Route
		ready   corev1.ConditionStatus
		writing bool
		want    []Route
	}{
		{Auto, corev1.ConditionTrue, false, []Route{Daemon, Debug, SSH}},
		{Auto, corev1.ConditionTrue, true, []Route{Debug, Daemon, SSH}},
		{Auto, corev1.ConditionUnknown, false, []Route{SSH}},
		{Debug, corev1.ConditionTrue, false, []Route{Debug}},
	} {
		node := mco.Node{Node: &corev1.Node{}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: c.ready}}
		if got := (&router{options: Options{Via: c.via}}).routes(node, c.writing); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestADebugPodIsGivenUpOnceItIsKnownToFail(t *testing.T) {
	type state = corev1.ContainerState
	for name, c := range map[string]struct {
		state          state
		running, final bool
	}{
		"it runs":             {state: state{Running: &corev1.ContainerStateRunning{}}, running: true},
		"it is being created": {state: state{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}},
		"its pull has failed": {state: state{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}, final: true},
		"it has no agent":     {state: state{Terminated: &corev1.ContainerStateTerminated{Reason: "StartError"}}, final: true},
	} {
		running, err := started(&corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: c.state}}}})
		if running != c.running || errors.Is(err, errCannotStart) != c.final {
			t.Errorf("%s: got %t, %v", name, running, err)
		}
	}
}
