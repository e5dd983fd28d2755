package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

const configCommands = Reset | Restore | RestoreSource | Try | Repair | Adopt | Rollout | PoolCreate | UserData | PoolPause | PoolMembers

// Configs is what is wrong with the configs that a plan sends to nodes.
type Configs struct {
	Failures, BadCredentials []lint.Warning
	// Unread says why that is not known.
	Unread error
}

// Add notes what is wrong with an update of some nodes. Without the old config, all of the next one counts as a change.
func (c *Configs) Add(old, next *mco.Config, nodes ...mco.Node) {
	c.Failures = slices.Concat(c.Failures, lint.Failures(old, next), lint.KernelFailures(old, next, nodes))
	c.BadCredentials = append(c.BadCredentials, lint.BadCredentials(old, next)...)
}

// problemOf says each thing once, though several pools or nodes may have it.
func problemOf(warnings []lint.Warning) error {
	messages := sets.New[string]()
	for _, warning := range warnings {
		messages.Insert(warning.Message)
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(sets.List(messages), "\n"))
}

// ReadConfigs inspects configs that are rendered already. It takes the nodes by the config that they go to.
// Restored are the configs that the plan brings back.
func ReadConfigs(ctx context.Context, c *cluster.Cluster, s *mco.Snapshot, byTarget map[string][]mco.Node, restored ...*mco.Config) (found Configs) {
	read := func(name string) (*mco.Config, error) {
		if i := slices.IndexFunc(restored, func(c *mco.Config) bool { return c.Name == name }); i >= 0 {
			return restored[i], nil
		}
		return c.Config(ctx, s, name)
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		next, err := read(target)
		switch {
		case err != nil:
			return Configs{Unread: err}
		case next == nil && !s.Captured.Configs:
			return Configs{Unread: fmt.Errorf("machineconfigs are %w", cluster.ErrNotCaptured)}
		case next == nil:
			return Configs{Unread: fmt.Errorf("%s is missing; see %s", target, s.Advice.MCO("doctor"))}
		}
		byCurrent := map[string][]mco.Node{}
		for _, node := range byTarget[target] {
			byCurrent[node.Current()] = append(byCurrent[node.Current()], node)
		}
		for current, nodes := range byCurrent {
			old, err := read(current)
			if err == nil && old != nil {
				err = found.addIrreconcilable(ctx, c, old, next, nodes)
			}
			if err != nil {
				return Configs{Unread: err}
			}
			found.Add(old, next, nodes...)
		}
	}
	return found
}

func (c *Configs) addIrreconcilable(ctx context.Context, from *cluster.Cluster, old, next *mco.Config, nodes []mco.Node) error {
	tolerated, err := from.ToleratedChanges(ctx)
	if err != nil {
		return err
	}
	fields, err := mco.Irreconcilable(old, next, tolerated)
	if len(fields) > 0 {
		c.Failures = append(c.Failures, lint.Warning{Message: fmt.Sprintf("%s changes %s, which only a first boot can do, so it would fail on %s",
			next.Name, strings.Join(fields, ", "), mco.ListNames(mco.NodeNames(nodes)))})
	}
	return err
}
