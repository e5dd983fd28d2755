package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const cgroupV1, rhelNodes, imagePolicyConflict, bootImagesOld = "cgroup-v1", "rhel-nodes", "image-policy-conflict", "boot-images-old"

var _ = register(rule{
	ID: cgroupV1, Order: 450, Stage: beforeUpgrade, Find: findCgroupV1,
	Meaning: "The cluster uses cgroup v1, which blocks the hop to 4.19.",
	Remedy:  "Shows the setting. Changing it reboots every node.",
}, rule{
	ID: rhelNodes, Order: 455, Stage: beforeUpgrade, Find: findRHELNodes,
	Meaning: "A worker runs RHEL, which blocks the hop to 4.19. Before that, an upgrade leaves its OS and kubelet as they are.",
	Remedy:  "Shows the nodes.",
}, rule{
	ID: imagePolicyConflict, Order: 460, Stage: beforeUpgrade, Find: findImagePolicyConflict,
	Meaning: "A ClusterImagePolicy is named `openshift`, which blocks the hop from 4.20.",
	Remedy:  "Shows the policy.",
}, rule{
	ID: bootImagesOld, Order: 465, Stage: beforeUpgrade, Find: findOldBootImages,
	Meaning: "The boot images are older than 4.13 or RHCOS 9.2, which blocks the hops from 4.22 on. It only warns if the installed release is the only " +
		"evidence.",
	Remedy: "Shows what the operator knows of them.",
}, rule{
	ID: "upgrade-refused", Order: 480, Stage: beforeUpgrade, Find: findRefusals,
	Meaning: "The ClusterVersion or another ClusterOperator says Upgradeable=False, for a reason that no other finding covers.",
	Remedy:  "Shows the object.",
}, rule{
	ID: "operator-unhealthy", Order: 485, Stage: beforeUpgrade, Find: findUnhealthyOperators,
	Meaning: "Another ClusterOperator is Degraded or not Available, or the ClusterVersion is Failing. An upgrade waits for that.",
	Remedy:  "Shows the object.",
})

// explained reports a reason of Upgradeable=False that a finding of its own covers, in more detail.
func explained(e *exam, reason string) bool {
	if strings.Contains(reason, "KubeletMinorVersion") || strings.HasPrefix(reason, "KubeletSkew") {
		return len(e.findingsOf(kubeletSkew)) > 0
	} else if reason == "DegradedPool" {
		return slices.ContainsFunc(e.Pools, func(p *mco.Pool) bool { return poolDegraded(e, p) })
	}
	id := map[string]string{
		"ClusterOnCgroupV1": cgroupV1, "RHELNodes": rhelNodes, "ConflictingClusterImagePolicy": imagePolicyConflict, "ClusterBootImageSkewError": bootImagesOld,
		"PoolUpdating": "pool-unfinished", "UpdateInProgress": "upgrade-under-way",
	}[reason]
	return slices.ContainsFunc(e.findingsOf(id), func(f *Finding) bool { return f.Impact == Blocks })
}

func findCgroupV1(e *exam) {
	config := e.Upgrade.NodeConfig
	set := config != nil && config.Spec.CgroupMode == "v1"
	pools := mco.Filter(e.Pools, func(p *mco.Pool) bool {
		target := e.Bodies[p.Spec.Configuration.Name]
		return target != nil && slices.Contains(strings.Fields(strings.Join(target.Spec.KernelArguments, " ")), "systemd.unified_cgroup_hierarchy=0")
	})
	if !set && len(pools) == 0 {
		return
	} else if !e.Upgrade.leaves(18) {
		e.note("the cluster uses cgroup v1, which 4.19 removes")
		return
	}
	f := e.reportImpact(Blocks, nil, "The cluster uses cgroup v1, which 4.19 removes").about("pool", poolNames(pools)...)
	if set {
		f.about("nodes.config.openshift.io", config.Name).show("nodes.config.openshift.io/cluster has spec.cgroupMode: v1")
	} else if config != nil && config.Spec.CgroupMode != "" {
		// The operator looks only at the setting, and the nodes would find out at their reboot.
		f.Impact = Stalls
	}
	for _, pool := range pools {
		f.show("pool/%s boots with systemd.unified_cgroup_hierarchy=0", pool.Name)
	}
	f.advise("Set spec.cgroupMode to v2, and take that argument out of your own MachineConfigs, before the hop to 4.19. That reboots every node.")
	f.run(e.Advice.Kube("get nodes.config.openshift.io cluster -o yaml"))
}

