package plan

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// Alike is mco.Alike.
type Alike = mco.Alike

// ErrNeedsNode is preflight.ErrNeedsNode.
var ErrNeedsNode = preflight.ErrNeedsNode

// ConfigChecks are those of CheckConfigs.
var ConfigChecks = []string{"will-apply", "keys-parse"}

// New starts a plan whose named checks the user may skip.
func New(c *cluster.Cluster, options Options, title string, skippable ...string) (*Plan, error) {
	return start(preflight.Every, c, options, title, append(slices.Clone(skippable), "permissions"))
}

// Check records the outcome of a check.
func (p *Plan) Check(name string, problem error) bool {
	return p.Record(preflight.Info{Name: name}, problem)
}

// Risk records one.
func (p *Plan) Risk(check, text string) {
	p.Record(preflight.Info{Name: check, Confirm: true}, errors.New(text))
}

// GitOps is preflight.GitOps.
func GitOps(kind string, object metav1.Object, change string) error {
	return preflight.GitOps.Run(context.Background(), preflight.Edit{Kind: kind, Object: object, InSource: change})
}

// CheckConfigs asks preflight.Configs.
func (p *Plan) CheckConfigs(failures, badCredentials []lint.Warning) {
	preflight.Run(context.Background(), p, preflight.Configs{Failures: failures, BadCredentials: badCredentials})
}

// CheckUpdates asks preflight.ReadConfigs.
func (p *Plan) CheckUpdates(ctx context.Context, s *mco.Snapshot, byTarget map[string][]mco.Node, restored ...*mco.Config) {
	preflight.Run(ctx, p, preflight.ReadConfigs(ctx, p.cluster, s, byTarget, restored...))
}

// InspectUpdates is preflight.ReadConfigs.
func (p *Plan) InspectUpdates(ctx context.Context, s *mco.Snapshot, byTarget map[string][]mco.Node, restored []*mco.Config) (failures, bad []lint.Warning, err error) {
	found := preflight.ReadConfigs(ctx, p.cluster, s, byTarget, restored...)
	return found.Failures, found.BadCredentials, found.Unread
}
