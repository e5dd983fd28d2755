package rules

import (
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

var _ = register(rule{
	ID: "trial-failed", Order: 267, Stage: breaksLater, Find: findFailedTrials,
	Meaning: "A node has reverted a trial by itself, or is not back half an hour after its time was up. Any other trial is only noted.",
	Remedy:  "`try --end`.",
})

func findFailedTrials(e *exam) {
	for _, trial := range state.Trials(e.Snapshot) {
		node, _ := e.Node(trial.Node)
		var f *Finding
		switch {
		case trial.Overdue(e.Now):
			f = e.reportNodes(Warning, []mco.Node{node}, "%s is not back from its trial", node.Name)
			f.show("its time was up at %s", trial.Until.UTC().Format("2006-01-02 15:04 MST"))
			f.advise("A node leaves only once it is Done, and pool/worker takes it only if that is not paused. A reset takes its timer away.")
		case trial.Reverted != nil && !trial.On:
			f = e.reportNodes(Warning, []mco.Node{node}, "%s has reverted its trial by itself", node.Name)
			for _, line := range trial.Reverted.Evidence {
				f.show("the node had found: %s", line)
			}
			f.advise("Do not roll that change out.")
		default:
			continue
		}
		f.run(e.Advice.MCO("try node/{name} --end", node.Name))
	}
}
