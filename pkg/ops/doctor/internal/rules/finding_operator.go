package rules

import (
	"cmp"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

const (
	operatorFailed  = "operator-degraded"
	bootImageFailed = "boot-image-failed"
)

var _ = register(rule{
	ID: operatorFailed, Order: 198, Stage: unexplained, Find: findOperatorFailure,
	Meaning: "The ClusterOperator is Degraded or not Available, for a known reason that no pool or node shows.",
	Remedy:  "Shows the operator's log, or the controller's for a config that was not generated again.",
}, rule{
	ID: bootImageFailed, Order: 197, Find: findBootImageFailure,
	Meaning: "Boot image management fails on a MachineSet.",
	Remedy:  "Shows the MachineSet, and what is managed.",
}, rule{
	ID: upgradeBlocked, Order: 295, Stage: breaksLater, Find: findUpgradeBlock,
	Meaning: "The ClusterOperator says Upgradeable=False, and not merely because a pool is updating or Degraded.",
	Remedy:  "Shows the ClusterOperator.",
})

// conditionOf is the zero value unless a condition has that status.
func conditionOf(all []configv1.ClusterOperatorStatusCondition, kind configv1.ClusterStatusConditionType, holds bool) configv1.ClusterOperatorStatusCondition {
	for _, condition := range all {
		if condition.Type == kind && condition.Status != configv1.ConditionUnknown && (condition.Status == configv1.ConditionTrue) == holds {
			return condition
		}
	}
	return configv1.ClusterOperatorStatusCondition{}
}

func textOf(condition configv1.ClusterOperatorStatusCondition) string {
	return strings.TrimPrefix(condition.Reason+": "+mco.PlainReason(withoutPullSecret(condition.Message)), ": ")
}

// operatorTrouble is the zero value unless the ClusterOperator is Degraded or not Available.
func operatorTrouble(e *exam) configv1.ClusterOperatorStatusCondition {
	if e.Operator == nil || e.operatorDegraded().Type != "" {
		return e.operatorDegraded()
	}
	return conditionOf(e.Operator.Status.Conditions, configv1.OperatorAvailable, false)
}

func operatorSays(e *exam) operatorError { return lookUp(inTheOperator, textOf(operatorTrouble(e))) }

// showOperator also marks the ClusterOperator's condition as explained.
func showOperator(e *exam, f *Finding) {
	condition := operatorTrouble(e)
	f.about("clusteroperator", e.Operator.Name).show("clusteroperator/%s is %s=%s: %s", e.Operator.Name, condition.Type, condition.Status, textOf(condition))
}

func findOperatorFailure(e *exam) {
	condition, known := operatorTrouble(e), operatorSays(e)
	blamesPools := containsAny(condition.Reason+condition.Message, "RequiredPoolsFailed", "syncRequiredMachineConfigPools")
	blamesOurPause := pausedByRunningJob(e, e.Pool(mco.MasterPool)) && mco.BlamesPause(condition, mco.MasterPool)
	if strings.Contains(condition.Message, "pool degraded: true") {
		// The error behind that is the pool's, and not the operator's.
		known = operatorError{finding: noFinding}
	}
	// A fault of its own stays, unless a finding is about the pool that it waits for.
	explained := len(e.findings)+len(e.degraded) > 0 && (known.finding != operatorFailed ||
		e.reported("pool", cmp.Or(captured(awaitedPool, condition.Message), mco.MasterPool)))
	if condition.Type == "" || blamesDaemon(e) || (blamesPools && explained) || blamesOurPause || e.reported("clusteroperator", e.Operator.Name) {
		return
	}
	if awaited := captured(awaitedPool, condition.Message); known.finding != operatorFailed && unreadPools(e)[awaited] != "" {
		reportUnreadPool(e, awaited)
		return
	}
	f := e.report(Error, "The machine-config operator fails%s", known.because())
	if known.finding == "" || known.finding == noFinding {
		f.ID, f.Summary = unknownReason, "The machine-config operator is Degraded, and no pool or node shows why"
	}
	if moving := e.NodesWhere(func(n mco.Node) bool { return n.MidUpdate() && n.ControlPlane() }); blamesPools && len(moving) > 0 && f.ID == unknownReason {
		f.Summary = "The machine-config operator has timed out waiting for the masters, which are still updating"
		f.show("%s is updating, with no error so far", listNodes(moving))
		f.advise("That clears by itself if the update is only slow, so run doctor again in some minutes.")
	} else if pool := e.Pool(captured(awaitedPool, condition.Message)); f.ID == unknownReason && pool != nil && !isUpdating(pool) &&
		strings.Contains(condition.Message, "mismatch for") {
		f.about("pool", pool.Name).Summary = "The machine-config operator waits for pool/" + pool.Name + ", whose config is not rendered for this release"
		if source := osPinOf(e, pool); source != nil {
			f.about("machineconfig", source.Name).show("machineconfig/%s sets osImageURL to %s", source.Name, source.Spec.OSImageURL)
		}
		f.advise("See whether the controller runs the new release, and what its log says of the pool. The nodes need no repair.")
		f.run(controllerLog(e))
	}
	showOperator(e, f)
	if f.ID == unknownReason {
		showLog(f, "the operator's", logOf(e, operatorsName), errorLine().MatchString)
		showLog(f, "the controller's", logOf(e, controllerName), errorLine().MatchString)
		if logged := lookUp(inTheOperator, lastKnown(inTheOperator, logOf(e, operatorsName), "rror", "ailed")); logged.finding != noFinding {
			logged.suggest(f, "its")
		}
		lookUp(inTheController, lastKnown(inTheController, logOf(e, controllerName), "rror")).suggest(f, "the controller's")
	} else {
		nameObjects(f, condition.Message)
	}
	known.advise(f)
	if name := captured(staleConfig, condition.Message); name != "" && f.ID == operatorFailed {
		explainStaleConfig(e, f, name)
		return
	}
	f.advise("The operator's log has the whole error.")
	f.run(operatorLog(e))
}

var staleConfig = pattern(`controller version mismatch for ([a-z0-9.-]+)`)

var blamedObject = pattern(`(?i)\b(configmap|secret)s? "([a-z0-9.-]+)"|\b([a-z]+)\.[a-z0-9.]+ "([a-z0-9.-]+)" is invalid|` +
	`version mismatch for ([a-z0-9.-]+)|(?:configmap|not found in) (?:openshift|kube)-[a-z-]+/([a-z0-9.-]*[a-z0-9])`)

// nameObjects makes a subject of each object that a message blames.
func nameObjects(f *Finding, message string) {
	for _, match := range blamedObject().FindAllStringSubmatch(mco.PlainReason(message), -1) {
		kind, name := strings.ToLower(cmp.Or(match[1], match[3], "machineconfig")), cmp.Or(match[2], match[4], match[5])
		if match[6] != "" {
			kind, name = "configmap", match[6]
		}
		if !f.names(kind, name) {
			f.about(kind, name).Summary += " (" + kind + "/" + name + ")"
		}
	}
}

// reportUnreadPool passes on what the operator says of a pool, since nothing else is known of it.
func reportUnreadPool(e *exam, pool string) {
	said := unreadPools(e)[pool]
	f := e.report(Error, "The machine-config operator waits for pool/%s, which ", pool).about("pool", pool)
	f.ID = unknownReason
	showOperator(e, f)
	switch _, render, fails := strings.Cut(said, "rendering fails with"); {
	case fails:
		f.ID, f.Summary = "render-failed", "No new config renders for pool "+pool+lookUp(inARender, render).because()
		f.show("it says of pool/%s: %s", pool, said)
		lookUp(inARender, render).advise(f)
	case strings.Contains(said, "paused"):
		f.ID, f.Summary = PoolPaused, f.Summary+"is paused"
		f.advise("The operator goes on once the pool is unpaused and has updated.")
	case containsAny(said, "pool degraded: true", "pool is degraded"):
		f.Summary += "is degraded"
	default:
		f.Summary += "has not finished its update"
	}
	f.advise("The pool was not read. Give doctor the pools, the MachineConfigs and the nodes too.")
	f.run(e.Advice.Kube("get mcp,mc,nodes -o yaml"))
}

var failedMachineSet = pattern(`syncing (MAPI MachineSet|ControlPlaneMachineSet) ([a-z0-9.-]+)`)

// joinedNetwork is one inventory path behind another.
var joinedNetwork = pattern(`network '/[^']*/host/[^']*/network/[^']*' not found`)

func findBootImageFailure(e *exam) {
	var message string
	if e.Knobs != nil && meta.IsStatusConditionTrue(e.Knobs.Status.Conditions, "BootImageUpdateDegraded") {
		message = mco.PlainReason(meta.FindStatusCondition(e.Knobs.Status.Conditions, "BootImageUpdateDegraded").Message)
	}
	operator := textOf(operatorTrouble(e))
	blamed := operatorSays(e).finding == bootImageFailed || strings.Contains(operator, "bootimage update failed")
	if message == "" && !blamed {
		return
	}
	known := lookUp(inBootImages, cmp.Or(message, operator))
	if known.finding == "" && blamed {
		known = operatorSays(e)
	}
	if joinedNetwork().MatchString(message + operator) {
		known.cause = "the controller has put the cluster's path in front of a network that the failure domain gives as a whole path"
		known.step = "That is a fault of the release, and nothing is missing in vCenter. Take a release that has the fix."
	}
	if known.finding == noFinding && !blamed {
		e.note("boot image management waits: %s", message)
		return
	}
	f := e.report(Error, "Boot image management fails%s", known.because()).about("machineconfiguration", "cluster")
	if blamed {
		showOperator(e, f)
	} else {
		f.show("machineconfiguration/cluster is BootImageUpdateDegraded: %s", message)
	}
	for _, match := range failedMachineSet().FindAllStringSubmatch(message+" "+operator, -1) {
		kind := strings.ToLower(strings.TrimPrefix(match[1], "MAPI "))
		f.about(kind, match[2]).run(e.Advice.Kube("get {name} -n {name} {name} -o yaml", kind+"s.machine.openshift.io", machineapi.Namespace, match[2]))
	}
	if known.finding == noFinding {
		f.Summary = "Boot image management has given up waiting for the upgrade, which its list of boot images is still behind"
		f.advise("The operator brings that list up to date once a master has updated, and the condition then clears. The MachineSets need nothing.")
		f.run(e.Advice.MCO("status pool/{name}", mco.MasterPool))
		return
	}
	known.advise(f)
	f.advise("A MachineSet can also be opted out, with spec.managedBootImages of machineconfiguration/cluster. The pools and their nodes need nothing.")
	f.run(e.Advice.Kube("get machineconfigurations.operator.openshift.io cluster -o yaml"))
}

func findUpgradeBlock(e *exam) {
	if e.Operator == nil {
		return
	}
	condition := conditionOf(e.Operator.Status.Conditions, configv1.OperatorUpgradeable, false)
	known := lookUp(inUpgradeable, textOf(condition))
	if condition.Type == "" || known.finding == noFinding {
		return
	}
	f := e.report(Warning, "The next minor upgrade will be refused%s", known.because()).about("clusteroperator", e.Operator.Name)
	f.show("clusteroperator/%s is Upgradeable=False: %s", e.Operator.Name, textOf(condition))
	known.advise(f)
	f.advise("Nothing is broken now, and upgrades within this minor release go on.")
	f.run(e.Advice.Kube("describe clusteroperator {name}", e.Operator.Name))
}

const operatorName, upgradeBlocked = "machine-config", "upgrade-blocked"
