package mco

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Namespace is the operator's, and DaemonName that of its DaemonSet and container on every node.
const (
	Namespace  = "openshift-machine-config-operator"
	DaemonName = ondisk.DaemonName
)

// AgentKey marks a Node on which the agent was installed, so that a rollout need not read every node to find out.
const AgentKey = "oc-mco/agent"

const drainPrefix = "drain-"

// Node reads a Node the way the operator does.
type Node struct{ *corev1.Node }

// Current is the config that the node last finished.
func (n Node) Current() string { return n.Annotations[ondisk.CurrentConfigKey] }

// Desired is the config that the node is told to be on.
func (n Node) Desired() string { return n.Annotations[ondisk.DesiredConfigKey] }

// State is the daemon's state.
func (n Node) State() string { return n.Annotations[ondisk.StateKey] }

// Reason is the daemon's last error.
func (n Node) Reason() string { return n.Annotations[ondisk.ReasonKey] }

// BootID changes with every boot.
func (n Node) BootID() string { return n.Status.NodeInfo.BootID }

// MachineName is that of the node's Machine, or "".
func (n Node) MachineName() string {
	_, name, _ := strings.Cut(n.Annotations["machine.openshift.io/machine"], "/")
	return name
}

// Names reports whether either annotation names the config.
func (n Node) Names(config string) bool { return n.Current() == config || n.Desired() == config }

// Ready reports whether the kubelet says that the node is Ready.
func (n Node) Ready() bool { return n.Condition(corev1.NodeReady).Status == corev1.ConditionTrue }

// Schedulable is what the operator calls ready: Ready, not cordoned, and with a working disk and network.
func (n Node) Schedulable() bool { return n.Ready() && !n.Spec.Unschedulable && n.impairment() == "" }

// impairment is a condition for which the operator counts a Ready node as unavailable, or "".
func (n Node) impairment() corev1.NodeConditionType {
	for _, kind := range []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeNetworkUnavailable} {
		if status := n.Condition(kind).Status; status != "" && status != corev1.ConditionFalse {
			return kind
		}
	}
	return ""
}

// Done reports whether the daemon has nothing left to do.
func (n Node) Done() bool {
	return n.State() == ondisk.StateDone && n.Current() != "" && n.Current() == n.Desired() && !n.ChangesImage()
}

// Joined is Done for a new node. Its daemon copies Done from the config server's annotations before
// it has looked at the disk, and makes its first request, for an uncordon, only once that has passed.
func (n Node) Joined() bool {
	return n.Done() && !n.Updating() && n.Annotations[ondisk.DesiredDrainKey] != ""
}

// Degraded includes Unreconcilable.
func (n Node) Degraded() bool {
	return n.State() == ondisk.StateDegraded || n.State() == ondisk.StateUnreconcilable
}

// Draining reports a drain or uncordon that was requested and is not finished.
func (n Node) Draining() bool {
	request := n.Annotations[ondisk.DesiredDrainKey]
	return request != "" && request != n.Annotations[ondisk.LastAppliedDrainKey]
}

// DrainedByOperator reports whether a cordon belongs to an unfinished update.
func (n Node) DrainedByOperator() bool {
	return strings.HasPrefix(n.Annotations[ondisk.DesiredDrainKey], drainPrefix)
}

// DrainedFor reports whether the daemon's last request was a drain for this config.
func (n Node) DrainedFor(config string) bool {
	return n.Annotations[ondisk.DesiredDrainKey] == drainPrefix+config
}

// Rebooting reports that the daemon asked for a reboot and has not started since.
func (n Node) Rebooting() bool {
	return n.Annotations[ondisk.PostConfigActionKey] == ondisk.ActionRebooting
}

// Updating reports a visible update. The state alone cannot tell: a degraded
// daemon updates without ever saying Working.
func (n Node) Updating() bool {
	return n.State() == ondisk.StateWorking || n.Draining() || n.Rebooting()
}

// Layered reports whether the node boots an image built in the cluster.
func (n Node) Layered() bool {
	return n.Annotations[ondisk.CurrentImageKey] != "" || n.Annotations[ondisk.DesiredImageKey] != ""
}