func findRHELNodes(e *exam) {
	nodes := e.NodesWhere(mco.Node.RHEL)
	if len(nodes) == 0 {
		return
	}
	f := e.reportImpact(Warns, nodes, "The upgrade leaves the RHEL and the kubelet of %s as they are", who(nodes))
	if e.Upgrade.leaves(18) {
		f.Impact, f.Summary = Blocks, "4.19 runs only on RHCOS, and RHEL is on "+who(nodes)
		f.advise("Replace them with RHCOS nodes before the hop to 4.19.")
	} else {
		f.advise("Run the upgrade playbook on them after each hop.")
	}
	for image, alike := range groupBy(nodes, func(n mco.Node) []string { return []string{n.Status.NodeInfo.OSImage} }) {
		f.show("%s is on %s", image, listNodes(alike))
	}
	f.run(e.Advice.Kube("get nodes -o wide {name...}", mco.NodeNames(nodes)...))
}

func findImagePolicyConflict(e *exam) {
	if !e.Upgrade.leaves(20) || !slices.ContainsFunc(e.Upgrade.ImagePolicies, func(o *mco.Object) bool { return o.Name == "openshift" && !shipped(o) }) {
		return
	}
	f := e.reportImpact(Blocks, nil, "A ClusterImagePolicy is named openshift, as one of 4.21's own is").about("clusterimagepolicy", "openshift")
	f.show("the operator of 4.20 refuses the next minor upgrade while it exists")
	f.advise("Make it again under another name, and delete this one.")
	f.run(e.Advice.Kube("get clusterimagepolicy openshift -o yaml"))
}

// shipped reports an object that came with the release.
func shipped(object *mco.Object) bool {
	return slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "ClusterVersion" })
}

func findOldBootImages(e *exam) {
	u := e.Upgrade
	if u.From != "" && (len(u.Hops) == 0 || !(mco.Minor{Major: 4, Minor: 22}).Before(u.Hops[len(u.Hops)-1])) {
		return
	}
	status := cmp.Or(e.Knobs, &operatorv1.MachineConfiguration{}).Status.BootImageSkewEnforcementStatus
	release, rhcos := cmp.Or(status.Automatic.OCPVersion, status.Manual.OCPVersion), cmp.Or(status.Automatic.RHCOSVersion, status.Manual.RHCOSVersion)
	var f *Finding
	switch {
	case mco.ReleaseBefore(release, "4.13") || (release == "" && rhcosTooOld(rhcos)):
		f = e.reportImpact(Blocks, nil, "The boot images are too old for an upgrade past 4.22")
		f.show("machineconfiguration/cluster has them at %s, in mode %s; the least is 4.13 or RHCOS 9.2", cmp.Or(release, "RHCOS "+rhcos), status.Mode)
	case status.Mode == "" && e.Version != nil && len(e.Version.Status.History) > 0:
		installed := e.Version.Status.History[len(e.Version.Status.History)-1].Version
		if !mco.ReleaseBefore(installed, "4.13") {
			return
		}
		f = e.reportImpact(Warns, nil, "The boot images may be too old for an upgrade past 4.22")
		f.show("the cluster was installed with %s, which 4.22 takes for their version until they are updated; the least is 4.13", installed)
	default:
		return
	}
	f.about("machineconfiguration", "cluster")
	f.advise("Update the boot images. If you manage them yourself, record the new version under spec.bootImageSkewEnforcement.")
	f.run(e.Advice.Kube("get machineconfigurations.operator.openshift.io cluster -o yaml"))
}

