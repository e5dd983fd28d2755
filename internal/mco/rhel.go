package mco

import "strings"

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
