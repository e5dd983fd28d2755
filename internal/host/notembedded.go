//go:build !embedagent

package host

import "embed"

var embeddedAgents embed.FS
