package ondisk

import "github.com/oc-mco/oc-mco/internal/advice"

// ConsoleCommand lists a node's configs. It has its whole path, since RHEL's sudo does not search /usr/local/bin.
var ConsoleCommand = advice.Local("sudo {path}", ConsoleCommandPath)

// InstallPaths lists all that agent install leaves on a node.
var InstallPaths = []string{InstalledAgentPath, ConsoleCommandPath, HealthyConfigPath}

// InstallState says how far a node can be reset from its console.
type InstallState string

// The values of InstallState.
const (
	Installed    InstallState = "installed"
	NotInstalled InstallState = "missing"
	Outdated     InstallState = "outdated"
)

// Install is the request that installs the agent, with a copy of a config.
func Install(config []byte) Request {
	return Request{Write: []Write{
		{Path: InstalledAgentPath, Mode: 0o755, Self: true},
		{Path: ConsoleCommandPath, Link: InstalledAgentPath},
		{Path: HealthyConfigPath, Mode: 0o600, Contents: config},
	}}
}

// InstallOn judges a disk that holds InstallPaths, with held as the name of its
// copy. The agent's checksum and the config that the node is healthy on may be
// "", and are then not compared.
func InstallOn(disk Disk, held, agent, healthyOn string) (state InstallState, reasons []string) {
	for _, path := range InstallPaths {
		if !disk.Has(path) {
			reasons = append(reasons, path+" is missing")
		}
	}
	if len(reasons) == len(InstallPaths) {
		return NotInstalled, nil
	}
	if program := disk.Files[InstalledAgentPath]; disk.Has(InstalledAgentPath) && agent != "" && program.Checksum != agent {
		reasons = append(reasons, "the agent is from another build")
	}
	if disk.Has(HealthyConfigPath) && healthyOn != "" && held != healthyOn {
		reasons = append(reasons, "its copy is not of "+healthyOn+", which the node is now on")
	}
	if len(reasons) > 0 {
		return Outdated, reasons
	}
	return Installed, nil
}
