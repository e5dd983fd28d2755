package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// describe puts what the tasks do into the plan. It says each thing once, with the nodes of which it holds.
func describe(p *plan.Plan, s *mco.Snapshot, tasks []*task) {
	var notes, warnings mco.Alike
	for _, t := range tasks {
		if t.resumed {
			notes.Add(t.Name, "its files are right, and its daemon has yet to finish")
			continue
		}
		p.NeedsConfirmation = true
		notes.Add(t.Name, strings.Join(slices.Concat(t.outcome.Changes, t.Notes), "\n"))
		if len(t.outcome.Restart) > 0 {
			warnings.Add(t.Name, "No service is restarted. These may need it: "+strings.Join(t.outcome.Restart, ", ")+".")
		}
		if t.degrades {
			warnings.Add(t.Name, "The node will be Degraded, since these will differ from its config: "+mco.ListNames(t.outcome.Remaining)+".")
		}
		if !t.node.Ready() {
			warnings.Add(t.Name, fmt.Sprintf("The node is NotReady, and this does not start its kubelet; %s does.", s.Advice.MCO("reset node/{name}", t.Name)))
		}
	}
	p.Notes = append(p.Notes, notes.Lines()...)
	p.Warnings = append(p.Warnings, warnings.Lines()...)
	for _, t := range mco.Filter(tasks, (*task).drains) {
		effect, words := plan.DrainOnly, "a drain"
		if t.update.Reboot && t.node.SingleReplica() {
			effect, words = plan.RebootOnly, "a reboot"
		} else if t.update.Reboot {
			effect, words = plan.DrainAndReboot, "a drain and a reboot"
		}
		p.Disrupt(effect, t.Name)
		if t.node.Desired() == t.config.Name {
			p.Warnf("%s is layered, so its daemon drains and reboots it as it leaves Degraded.", t.Name)
		} else {
			p.Warnf("The drift blocks the update of %s to %s. The daemon starts that update after the write, with %s.", t.Name, t.node.Desired(), words)
		}
	}
	if names := mco.NodeNames(following(s, tasks)); len(names) > 0 {
		p.Warnf("The operator then goes on to update %s in turn, which may drain and reboot them. To prevent that, pause their pool first.",
			mco.ListNames(names))
		p.Disrupt(plan.MayReboot, mco.Filter(names, func(name string) bool { return p.Effects[name] == "" })...)
	}
	if p.NeedsConfirmation && len(p.Disrupts) == 0 {
		p.Notef("No node drains or reboots.")
	}
}