// rhcosTooOld reads both 9.6.20251023-0 and 412.86.202301311551-0, whose second number is RHEL's version without its dot.
func rhcosTooOld(rhcos string) bool {
	var first, second int
	if _, err := fmt.Sscanf(rhcos, "%d.%d.", &first, &second); err != nil {
		return false
	} else if first > 40 {
		return second < 92
	}
	return first < 9 || (first == 9 && second < 2)
}

func otherOperators(e *exam) []*configv1.ClusterOperator {
	return mco.Filter(e.Operators, func(o *configv1.ClusterOperator) bool { return o.Name != operatorName })
}

func findRefusals(e *exam) {
	var reasons []string
	refuse := func(kind, name string, condition configv1.ClusterOperatorStatusCondition) {
		if condition.Type == "" || explained(e, condition.Reason) || slices.Contains(reasons, condition.Reason) {
			return
		}
		reasons = append(reasons, condition.Reason)
		// Overrides are the one reason that holds for a patch release too.
		if !e.Upgrade.minor() && condition.Reason != "ClusterVersionOverridesSet" {
			e.note("%s/%s would refuse a minor upgrade, but not this one: %s", kind, name, textOf(condition))
			return
		}
		f := e.reportImpact(Blocks, nil, "%s/%s refuses the upgrade", kind, name).about(kind, name)
		f.show("it is %s=False: %s", condition.Type, textOf(condition))
		f.advise("Do what its message asks.")
		f.run(e.Advice.Kube("describe {name} {name}", kind, name))
	}
	for _, operator := range otherOperators(e) {
		refuse("clusteroperator", operator.Name, conditionOf(operator.Status.Conditions, configv1.OperatorUpgradeable, false))
	}
	if e.Version == nil {
		return
	}
	if e.Operator != nil && len(e.findingsOf(upgradeBlocked)) > 0 {
		reasons = append(reasons, conditionOf(e.Operator.Status.Conditions, configv1.OperatorUpgradeable, false).Reason)
	}
	// With several reasons, each has a condition of its own, and Upgradeable only sums them up.
	for _, condition := range e.Version.Status.Conditions {
		if strings.HasPrefix(string(condition.Type), string(configv1.OperatorUpgradeable)) && condition.Status == configv1.ConditionFalse &&
			(condition.Reason != "MultipleReasons" || !slices.ContainsFunc(e.Version.Status.Conditions, isOneReason)) {
			refuse("clusterversion", e.Version.Name, condition)
		}
	}
}

func isOneReason(condition configv1.ClusterOperatorStatusCondition) bool {
	rest, found := strings.CutPrefix(string(condition.Type), string(configv1.OperatorUpgradeable))
	return found && rest != "" && condition.Status == configv1.ConditionFalse
}

func findUnhealthyOperators(e *exam) {
	for _, operator := range otherOperators(e) {
		broken := cmp.Or(conditionOf(operator.Status.Conditions, configv1.OperatorDegraded, true),
			conditionOf(operator.Status.Conditions, configv1.OperatorAvailable, false))
		if broken.Type == "" || e.upgrading() {
			continue
		}
		f := e.reportImpact(Stalls, nil, "clusteroperator/%s is %s=%s", operator.Name, broken.Type, broken.Status).about("clusteroperator", operator.Name)
		f.show("it has said so%s: %s", e.forHowLong(broken.LastTransitionTime.Time), textOf(broken))
		f.advise("An upgrade waits for each ClusterOperator to be Available and not Degraded, so repair it first.")
		f.run(e.Advice.Kube("describe clusteroperator {name}", operator.Name))
	}
	if e.Version == nil || e.upgrading() || slices.ContainsFunc(e.findings, func(f *Finding) bool { return cmp.Or(f.Impact, impactOf(e, f)) != Warns }) {
		return
	}
	if failing := conditionOf(e.Version.Status.Conditions, "Failing", true); failing.Type != "" {
		f := e.reportImpact(Stalls, nil, "clusterversion/%s is Failing", e.Version.Name).about("clusterversion", e.Version.Name)
		f.show("it has said so%s: %s", e.forHowLong(failing.LastTransitionTime.Time), textOf(failing))
		f.advise("An upgrade would stop at the same place, so repair that first.")
		f.run(e.Advice.Kube("describe clusterversion {name}", e.Version.Name))
	}
}
