// Package ondisk is what the plugin and the agent both know about a node: the
// operator's keys and paths, the name hash, the on-disk check and the agent's
// protocol. It is free of Kubernetes, to keep the agent small.
package ondisk

const operatorPrefix = "machineconfiguration.openshift.io/"

// Annotations of a Node.
const (
	CurrentConfigKey    = operatorPrefix + "currentConfig"
	DesiredConfigKey    = operatorPrefix + "desiredConfig"
	CurrentImageKey     = operatorPrefix + "currentImage"
	DesiredImageKey     = operatorPrefix + "desiredImage"
	StateKey            = operatorPrefix + "state"
	ReasonKey           = operatorPrefix + "reason"
	DesiredDrainKey     = operatorPrefix + "desiredDrain"
	LastAppliedDrainKey = operatorPrefix + "lastAppliedDrain"
	PostConfigActionKey = operatorPrefix + "post-config-action"
	TopologyKey         = operatorPrefix + "controlPlaneTopology"
)

// Values of StateKey and PostConfigActionKey.
const (
	StateDone           = "Done"
	StateWorking        = "Working"
	StateDegraded       = "Degraded"
	StateUnreconcilable = "Unreconcilable"
	ActionRebooting     = "Rebooting"
)

// Labels and annotations of other objects.
const (
	RoleKey              = operatorPrefix + "role"
	GeneratedByKey       = operatorPrefix + "generated-by-controller-version"
	ReleaseVersionKey    = operatorPrefix + "release-image-version"
	OSImageOverriddenKey = operatorPrefix + "os-image-url-overridden"
	ManagedCAKey         = operatorPrefix + "managed-ca-bundle-derived-from-configmap"
)
