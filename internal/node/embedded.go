//go:build embedagent

package node

import _ "embed"

// embeddedAgents is the tar.zst that hack/agents packs for make build.
//
//go:embed agents/agents.tar.zst
var embeddedAgents []byte
