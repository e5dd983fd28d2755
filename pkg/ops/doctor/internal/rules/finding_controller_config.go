package rules

import (
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const templatesFailed = "controller-config-failed"

var _ = register(rule{
	ID: templatesFailed, Order: 4, Find: findFailedTemplates,
	Meaning: "The controller cannot generate the base MachineConfigs from the ControllerConfig, or has not done so within `--stuck-after`. " +
		"No pool renders meanwhile, and none shows an error.",
	Remedy: "Shows the controller's log, or the pull secret's name and size.",
})

// quotedPullSecret is the whole secret, which the controller puts into its error. It does not parse, so no mask could be relied on.
var quotedPullSecret = pattern(`(?s)(couldn't compact pullsecret) .*`)

func withoutPullSecret(message string) string {
	return quotedPullSecret().ReplaceAllString(message, "$1")
}

// templateCondition is the zero value unless the condition is true.
func templateCondition(config *mcfgv1.ControllerConfig, kind mcfgv1.ControllerConfigStatusConditionType) mcfgv1.ControllerConfigStatusCondition {
	for _, condition := range config.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return condition
		}
	}
	return mcfgv1.ControllerConfigStatusCondition{}
}

func findFailedTemplates(e *exam) {
	config := e.Controller
	if config == nil || len(config.Status.Conditions) == 0 {
		return
	}
	failing := templateCondition(config, mcfgv1.TemplateControllerFailing)
	message := mco.PlainReason(withoutPullSecret(failing.Message))
	known := lookUp(inTemplates, message)
	behind := config.Status.ObservedGeneration < config.Generation || templateCondition(config, mcfgv1.TemplateControllerCompleted).Type == ""
	var f *Finding
	switch {
	case failing.Type != "" && (known.finding != noFinding || e.stuckSince(failing.LastTransitionTime)):
		f = e.report(Error, "No pool renders, since the controller cannot generate the base MachineConfigs%s", known.because())
		f.show("controllerconfig/%s is TemplateControllerFailing: %s", config.Name, message)
	case failing.Type == "" && behind && e.lasted(lastChange(config, "spec"), max(e.StuckAfter, evictionGrace)):
		if f = controllerDown(e); f == nil {
			f = e.report(Error, "No pool renders, since the controller has not processed controllerconfig/%s", config.Name)
			f.advise("The cause is not known. See whether the controller runs.")
			readControllerLog(e, f, "controllerconfig")
		}
		f.show("controllerconfig/%s is at generation %d, and its status does not say that this one is completed", config.Name, config.Generation)
	default:
		return
	}
	f.about("controllerconfig", config.Name).about("pool", poolNames(e.Pools)...)
	if strings.Contains(strings.ToLower(operatorTrouble(e).Message), "controllerconfig") {
		showOperator(e, f)
	}
	switch {
	case f.ID != e.id:
	case known.finding == pullSecretMalformed:
		// The controller's log would print the secret.
		f.ID = pullSecretMalformed
		known.advise(f)
		adviseOnPullSecret(e, f, known)
	default:
		known.advise(f)
		f.advise("The nodes need no repair.")
		f.run(controllerLog(e))
	}
}

// renderStopper is the finding that says why no pool renders, or nil.
func renderStopper(e *exam) *Finding {
	for _, f := range e.findings {
		if f.names("controllerconfig", controllerName) {
			return f
		}
	}
	return controllerDown(e)
}
