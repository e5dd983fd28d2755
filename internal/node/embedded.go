//go:build embedagent

package node

import "embed"

// embeddedAgents is filled by make build.
//
//go:embed agents/*.gz
var embeddedAgents embed.FS
