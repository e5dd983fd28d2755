package ondisk

import "slices"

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
)

// OriginalPath is where the daemon keeps the OS's own version of a file.
func OriginalPath(path string) string { return daemonDir + "/orig" + path + ".mcdorig" }

// NoOriginalPath is the daemon's marker that the OS has no version of a file.
func NoOriginalPath(path string) string { return daemonDir + "/noorig" + path + ".mcdnoorig" }

// unvalidatedPaths are kept up to date outside the rendered config.
var unvalidatedPaths = []string{
	KubeletCAPath,
	"/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem",
	"/etc/mco/internal-registry-pull-secret.json",
}

// Skipped reports whether the daemon leaves a path out of its validation.
func Skipped(path string) bool { return slices.Contains(unvalidatedPaths, path) }