// SingleReplica reports whether the daemon skips drains on this node.
func (n Node) SingleReplica() bool {
	return n.Annotations[ondisk.TopologyKey] == string(configv1.SingleReplicaTopologyMode)
}

// ControlPlane reports whether the node holds an etcd member.
func (n Node) ControlPlane() bool {
	for _, role := range []string{MasterPool, "control-plane", ArbiterPool} {
		if _, found := n.Labels[RoleLabel(role)]; found {
			return true
		}
	}
	return false
}

// Address is the node's internal one, or else its name. A node reports its own, so it may be any text.
func (n Node) Address() string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeInternalDNS} {
		for _, address := range n.Status.Addresses {
			if address.Type == kind && advice.IsAddress(address.Address) {
				return address.Address
			}
		}
	}
	return n.Name
}

// Condition is the zero value if the node has none of the kind.
func (n Node) Condition(kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, condition := range n.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// RoleLabel is the node label for a role.
func RoleLabel(role string) string { return "node-role.kubernetes.io/" + role }

// SameAs is true of a node that has only sent a heartbeat since.
func (n Node) SameAs(earlier Node) bool {
	return maps.Equal(n.Labels, earlier.Labels) && maps.Equal(n.Annotations, earlier.Annotations) &&
		reflect.DeepEqual(n.Spec, earlier.Spec) && n.BootID() == earlier.BootID() &&
		slices.EqualFunc(n.Status.Conditions, earlier.Status.Conditions, func(a, b corev1.NodeCondition) bool {
			return a.Status == b.Status && a.Message == b.Message && a.LastTransitionTime.Equal(&b.LastTransitionTime)
		})
}

// Damage names the config annotations whose value no MachineConfig could have as its name, or is nil. A node writes its own
// annotations, so they may hold any text, which is left out as it could pass for advice. An empty one is absent, and not damaged.
func (n Node) Damage() error {
	var problems []string
	for _, key := range []string{ondisk.CurrentConfigKey, ondisk.DesiredConfigKey} {
		if value := n.Annotations[key]; value != "" && !advice.IsName(value) {
			problems = append(problems, fmt.Sprintf("the %s annotation of node/%s is damaged: it is not a valid name", path.Base(key), n.Name))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

// NameOrDamaged is a config's name as a message shows it, where a node gave that name.
func NameOrDamaged(config string) string {
	if config != "" && !advice.IsName(config) {
		return "(a damaged name)"
	}
	return config
}

// machineOSKey is how the Windows Machine Config Operator finds its Machines.
const machineOSKey = "machine.openshift.io/os-id"

// WindowsLabels reports whether these are the labels of a Windows Node or Machine.
// For a MachineSet, give it spec.template.metadata.labels.
func WindowsLabels(labels map[string]string) bool {
	return labels[corev1.LabelOSStable] == "windows" || strings.EqualFold(labels[machineOSKey], "windows")
}

// Windows nodes belong to no pool.
func (n Node) Windows() bool { return WindowsLabels(n.Labels) }

// RefuseWindows is the refusal of a subject such as "machineset/NAME".
func RefuseWindows(subject string) error {
	return fmt.Errorf("%s runs Windows, which the Machine Config Operator does not manage; leave it to the Windows Machine Config Operator", subject)
}

// RHEL reports a worker that was installed from packages, as releases up to 4.18 allow. Its daemon writes
// files and units, and neither applies nor validates an OS image, kernel arguments, a kernel or extensions.
func (n Node) RHEL() bool {
	name := n.Status.NodeInfo.OSImage
	return (strings.HasPrefix(name, "Red Hat Enterprise Linux") || strings.HasPrefix(name, "CentOS")) && !strings.Contains(name, "CoreOS")
}

// KernelArgumentsFrom lists those of a config that the node has to boot with.
func (n Node) KernelArgumentsFrom(config *Config) []string {
	if n.RHEL() {
		return nil
	}
	return config.Spec.KernelArguments
}
