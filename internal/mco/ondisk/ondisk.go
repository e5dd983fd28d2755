// Package ondisk is what the plugin and the agent both know about a node: the
// operator's keys and paths, the name hash, the on-disk check and the agent's
// protocol. It is free of Kubernetes, to keep the agent small.
package ondisk

import (
	"slices"
	"strings"
)

// The daemon's files on a node.
const (
	daemonDir         = "/etc/machine-config-daemon"
	CurrentConfigPath = daemonDir + "/currentconfig"
	// FirstBootConfigPath is written once and never refreshed.
	FirstBootConfigPath = "/etc/mcs-machine-config-content.json"
	ForceFilePath       = "/run/machine-config-daemon-force"
	PullSecretPath      = "/var/lib/kubelet/config.json"
	KubeletCAPath       = "/etc/kubernetes/kubelet-ca.crt"
	// BootstrapDiffPath says how the installer's render and the cluster's differ.
	BootstrapDiffPath = daemonDir + "/bootstrapconfigdiff"
	UnitDir           = "/etc/systemd/system"
	// CurrentImagePath is empty or absent unless the node boots a layered image.
	CurrentImagePath = daemonDir + "/currentimage"
	// ImageConfigPath is, on a layered node, the config that the booted image was built from.
	ImageConfigPath  = "/usr" + CurrentConfigPath
	UserCABundlePath = "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt"
)

// What a first boot reads and leaves.
const (
	FirstBootFlagPath      = "/boot/ignition.firstboot"
	IgnitionConfigPath     = "/boot/ignition/config.ign"
	IgnitionResultPath     = "/etc/.ignition-result.json"
	EncapsulatedPath       = "/etc/ignition-machine-config-encapsulated.json"
	InitialAnnotationsPath = daemonDir + "/node-annotations.json"
)

// What the kernel says of this boot.
const (
	BootIDPath  = "/proc/sys/kernel/random/boot_id"
	CmdlinePath = "/proc/cmdline"
)

// The agent's own files.
const (
	StateDir    = "/var/lib/oc-mco"
	SavedDir    = StateDir + "/saved"
	JournalPath = StateDir + "/journal.json"
	RunDir      = "/run/oc-mco"
	// ImageAgentPath is where the minimal image holds the agent.
	ImageAgentPath = "/mco-agent"
	// LastSavedPath names the folder that a revert goes back to.
	LastSavedPath = StateDir + "/last-saved.json"
	// RescuedPath holds a Rescued.
	RescuedPath        = StateDir + "/rescued.json"
	FirstBootErrorPath = RunDir + "/firstboot-error"
)

// What agent install leaves on a node.
const (
	InstalledAgentPath = "/usr/local/bin/oc-mco-agent"
	ConsoleCommandPath = "/usr/local/bin/openshift-node-reset"
	HealthyConfigPath  = StateDir + "/healthy-config.json"
)

// ConfigCopies lists where a node may hold a whole rendered config. The
// encapsulated file is not one: it has the right name and no files.
var ConfigCopies = []string{CurrentConfigPath, HealthyConfigPath, FirstBootConfigPath}

// Bookkeeping reports the daemon's records and ours, as opposed to files of a config.
func Bookkeeping(path string) bool {
	return path == CurrentConfigPath || path == RescuedPath || slices.Contains(GuardPaths, path) ||
		strings.HasPrefix(path, daemonDir+"/orig/") || strings.HasPrefix(path, daemonDir+"/noorig/")
}

// OriginalPath is where the daemon keeps the OS's own version of a file.
func OriginalPath(path string) string { return daemonDir + "/orig" + path + ".mcdorig" }

// NoOriginalPath is the daemon's marker that the OS has no version of a file.
func NoOriginalPath(path string) string { return daemonDir + "/noorig" + path + ".mcdnoorig" }

// SkippedSince gives the release from which the daemon keeps a path up to date
// outside the rendered config, and leaves it out of its validation.
var SkippedSince = map[string]string{
	KubeletCAPath: "4.13",
	"/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem": "4.14",
	"/etc/mco/internal-registry-pull-secret.json":                                "4.18",
}

// Skipped reports whether any release leaves a path out of its validation.
func Skipped(path string) bool { return SkippedSince[path] != "" }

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
