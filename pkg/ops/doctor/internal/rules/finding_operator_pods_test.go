package rules

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

func ownPod(name, app string, age time.Duration, state string) scene.Edit {
	return pod(name, mco.Namespace, "master-0", "labels: {k8s-app: "+app+"}, creationTimestamp: "+scene.Ago(age),
		"containerStatuses: [{name: "+app+", restartCount: 3, state: "+state+"}]")
}

func TestTheOperatorsOwnPods(t *testing.T) {
	const crashes, starts, runs = "{waiting: {reason: CrashLoopBackOff}}", "{waiting: {reason: ContainerCreating}}", "{running: {}}"
	controller := func(age time.Duration, state string) scene.Edit {
		return ownPod("controller-a", controllerName, age, state)
	}
	others := scene.With(ownPod("operator-a", "machine-config-operator", time.Hour, runs), ownPod("server-a", "machine-config-server", time.Hour, runs))
	run(t, map[string]example{
		"all run": finds("", append(others, controller(time.Hour, runs))).given(live),
		"it crashes": finds(podDown, scene.With(controller(time.Hour, crashes), operatorDegraded("MachineConfigControllerFailed")), "says: panic: boom",
			"ControllerFailed").
			given(func(f *Facts) {
				f.Logs = map[Log]string{{"controller-a", controllerName, true}: "2025-01-01T00:00:00Z fine\n2025-01-01T00:00:01Z panic: boom\n"}
			}),
		"between two crashes": finds(podDown, scene.With(controller(time.Hour,
			"{running: {startedAt: "+scene.Ago(time.Second)+"}}, lastState: {terminated: {exitCode: 2}}"))),
		"the file has lost its label": finds(podDown, scene.With(pod(controllerName+"-6c9f-a", mco.Namespace, "master-0", "",
			"containerStatuses: [{name: "+controllerName+", state: "+crashes+"}]"))),
		"its master is down": finds(podDown, scene.With(controller(time.Hour, runs), scene.NotReady("master-0", time.Hour)), "The cause is master-0",
			"!need no repair"),
		"it is starting": finds("", scene.With(controller(time.Minute, starts))),
		"it never starts": finds(podDown, scene.With(controller(time.Hour, starts)), "FailedMount: no volume").given(func(f *Facts) {
			f.Events = []*corev1.Event{{InvolvedObject: corev1.ObjectReference{Name: "controller-a"}, Type: "Warning", Reason: "FailedMount",
				Message: "no volume"}}
		}),
		"another runs":        finds("", scene.With(controller(time.Hour, crashes), ownPod("controller-b", controllerName, time.Hour, runs)), "another pod"),
		"it is scaled down":   finds(podDown, others, "has no pod").given(live),
		"it was not captured": finds("", others),
		"its master reboots":  finds("", scene.With(controller(time.Hour, crashes), scene.NotReady("master-0", time.Minute))),
	})
}

func TestOnlyTheLogsThatCanSayMoreAreRead(t *testing.T) {
	daemon := scene.DaemonPod("worker-1", "{running: {}}")
	for want, edits := range map[string][]scene.Edit{
		"[]": {daemon, scene.Degraded("worker-1", chronyMismatch), ownPod("controller-a", controllerName, time.Hour, "{running: {}}")},
		"[{daemon-worker-1 machine-config-daemon false}]": {daemon, scene.Degraded("worker-1", "gremlins"),
			scene.Degraded("worker-2", "gremlins")},
		"[{a machine-config-controller true} {a machine-config-controller false}]": {ownPod("a", controllerName, time.Hour,
			"{waiting: {reason: CrashLoopBackOff}}")},
	} {
		if got := fmt.Sprint(WantedLogs(factsOf(t, edits...), Options{StuckAfter: time.Hour})); got != want {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}
