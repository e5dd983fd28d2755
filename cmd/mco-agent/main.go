//go:build linux

// Command mco-agent does the writes on a node for oc mco.
package main

import (
	"os"

	"github.com/oc-mco/oc-mco/internal/node/agent"
)

func main() {
	os.Exit(agent.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
