//go:build !embedagent

package node

var embeddedAgents []byte
