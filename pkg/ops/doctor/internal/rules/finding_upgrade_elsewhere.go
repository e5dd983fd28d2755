package rules

import (
	"cmp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "upgrade-waits-elsewhere", Order: 290, Stage: breaksLater, Find: findUpgradeElsewhere,
	Meaning: "An upgrade fails or has stalled at another ClusterOperator or at an object that it cannot apply, or is slow to reach this one.",
	Remedy:  "Shows that ClusterOperator, or the log of the cluster version operator.",
})

func versionOf(operator *configv1.ClusterOperator) string {
	if i := slices.IndexFunc(operator.Status.Versions, func(v configv1.OperandVersion) bool { return v.Name == "operator" }); i >= 0 {
		return operator.Status.Versions[i].Version
	}
	return ""
}

// NeedsOperators reports an upgrade, under way or to come, which may wait for any of them.
func NeedsOperators(f Facts) bool { return f.upgrading() || f.Upgrade != nil }

// slowUpgrade is how many times --stuck-after the other operators get. They take about an hour.
const slowUpgrade = 18

// upgradeHasReached reports that this operator, which goes last, has begun or finished its part.
func upgradeHasReached(e *exam) bool {
	rendered := slices.ContainsFunc(e.Pools, func(p *mco.Pool) bool { return e.ReleaseOf(p.Spec.Configuration.Name) == e.clusterRelease() })
	return rendered || e.Release() == e.clusterRelease() || strings.Contains(operatorTrouble(e).Message, "Unable to apply "+e.clusterRelease()+":") ||
		(e.Operator != nil &&
			(versionOf(e.Operator) == e.clusterRelease() || conditionOf(e.Operator.Status.Conditions, configv1.OperatorProgressing, true).Type != ""))
}

// reportOwnTurn is for an upgrade that waits for this operator, while nothing else shows why.
func reportOwnTurn(e *exam, failing configv1.ClusterOperatorStatusCondition) {
	if upgradeHasReached(e) || len(e.findings) > 0 || !e.stuckSince(failing.LastTransitionTime) {
		return
	}
	f := e.report(Error, "The upgrade to %s waits for machine-config, which has not started it", e.clusterRelease()).about("clusterversion", e.Version.Name)
	f.ID = unknownReason
	f.show("clusterversion/%s is Failing: %s", e.Version.Name, textOf(failing))
	showUnscheduled(e, f)
	f.advise("The cause is not known. See whether the operator's pod runs, and what its log says.")
	f.run(e.Advice.Kube("get pods -n {name} -l k8s-app=machine-config-operator -o wide", mco.Namespace))
	f.run(operatorLog(e))
}

func findUpgradeElsewhere(e *exam) {
	if !e.upgrading() {
		return
	}
	failing := conditionOf(e.Version.Status.Conditions, "Failing", true)
	progress := conditionOf(e.Version.Status.Conditions, configv1.OperatorProgressing, true)
	said, fails := failing.Message+" "+progress.Message, e.stuckSince(failing.LastTransitionTime)
	words := strings.FieldsFunc(said, func(r rune) bool { return strings.ContainsRune(" ,:;.\n", r) })
	// The ClusterVersion gives a Degraded operator 40 minutes before it says Failing.
	fails = fails || slices.ContainsFunc(e.Operators, func(o *configv1.ClusterOperator) bool {
		degraded := conditionOf(o.Status.Conditions, configv1.OperatorDegraded, true)
		return slices.Contains(words, o.Name) && e.lasted(degraded.LastTransitionTime.Time, 4*e.StuckAfter)
	})
	switch {
	case strings.Contains(said, operatorName):
		reportOwnTurn(e, failing)
		return
	case upgradeHasReached(e) && (!fails || len(e.findings) > 0):
		// Other operators are Degraded for a while as nodes reboot, and for good if one is stuck.
		return
	case !fails && !e.lasted(progress.LastTransitionTime.Time, slowUpgrade*e.StuckAfter):
		e.note("the upgrade to %s has not reached machine-config yet, which goes last", e.clusterRelease())
		return
	}
	f := e.report(Error, "The upgrade to %s has stalled before it reached machine-config", e.clusterRelease()).about("clusterversion", e.Version.Name)
	if upgradeHasReached(e) {
		f.Summary = "The upgrade to " + e.clusterRelease() + " fails elsewhere than in machine-config"
	} else {
		f.advise("machine-config is on the old version only because it goes last.")
	}
	if !fails {
		f.Severity, f.Summary = Warning, "The upgrade to "+e.clusterRelease()+" is slow, and has not reached machine-config"
	}
	for _, condition := range []configv1.ClusterOperatorStatusCondition{progress, failing} {
		if condition.Type != "" {
			f.show("clusterversion/%s is %s: %s", e.Version.Name, condition.Type, textOf(condition))
		}
	}
	var names []string
	for _, operator := range e.Operators {
		broken := cmp.Or(conditionOf(operator.Status.Conditions, configv1.OperatorDegraded, true),
			conditionOf(operator.Status.Conditions, configv1.OperatorAvailable, false))
		if operator.Name != operatorName && (slices.Contains(words, operator.Name) || broken.Type != "") && advice.IsName(operator.Name) {
			names = append(names, operator.Name)
			f.about("clusteroperator", operator.Name).show("clusteroperator/%s is on %s", operator.Name, cmp.Or(versionOf(operator), "no version"))
			if broken.Type != "" {
				f.show("clusteroperator/%s is %s=%s: %s", operator.Name, broken.Type, broken.Status, textOf(broken))
			}
		}
	}
	if object := captured(unapplied, failing.Message); object != "" {
		f.Summary += ", as it cannot apply " + strings.ReplaceAll(mco.PlainReason(object), `"`, "")
		showUnscheduled(e, f)
		f.advise("The pools need nothing. The log of the cluster version operator says why the object is refused.")
		f.run(e.Advice.Kube("logs -n openshift-cluster-version deployment/cluster-version-operator --tail=100"))
		return
	}
	f.advise("The pools need nothing. Look at the ClusterOperator that the upgrade waits for.")
	if len(names) == 0 {
		f.run(e.Advice.Kube("get clusteroperators"))
		return
	}
	f.Summary += ", and waits for " + mco.ListNames(names)
	f.run(e.Advice.Kube("describe clusteroperators {name...}", names...))
}

var unapplied = pattern(`Could not update ([a-z]+ "[\w./:-]+")`)

// showUnscheduled is for the jobs that a release runs in the operator's namespace to prepare for its objects.
func showUnscheduled(e *exam, f *Finding) {
	for _, pod := range e.OtherPods {
		if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse && e.stuckSince(pod.CreationTimestamp) {
			f.about("pod", pod.Name).Summary += "; pod " + pod.Name + " fits on no node"
			f.advise("The upgrade may need pod %s to run first.", pod.Name)
			showWhyNotStarted(e, f, pod)
			f.run(e.Advice.Kube("describe pod -n {name} {name}", mco.Namespace, pod.Name))
			return
		}
	}
}
