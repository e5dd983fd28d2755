package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

func conditionText(kind, status, reason, message string) string {
	return fmt.Sprintf("{type: %s, status: %q, reason: %q, message: %q, lastTransitionTime: %s}", kind, status, reason, message, scene.Ago(time.Hour))
}

// saysAt puts a message where the operator would.
func saysAt(where place, message string) scene.Edit {
	pool := func(kind string) scene.Edit {
		return scene.Patch("worker", "{status: {conditions: [%s]}}", conditionText(kind, "True", "", message))
	}
	operator := func(kind, status string) scene.Edit {
		reason, rest, _ := strings.Cut(message, ": ")
		return scene.Patch("machine-config", "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, status: {conditions: [%s]}}",
			conditionText(kind, status, reason, rest))
	}
	return map[place]scene.Edit{
		inAPull: scene.Degraded("worker-1", message), toTheAPI: scene.Degraded("worker-1", message), inADrain: scene.Degraded("worker-1", message),
		onANode: scene.Degraded("worker-1", message), inARender: pool("RenderDegraded"), inPins: pool("PinnedImageSetsDegraded"),
		inABuild: pool("ImageBuildDegraded"), inTheOperator: operator("Degraded", "True"), inUpgradeable: operator("Upgradeable", "False"),
		inTemplates:  controllerConfig(1, conditionText("TemplateControllerFailing", "True", "", message)),
		inAGenerator: kubeletConfig(1, conditionText("Failure", "False", "", message)),
		inBootImages: scene.Patch("cluster", "{apiVersion: operator.openshift.io/v1, kind: MachineConfiguration, status: {conditions: [%s]}}",
			conditionText("BootImageUpdateDegraded", "True", "", message)),
	}[where]
}

func TestEveryErrorOfTheOperatorGetsItsFinding(t *testing.T) {
	lines := mco.Filter(strings.Split(errorTable, "\n"), func(line string) bool { return line != "" && line[0] != '#' })
	if len(lines) != len(operatorErrors()) {
		t.Fatalf("of %d rows, only %d have six columns", len(lines), len(operatorErrors()))
	}
	for _, row := range operatorErrors() {
		t.Run(string(row.place)+" "+row.signs[0], func(t *testing.T) {
			t.Parallel()
			if won := lookUp(row.place, mco.PlainReason(row.example)); !slices.Equal(won.signs, row.signs) {
				t.Errorf("its example goes to the row %q", won.signs)
			}
			if row.cause == "" || (row.step == "") != (row.finding == noFinding) {
				t.Error("it needs a cause, and a step unless it has no finding")
			}
			switch {
			case row.place == inTheController:
				expect(t, controllerLogs(t, row.example), row.finding, row.cause)
			case row.place == inTheServer:
				expect(t, serverLogs(t, row.example), row.finding, row.cause)
			case row.place == inAPull || row.place == toTheAPI || row.place == inADrain:
				expect(t, factsOf(t, saysAt(row.place, row.example)), row.finding, row.cause)
			case row.finding != noFinding:
				expect(t, factsOf(t, saysAt(row.place, row.example)), row.finding)
			}
		})
	}
}

func TestTheInnermostCauseWins(t *testing.T) {
	const outer = "failed to update OS to registry.example.com/os: error running rpm-ostree rebase: "
	reasons(t, map[string][]string{
		outer + "error: Writing content object: No space left on device":                            {"os-update-failed", "disk is full", "!layered"},
		outer + "error: something new":                                                              {"os-update-failed", "!layered", "!oc mco reset"},
		"error enabling unit a.service: Failed to enable unit: Unit file a.service does not exist.": {"unit-enable-failed", "a.service"},
		"write /etc/a: no space left on device":                                                     {"file-write-failed", "disk is full", "!oc mco reset"},
		validating + ": Missing expected kernel arguments: [audit=1]":                               {"os-image-mismatch"},
	})
}

// controllerLogs is a pool whose update does not start.
func controllerLogs(t *testing.T, line string) Facts {
	facts := factsOf(t, scene.Rolling(saysUpdating, created(scene.NextConfig, time.Hour), ownPod("a", controllerName, time.Hour, "{running: {}}"))...)
	logs(Log{Pod: "a", Container: controllerName}, line)(&facts)
	return facts
}

var saysUpdating = scene.Patch("worker", "{status: {conditions: [%s]}}", conditionText("Updating", "True", "", ""))

// serverLogs is a machine that does not join.
func serverLogs(t *testing.T, line string) Facts {
	facts := factsOf(t, ownPod("a", serverName, time.Hour, "{running: {}}"), scene.Patch("new", `{apiVersion: machine.openshift.io/v1beta1, kind: Machine,
  metadata: {namespace: openshift-machine-api, creationTimestamp: %s}, status: {phase: Provisioned}}`, scene.Ago(time.Hour)))
	logs(Log{Pod: "a", Container: serverName}, line)(&facts)
	return facts
}

func TestEveryOSRemedyIsForACauseInTheTable(t *testing.T) {
	for cause := range osRemedies {
		if !slices.ContainsFunc(operatorErrors(), func(row operatorError) bool { return row.cause == cause }) {
			t.Errorf("no row has the cause %q", cause)
		}
	}
}
