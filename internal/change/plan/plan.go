// Package plan is how every change is made: check, show, confirm, do, verify.
package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Summary is what a change will do, for people and programs to read.
type Summary struct {
	Title string `json:"title"` // What the command does, in one line.
	// DryRun is set if nothing was changed, so that a result says what would be.
	DryRun DryRun  `json:"dryRun,omitempty"`
	Checks []Check `json:"checks"`
	// Notes are facts that the plan rests on, and Warnings are what follows from it.
	Notes    []string `json:"notes"`
	Steps    []string `json:"steps"` // What is done, in order and in words.
	Warnings []string `json:"warnings"`
	// Disrupts names the nodes that will or may drain and reboot.
	Disrupts []string `json:"disrupts"`
	// Effects says what happens to each of those nodes.
	Effects map[string]Effect `json:"effects,omitempty"`
}

// Effect is what a change does to a node.
type Effect string

// The values of Effect.
const (
	DrainAndReboot Effect = "drain-and-reboot"
	RebootOnly     Effect = "reboot"
	DrainOnly      Effect = "drain"
	DrainAndDelete Effect = "drain-and-delete"
	// MayReboot is for an update whose effect is not known.
	MayReboot Effect = "may-drain-and-reboot"
)

// Step is one idempotent part of a change.
type Step struct {
	Description string
	Do          func(context.Context) error
	// ServerDryRun, if set, makes the step's writes as a server dry run. It runs before any step, and must leave no trace.
	ServerDryRun func(context.Context) error
	// Repeats says that the step does one thing after another, and gives each the timeout itself.
	Repeats bool
}

// Plan is a Summary with the means to carry it out.
type Plan struct {
	Summary
	// NeedsConfirmation makes a plan that disrupts no node ask for confirmation all the same.
	NeedsConfirmation bool
	// StepsKeepTime gives each step the whole timeout, as each is a change of its own.
	StepsKeepTime bool
	// Untimed is for a plan that is meant to run for days, and so has no timeout.
	Untimed bool
	// Locks names the Leases to hold, and Role says what holds them.
	Locks []string
	Role  string
	// Evict runs before the Leases are taken, to have another run give them up.
	Evict func(context.Context) error
	// Recheck runs under the Leases, since time has passed since the checks.
	Recheck func(context.Context) error
	// Abandon tidies up after a failed step, with a fresh context. It returns
	// a sentence on the state that things are left in.
	Abandon func(context.Context) string

	command     preflight.Command
	cluster     *cluster.Cluster
	options     Options
	skippable   []string
	steps       []Step
	risks       []Risk
	permissions []cluster.Permission
}

// New starts a plan. The cluster is nil for one that needs no API.
func New(command preflight.Command, c *cluster.Cluster, options Options, title string) (*Plan, error) {
	if err := options.validate(c); err != nil {
		return nil, err
	}
	skippable := preflight.Skippable(command)
	for _, name := range options.SkipChecks {
		if !slices.Contains(skippable, name) {
			return nil, fmt.Errorf("--skip-check=%s is not a check that can be skipped here; these are: %s", name, strings.Join(skippable, ", "))
		}
	}
	summary := Summary{
		Title: title, DryRun: options.DryRun,
		Checks: []Check{}, Notes: []string{}, Steps: []string{}, Warnings: []string{}, Disrupts: []string{},
	}
	return &Plan{Summary: summary, command: command, cluster: c, options: options, skippable: skippable}, nil
}

// Advice spells commands for the plan's cluster.
func (p *Plan) Advice() advice.Client {
	if p.cluster == nil {
		return advice.Client{}
	}
	return p.cluster.Advice
}

// Disrupt notes what the plan does to nodes.
func (p *Plan) Disrupt(effect Effect, nodes ...string) {
	if p.Effects == nil {
		p.Effects = map[string]Effect{}
	}
	for _, node := range nodes {
		if _, listed := p.Effects[node]; !listed {
			p.Disrupts = append(p.Disrupts, node)
		}
		p.Effects[node] = effect
	}
}

// Add appends a step, and the permissions that it needs.
func (p *Plan) Add(step Step, permissions ...[]cluster.Permission) {
	p.steps, p.Steps = append(p.steps, step), append(p.Steps, step.Description)
	p.permissions = append(p.permissions, slices.Concat(permissions...)...)
}

// AddWrite appends a step that only writes to the API, and so can be rehearsed.
func (p *Plan) AddWrite(description string, write func(context.Context, cluster.Writer) error, permissions ...[]cluster.Permission) {
	p.Add(Step{
		Description:  description,
		Do:           func(ctx context.Context) error { return write(ctx, p.cluster.Writer()) },
		ServerDryRun: func(ctx context.Context) error { return write(ctx, p.cluster.DryRunWriter()) },
	}, permissions...)
}

// Notef records a fact that the plan rests on.
func (p *Plan) Notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Warnf records something that the user should know before agreeing.
func (p *Plan) Warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// AddBackup appends a step that saves an object in a Secret, and returns where.
func (p *Plan) AddBackup(kind cluster.Kind, name string, object json.RawMessage) string {
	secret := record.Backup(kind, name, object)
	where := "secret " + cluster.OwnNamespace + "/" + secret.Name
	p.Add(Step{
		Description: fmt.Sprintf("Save %s/%s in %s", strings.ToLower(kind.Name), name, where),
		Do:          func(ctx context.Context) error { return record.SaveSecret(ctx, p.cluster, secret) },
	}, record.BackupPermissions)
	return where
}
