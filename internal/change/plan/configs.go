package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// ConfigChecks are those of CheckConfigs. A plan that runs them lists them as skippable, since they go by stock RHCOS.
var ConfigChecks = []string{"will-apply", "keys-parse"}

// CheckConfigs refuses a config that nodes would fail on, or whose new SSH keys or certificates do not parse.
func (p *Plan) CheckConfigs(failures, badCredentials []lint.Warning) {
	p.Check("will-apply", problemOf(failures))
	p.Check("keys-parse", problemOf(badCredentials))
}

// problemOf says each thing once, though several pools or nodes may have it.
func problemOf(warnings []lint.Warning) error {
	var messages []string
	for _, warning := range warnings {
		messages = append(messages, warning.Message)
	}
	if slices.Sort(messages); len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(messages), "\n"))
}

// CheckUpdates is CheckConfigs for configs that are rendered already. It takes the nodes by the config that they go to.
// Restored are the configs that the plan brings back.
func (p *Plan) CheckUpdates(ctx context.Context, s *mco.Snapshot, nodesByTarget map[string][]mco.Node, restored ...*mco.Config) {
	failures, badCredentials, err := p.InspectUpdates(ctx, s, nodesByTarget, restored)
	if err == nil {
		p.CheckConfigs(failures, badCredentials)
		return
	}
	for _, name := range ConfigChecks {
		p.Check(name, err)
	}
}

// InspectUpdates gives what CheckUpdates would refuse.
func (p *Plan) InspectUpdates(ctx context.Context, s *mco.Snapshot, nodesByTarget map[string][]mco.Node, restored []*mco.Config) (failures, badCredentials []lint.Warning, err error) {
	for _, target := range slices.Sorted(maps.Keys(nodesByTarget)) {
		failing, bad, err := p.inspect(ctx, s, target, nodesByTarget[target], restored)
		if err != nil {
			return nil, nil, err
		}
		failures, badCredentials = append(failures, failing...), append(badCredentials, bad...)
	}
	return failures, badCredentials, nil
}

func (p *Plan) config(ctx context.Context, s *mco.Snapshot, name string, restored []*mco.Config) (*mco.Config, error) {
	if i := slices.IndexFunc(restored, func(c *mco.Config) bool { return c.Name == name }); i >= 0 {
		return restored[i], nil
	}
	return p.cluster.Config(ctx, s, name)
}

func (p *Plan) inspect(ctx context.Context, s *mco.Snapshot, target string, nodes []mco.Node, restored []*mco.Config) (failures, badCredentials []lint.Warning, err error) {
	next, err := p.config(ctx, s, target, restored)
	if err != nil {
		return nil, nil, err
	} else if next == nil {
		return nil, nil, p.unread(s, target)
	}
	tolerated, err := p.cluster.ToleratedChanges(ctx)
	if err != nil {
		return nil, nil, err
	}
	byCurrent := map[string][]mco.Node{}
	for _, node := range nodes {
		byCurrent[node.Current()] = append(byCurrent[node.Current()], node)
	}
	for current, alike := range byCurrent {
		// Without the old config, all of the new one counts as a change.
		old, err := p.config(ctx, s, current, restored)
		if err != nil {
			return nil, nil, err
		}
		failures, badCredentials = append(failures, lint.Failures(old, next)...), append(badCredentials, lint.BadCredentials(old, next)...)
		if old == nil {
			continue
		}
		fields, err := mco.Irreconcilable(old, next, tolerated)
		if err != nil {
			return nil, nil, err
		} else if len(fields) > 0 {
			failures = append(failures, lint.Warning{Message: fmt.Sprintf("%s changes %s, which only a first boot can do, so it would fail on %s",
				target, strings.Join(fields, ", "), mco.ListNames(mco.NodeNames(alike)))})
		}
		failures = append(failures, lint.KernelFailures(old, next, alike)...)
	}
	return failures, badCredentials, nil
}

func (p *Plan) unread(s *mco.Snapshot, config string) error {
	if !s.Captured.Configs {
		return fmt.Errorf("machineconfigs are %w", cluster.ErrNotCaptured)
	}
	return fmt.Errorf("%s is missing; see %s", config, p.Advice().MCO("doctor"))
}
