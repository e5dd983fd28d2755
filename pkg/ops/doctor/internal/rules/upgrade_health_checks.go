package rules

import (
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = register(rule{
	ID: "health-check-active", Order: 490, Stage: beforeUpgrade, Find: findActiveHealthChecks,
	Meaning: "A MachineHealthCheck, which ignores upgrades, would remediate a node that takes under 20 minutes to reboot. A NodeHealthCheck gets a note.",
	Remedy:  "Pause it until the pools have updated.",
})

// hastyHealthChecks lists those that would not wait for a slow reboot. Where the Machines are not known, any may have some.
func hastyHealthChecks(e *exam) []*machinev1.MachineHealthCheck {
	return mco.Filter(e.HealthChecks, func(check *machinev1.MachineHealthCheck) bool {
		_, paused := check.Annotations[state.HealthCheckPausedKey]
		hasty := slices.ContainsFunc(check.Spec.UnhealthyConditions, func(c machinev1.UnhealthyCondition) bool {
			return c.Type == corev1.NodeReady && c.Timeout.Duration < mco.RebootTime
		})
		covers := slices.ContainsFunc(e.Machines, func(m *machinev1.Machine) bool { return state.Remediates(check, m.Labels) })
		return (!paused || len(state.PausedFor(check)) > 0) && hasty && (covers || len(e.Machines) == 0)
	})
}

func pauseHealthCheck(e *exam, name string) advice.Command {
	return e.Advice.Kube("annotate machinehealthchecks.machine.openshift.io -n {name} {name} --overwrite {label}=", machineapi.Namespace, name,
		state.HealthCheckPausedKey)
}

func resumeHealthCheck(e *exam, name string) advice.Command {
	return e.Advice.Kube("annotate machinehealthchecks.machine.openshift.io -n {name} {name} {label}-", machineapi.Namespace, name, state.HealthCheckPausedKey)
}

func findActiveHealthChecks(e *exam) {
	for _, check := range hastyHealthChecks(e) {
		f := e.reportImpact(Warns, nil, "machinehealthcheck/%s would remediate a node that is slow to reboot", check.Name).about("machinehealthcheck",
			check.Name)
		for _, condition := range check.Spec.UnhealthyConditions {
			if condition.Type == corev1.NodeReady {
				f.show("it acts once Ready has been %s for %s", condition.Status, condition.Timeout.Duration)
			}
		}
		f.advise("Pause it just before the upgrade. Once the pools have updated, run %s.", resumeHealthCheck(e, check.Name))
		f.run(pauseHealthCheck(e, check.Name))
	}
	for _, check := range e.HealthChecks {
		if _, paused := check.Annotations[state.HealthCheckPausedKey]; paused && len(state.PausedFor(check)) == 0 {
			e.note("machinehealthcheck/%s is paused; once the pools have updated, %s resumes it", check.Name, resumeHealthCheck(e, check.Name))
		}
	}
	for _, check := range e.Upgrade.NodeHealthChecks {
		type spec struct {
			PauseRequests []string `json:"pauseRequests"`
		}
		if len(mco.SpecOf[spec](check).PauseRequests) == 0 {
			e.note("nodehealthcheck/%s waits while the ClusterVersion is Progressing, but before its v0.10 not for pools that update after that; "+
				"an entry in its spec.pauseRequests pauses it", check.Name)
		}
	}
}
