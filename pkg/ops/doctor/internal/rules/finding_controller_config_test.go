package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

// controllerConfig is at generation 2, and an hour old.
func controllerConfig(observed int, conditions string) scene.Edit {
	return scene.Patch(controllerName, `{apiVersion: %sv1, kind: ControllerConfig, metadata: {generation: 2, creationTimestamp: %s},
  status: {observedGeneration: %d, conditions: [%s]}}`, scene.Key, scene.Ago(time.Hour), observed, conditions)
}

func TestAControllerConfigThatIsNotCompleted(t *testing.T) {
	completed := conditionText("TemplateControllerCompleted", "True", "", "")
	fails := func(message string) scene.Edit {
		return controllerConfig(2, conditionText("TemplateControllerFailing", "True", "", message))
	}
	operator := saysAt(inTheOperator, "MachineConfigControllerFailed: ControllerConfig has not completed: failing(true)")
	unrendered := scene.With(scene.WorkerSource("70-new", "{}"), created("70-new", time.Hour))
	run(t, map[string]example{
		"completed": finds("", scene.With(controllerConfig(2, completed))),
		"behind":    finds(templatesFailed, scene.With(controllerConfig(1, completed)), "has not processed"),
		"its status is refused": finds(templatesFailed, scene.With(controllerConfig(1, completed), operator,
			ownPod("a", controllerName, time.Hour, "{running: {}}")), "CRD", "!not known").
			given(logs(Log{Pod: "a", Container: controllerName}, "Error syncing controllerconfig a: it is invalid: [status.a: Required value]")),
		"only just changed": finds("", scene.With(controllerConfig(1, completed), created(controllerName, time.Minute))),
		"its effects":       finds(templatesFailed, append(unrendered, fails("gremlins"), operator), "does not know", "clusteroperator/", "70-new"),
		"the controller is down": finds(podDown, scene.With(controllerConfig(1, completed),
			ownPod("a", controllerName, time.Hour, "{waiting: {reason: CrashLoopBackOff}}")), "generation 2"),
		"it quotes the pull secret": finds(pullSecretMalformed, scene.With(fails(`couldn't compact pullsecret "{\"a\": hunter2": invalid character`)),
			"!hunter2", "!logs"),
	})
}
