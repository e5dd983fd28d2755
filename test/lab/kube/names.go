// Package kube holds the clients and names that the lab's parts share.
package kube

// The lab spells these out itself, so that a typo in the product's keys fails a test.
const (
	Prefix           = "machineconfiguration.openshift.io/"
	CurrentConfig    = Prefix + "currentConfig"
	DesiredConfig    = Prefix + "desiredConfig"
	CurrentImage     = Prefix + "currentImage"
	DesiredImage     = Prefix + "desiredImage"
	CurrentBuild     = Prefix + "current-machine-os-build"
	Rebuild          = Prefix + "rebuild"
	State            = Prefix + "state"
	Reason           = Prefix + "reason"
	DesiredDrain     = Prefix + "desiredDrain"
	LastAppliedDrain = Prefix + "lastAppliedDrain"
	PostConfigAction = Prefix + "post-config-action"
	Topology         = Prefix + "controlPlaneTopology"
	Role             = Prefix + "role"
	NodeRole         = "node-role.kubernetes.io/"

	OperatorNamespace = "openshift-machine-config-operator"
	MachineNamespace  = "openshift-machine-api"

	CurrentConfigFile      = "/etc/machine-config-daemon/currentconfig"
	CurrentImageFile       = "/etc/machine-config-daemon/currentimage"
	InitialAnnotationsFile = "/etc/machine-config-daemon/node-annotations.json"
	FirstBootFile          = "/etc/mcs-machine-config-content.json"
	EncapsulatedFile       = "/etc/ignition-machine-config-encapsulated.json"
	ForceFile              = "/run/machine-config-daemon-force"

	// ToolsImage is busybox, and is on every real node.
	ToolsImage = "localhost/tools:lab"
	// Idle keeps a ToolsImage container running until it is told to stop.
	Idle = "trap exit TERM INT; sleep 2147483647 & wait"
)

// APIService is the first service address. Pods have theirs in the next /16, on the same link.
const APIService = "10.214.0.1"
