package state

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// The annotations of a trial's pool: its node, and when its time is up. The node's own timer decides that, so the time is only for reports.
const (
	TrialNodeKey  = "oc-mco/trial-node"
	TrialUntilKey = "oc-mco/trial-until"
)

// JobTrial is the state of a trial, which needs no driver. Its Title is a whole sentence.
const JobTrial JobState = "trial"

// trialGrace allows for a node's clock, which stands while the node reboots.
const trialGrace = 30 * time.Minute

// Trial is one node's, as its pool shows it.
type Trial struct {
	Pool, Node string
	Until      time.Time
	// On is set while the node is in the pool, and Returning while it has left and is still on one of its configs.
	On, Returning bool
	// Reverted is its own report, if it has reverted the trial by itself.
	Reverted *SelfRevert
}

// Trials lists those whose pool is still there.
func Trials(s *mco.Snapshot) (trials []Trial) {
	for _, pool := range s.Pools {
		trial := Trial{Pool: pool.Name, Node: mco.NameOrDamaged(pool.Annotations[TrialNodeKey])}
		if trial.Node == "" {
			continue
		}
		trial.Until, _ = time.Parse(time.RFC3339, pool.Annotations[TrialUntilKey])
		if node, found := s.Node(trial.Node); found {
			trial.On = node.Labels[ondisk.TrialKey] == pool.Name
			trial.Returning = !trial.On && slices.Contains([]string{mco.RenderedFor(node.Current()), mco.RenderedFor(node.Desired())}, pool.Name)
			if report := SelfRevertOf(node); report != nil && mco.RenderedFor(report.To) == pool.Name {
				trial.Reverted = report
			}
		}
		trials = append(trials, trial)
	}
	return trials
}

// Overdue reports a node that should be back by now.
func (t Trial) Overdue(now time.Time) bool {
	return (t.On || t.Returning) && now.Sub(t.Until) > trialGrace
}

func trialJobs(s *mco.Snapshot, now time.Time) (jobs []Job) {
	if !s.Captured.Nodes {
		return nil
	}
	for _, trial := range Trials(s) {
		title, until := "The trial on node/"+trial.Node, trial.Until.UTC().Format("2006-01-02 15:04 MST")
		switch {
		case trial.Overdue(now):
			title += " should have ended at " + until + ", and the node is not back"
		case trial.On:
			title += " lasts until " + until
		case trial.Returning:
			title += " has ended, and the node is on its way back"
		case trial.Reverted != nil:
			title += " has failed: the node has reverted it by itself"
		default:
			title += " is not running, and has left its empty pool"
		}
		jobs = append(jobs, Job{
			Kind: string(JobTrial), Subject: trial.Node, Title: title, State: JobTrial, Pools: []string{trial.Pool, mco.WorkerPool},
			Next: s.Advice.MCO("try node/{name} --end", trial.Node),
		})
	}
	return jobs
}
