package planning

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = preflight.Register(preflight.Check[*Draft]{
	Name:     "not-layered",
	Question: "Does each pool stay in or out of image mode, and is the image known that an undo goes back to?",
	Commands: preflight.Rollout,
	Run: func(_ context.Context, d *Draft) error {
		if d.Record.Verb == state.Restart {
			return preflight.ErrNotAsked
		}
		var problems []error
		for _, pool := range d.Record.Pools {
			if !pool.Held {
				problems = append(problems, d.layeringProblem(pool))
			}
		}
		if err := errors.Join(problems...); err != nil {
			return err
		}
		return d.Snapshot.LayeringUnread
	},
})

func (d *Draft) layeringProblem(pool state.RolloutPool) error {
	s := d.Snapshot
	members := s.Members(s.Pool(pool.Name))
	layered := mco.Filter(members, mco.Node.Layered)
	switch {
	case !s.LayeringKnown && s.Layered(pool.Name, members...):
		return fmt.Errorf("pool/%s uses image layering, and its MachineOSConfig and MachineOSBuilds could not be read (%v); "+
			"offline, add the output of %s", pool.Name, s.LayeringUnread, s.Advice.Kube("get machineosconfigs,machineosbuilds -o yaml"))
	case !pool.Layered && (len(layered) > 0 || pool.GoalImage != ""):
		return fmt.Errorf("pool/%s has used image layering and has no MachineOSConfig, and a rollout takes no node into or out of image mode; "+
			"let the operator update the nodes", pool.Name)
	case !pool.Layered || len(members) == 0:
		return nil
	case len(layered) == 0:
		return fmt.Errorf("pool/%s has yet to get its first layered image, and an undo could not take that back; let the operator update the nodes", pool.Name)
	case pool.Goal != "" && pool.GoalImage == "":
		return fmt.Errorf("pool/%s had no layered image before that rollout, and an undo takes no node out of image mode; "+
			"give the good version with %s", pool.Name, s.Advice.MCO("rollout undo -f FILE"))
	}
	return nil
}
