package node

import (
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// AddInstall asks for what InstallOn needs.
func (q *Query) AddInstall() {
	q.Paths = append(q.Paths, ondisk.InstallPaths...)
	q.ConfigNames = append(q.ConfigNames, ondisk.HealthyConfigPath)
}

// InstallOn judges the installed agent. A node that is not Done needs its older copy, so that is not outdated.
func (a *Access) InstallOn(node mco.Node, reading *Reading) (state ondisk.InstallState, reasons []string) {
	healthyOn := ""
	if node.Done() && node.Ready() {
		healthyOn = node.Current()
	}
	// Without an agent to compare with, the installed one is not judged.
	agent, _ := a.AgentChecksum(node)
	return ondisk.InstallOn(reading.Disk, reading.ConfigNames[ondisk.HealthyConfigPath], agent, healthyOn)
}
