// Package supervisor is the process that holds a lab up and takes it down.
package supervisor

import (
	"path/filepath"

	"github.com/oc-mco/oc-mco/test/lab/tools"
)

// Spec describes a lab.
type Spec struct {
	// Dir holds the lab's state and logs, and is removed with it.
	Dir       string
	Simulated bool
	Masters   int
	Tools     tools.Tools
	// Operator is the folder of the operator's own programs, or "" for the stand-in.
	Operator string
	// Images are archives that every real node imports.
	Images []string
}

// Order asks a running lab for one more machine.
type Order struct {
	Name   string
	Labels map[string]string
	// UserData names the secret that it boots from.
	UserData       string
	EphemeralDisks int
}

// The files in Spec.Dir that clients use.
const (
	SpecFile       = "spec.json"
	KubeconfigFile = "kubeconfig"
	// ControlSocket takes orders, and StopSocket ends the lab on any connection.
	ControlSocket = "control.sock"
	StopSocket    = "stop.sock"
	// SandboxPIDFile names the first process of a real lab's namespaces.
	SandboxPIDFile = "sandbox.pid"
	// TierFile says in words what the lab runs on.
	TierFile = "tier"
	LogFile  = "lab.log"
	NodesDir = "nodes"
)

// Path joins names to the lab's folder.
func (s Spec) Path(names ...string) string {
	return filepath.Join(append([]string{s.Dir}, names...)...)
}
