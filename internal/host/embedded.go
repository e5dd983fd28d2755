//go:build embedagent

package host

import "embed"

// embeddedAgents is filled by make build.
//
//go:embed agents
var embeddedAgents embed.FS
