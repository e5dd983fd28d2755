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
