// Package rollout moves the nodes of paused pools in a chosen order, through
// canaries and gates, and takes that back. Its record is in the cluster, so any
// workstation can watch, steer or take over.
package rollout

import (
	"io"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
)

// DefaultNodeTimeout stands in for a NodeTimeout of zero.
const DefaultNodeTimeout = plan.DefaultTimeout

// DriverOptions is what every verb that moves nodes takes. A Timeout of zero means none.
type DriverOptions struct {
	ops.ChangeOptions
	// Nodes is for what reaches a node: a restart, a reset, and renewing the rescue tool's copy.
	Nodes ops.NodeOptions
	// Gates are shell commands that must exit with 0 for each node. Their KUBECONFIG leads to this cluster only.
	// One that starts with "NAME: " has that name. GateEnv is added to their environment.
	Gates   []string
	GateEnv []string
	// Doctor spells the remedies of the findings on a failure, and Diagnosed receives those at once.
	Doctor    doctor.Options
	Diagnosed func([]doctor.Finding)
	// Note is stored for colleagues to read.
	Note string
	// Webhook is a URL that gets the news of the rollout. It is stored in a Secret, for whoever drives the rollout later.
	Webhook string
	// Detach leaves the nodes to a Job in the cluster, which runs PluginImage.
	Detach      bool
	PluginImage string
}

// Strategy says in which order and how fast nodes go.
type Strategy struct {
	// Canaries names the first nodes. Without any, the first CanaryCount of each pool are the canaries.
	Canaries    []string
	CanaryCount int
	// Order lists nodes that go next. The rest go by the value of the label OrderBy, or by zone.
	Order   []string
	OrderBy string
	// Batch limits how many go at once, and MaxUnavailable replaces the pool's. Each is a count or a percentage.
	Batch, MaxUnavailable string
	Soak, NodeTimeout     time.Duration
	// Manual waits for Promote after the canaries.
	Manual bool
	// Windows are such as "Sat 22:00-04:00 Europe/Berlin".
	Windows []string
	// Alerts is "warning" or "critical". A new alert of at least that severity fails a node, unless it is one of IgnoredAlerts.
	Alerts        string
	IgnoredAlerts []string
	// Queries are gates in PromQL, which pass if they have series and none is 0. They take a name as Gates do, and $NODE and $POOL.
	Queries []string
}

// Change is some objects to apply, and some to delete: MachineConfigs, and the kinds that the operator generates those from.
// Its fields are as in preview.Options.
type Change struct {
	Files, Kustomizations []string
	Stdin                 io.Reader
	Delete                []string
	Base, FilesDir        string
	// Preview receives the preview before the plan is shown.
	Preview     func(*preview.Result)
	ShowSecrets bool
}

func (c Change) inputs() change.Inputs {
	return change.Inputs{Files: c.Files, Kustomizations: c.Kustomizations, Stdin: c.Stdin, Delete: c.Delete, Base: c.Base, FilesDir: c.FilesDir}
}

func (c Change) given() bool { return c.inputs().Given() || c.Base != "" }

// Which picks a rollout. The zero value is the one that is under way, or else the last.
type Which struct {
	Pool     string
	Revision int
}

// Result is what was done, or would be. It comes with an error too, once a rollout has begun.
type Result struct {
	Plan    ops.Plan `json:"plan"`
	Rollout Rollout  `json:"rollout"`
	// Findings are the doctor's, on a failure, and Undo is the undo that this set off.
	Findings []doctor.Finding `json:"findings"`
	Undo     *Rollout         `json:"undo,omitempty"`
}
