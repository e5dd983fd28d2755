package mco

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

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
