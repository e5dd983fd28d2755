// Package ops opens a Cluster for the workflows in its sub-packages, and holds
// the types that they share. Workflows return data and never print.
package ops

import (
	"io"

	"k8s.io/client-go/rest"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/node"
)

// Cluster is a live cluster, or the offline files of one.
type Cluster = cluster.Handle

// Connect opens a live cluster. It sends no request.
func Connect(config *rest.Config) (*Cluster, error) { return cluster.Connect(config) }

// OpenFiles opens offline files: YAML or JSON files, folders, archives, or "-" for
// stdin, which may be nil. A change to them must be a client dry run.
func OpenFiles(paths []string, stdin io.Reader) (*Cluster, error) {
	return cluster.OpenFiles(paths, stdin)
}

// ChangeOptions is what every change takes: DryRun, SkipChecks and Timeout, and
// the callbacks Show, Confirm, ConfirmRisk and Progress.
type ChangeOptions = plan.Options

// DryRun says how far a change goes. The zero value makes the change.
type DryRun = plan.DryRun

// The values of DryRun.
const (
	DryRunClient = plan.DryRunClient
	DryRunServer = plan.DryRunServer
)

// Plan is what a change will do: its Title, Checks, Notes, Steps and Warnings,
// the nodes that it Disrupts, and its Effects on them.
type Plan = plan.Summary

// Effect is what a Plan does to a node: "drain-and-reboot", "reboot", "drain", "drain-and-delete" or "may-drain-and-reboot".
type Effect = plan.Effect

// Check is the Name, Status and Message of one safety check.
type Check = plan.Check

// CheckStatus is how a Check ended.
type CheckStatus = plan.CheckStatus

// The values of CheckStatus.
const (
	CheckPassed  = plan.Passed
	CheckFailed  = plan.Failed
	CheckSkipped = plan.Skipped
	CheckNotRun  = plan.NotRun
)

// RefusedError lists the Failed checks of a change that was not started.
type RefusedError = plan.RefusedError

// ErrNotConfirmed is returned for a change that disrupts or deletes when
// ChangeOptions has no Confirm.
var ErrNotConfirmed = plan.ErrNotConfirmed

// NodeOptions says how to reach nodes: Via, Image, AgentBinary, Parallelism and SSH.
// The zero value works.
type NodeOptions = node.Options

// Route is a way to reach a node.
type Route = node.Route

// The values of Route.
const (
	RouteAuto   = node.Auto
	RouteDebug  = node.Debug
	RouteDaemon = node.Daemon
	RouteSSH    = node.SSH
)

// SSHOptions adds to the user's OpenSSH configuration: User, Key, Jump and
// Options. ssh asks no questions unless BeforePrompt is set.
type SSHOptions = node.SSHOptions

// Target picks nodes by exactly one of Nodes, Pool, Selector and All.
type Target = resolve.Target

// Gap says What a report could not read, and Why.
type Gap = cluster.Gap

// Change is one file, unit or setting that differs between two configs: its
// Kind, Name and Status, the lines Added and Removed, Notes, and a unified Diff.
type Change = diff.Change

// Item is one file, unit or setting of a config: its Kind and Name, Details such
// as its mode, and its Size.
type Item = diff.Item
