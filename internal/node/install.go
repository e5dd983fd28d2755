package node

import (
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// AddInstall asks for what InstallOn needs.
func (q *Query) AddInstall() {
	q.Paths, q.ConfigNames = append(q.Paths, ondisk.InstallPaths...), append(q.ConfigNames, ondisk.HealthyConfigPath)
}

// InstallOn judges the installed agent. An older config is just what a node needs that is not Done.
func (a *Access) InstallOn(node mco.Node, reading *Reading) (state ondisk.InstallState, reasons []string) {
	healthyOn := ""
	if node.Done() && node.Ready() {
		healthyOn = node.Current()
	}
	return ondisk.InstallOn(reading.Disk, reading.ConfigNames[ondisk.HealthyConfigPath], a.agentChecksum(node), healthyOn)
}

// agentChecksum is that of the agent which a write would stream to the node, or "" if there is none.
func (a *Access) agentChecksum(node mco.Node) string {
	agent, _ := a.agentFor(node)
	return agent.checksum
}
