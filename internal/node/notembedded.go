//go:build !embedagent

package node

import "embed"

var embeddedAgents embed.FS
