package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/nodeagent"
)

var rescueCopyCheck = preflight.Register(preflight.Check[work]{
	Name:      "rescue-copy",
	Question:  "Before a node that has the rescue tool moves, can the tool's copy of its config be renewed?",
	Commands:  preflight.Rollout,
	Skippable: preflight.Every,
	Run: func(ctx context.Context, w work) error {
		options := nodeagent.ChangeOptions{Options: nodeagent.Options{Target: ops.Target{Nodes: []string{w.node.Name}}, Nodes: w.withoutPrompts()}}
		options.SkipChecks = mco.Filter([]string{preflight.Permissions.Name}, w.Skips)
		result, err := nodeagent.Install(ctx, w.target, options)
		if err == nil && result.Nodes[0].Error != "" {
			err = errors.New(result.Nodes[0].Error)
		}
		if err != nil {
			return fmt.Errorf("renewing the rescue tool's copy, which --skip-check=rescue-copy leaves out: %w", err)
		}
		w.say("the rescue tool holds " + result.Nodes[0].Config)
		return nil
	},
})
