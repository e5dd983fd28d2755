package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// JobState says whether anything still works on an unfinished job.
type JobState string

// The values of JobState.
const (
	JobRunning     JobState = "running"
	JobInterrupted JobState = "interrupted"
	// JobStopped is a rollout that has ended without success, and still keeps its pools paused.
	JobStopped JobState = "stopped"
	// JobUnknown is a job whose Lease was not read.
	JobUnknown JobState = "unknown"
)

// Job is unfinished work of ours, as status and doctor show it.
type Job struct {
	// Kind is that of its record, or "repair". Subject is what the record is about, such as a node.
	Kind, Subject string
	// Title starts a sentence about it, and Detail, if any, is another.
	Title, Detail string
	State         JobState
	// Lingers marks a stopped rollout whose driver is still there, as while it waits for a node to revert.
	Lingers bool
	// Pools are those whose Lease it takes, and Paused those that it keeps paused. Nodes are those that it works on now.
	Pools, Paused, Nodes []string
	// Next finishes the job, or shows how far it is.
	Next advice.Command
}

// Summary is a sentence without its full stop.
func (j Job) Summary() string {
	switch j.State {
	case JobTrial:
		return j.Title
	case JobRunning:
		return j.Title + " is running"
	case JobInterrupted:
		return j.Title + " was interrupted"
	case JobStopped:
		return j.Title + " has stopped without success"
	}
	return j.Title + " has not finished, and may still be running"
}

// Locks reports whether the job runs and has the Lease that a change to the node needs.
func (j Job) Locks(s *mco.Snapshot, node mco.Node) bool {
	pool := s.PoolOf(node)
	controlPlane := slices.Contains(j.Pools, mco.MasterPool) || slices.Contains(j.Pools, mco.ArbiterPool)
	return j.State == JobRunning &&
		(slices.Contains(j.Nodes, node.Name) || (pool != nil && slices.Contains(j.Pools, pool.Name)) || (node.ControlPlane() && controlPlane))
}

// Jobs lists what the records and the holds of a Snapshot show to be unfinished. It cannot tell which jobs run; record.Jobs does.
// The error names what could not be read, and the list then has the rest.
func Jobs(s *mco.Snapshot, now time.Time) (jobs []Job, err error) {
	problems := []error{s.RecordsUnread}
	for _, record := range s.Records {
		job, err := jobOf(s, record)
		problems = append(problems, err)
		if job.Title != "" {
			jobs = append(jobs, job)
		}
	}
	jobs = slices.Concat(jobs, restoreJobs(s), trialJobs(s, now))
	// A repair has no record, only its cordon.
	for _, hold := range Holds(s, now) {
		if hold.Owner == ByRepair && !slices.ContainsFunc(jobs, func(j Job) bool { return j.Kind == string(ByRepair) && j.Subject == hold.Name }) {
			job := Job{
				Kind: string(ByRepair), Subject: hold.Name, Title: "The repair of node/" + hold.Name, State: JobUnknown,
				Nodes: []string{hold.Name}, Next: s.Advice.MCO("drift node/{name} --repair", hold.Name),
			}
			jobs = append(jobs, job)
		}
	}
	for i, job := range jobs {
		jobs[i].addPoolsOf(s, func(n mco.Node) bool { return slices.Contains(job.Nodes, n.Name) })
	}
	return jobs, errors.Join(problems...)
}

func (j *Job) addPoolsOf(s *mco.Snapshot, match func(mco.Node) bool) {
	for _, node := range s.NodesWhere(match) {
		if pool := s.PoolOf(node); pool != nil && !slices.Contains(j.Pools, pool.Name) {
			j.Pools = append(j.Pools, pool.Name)
		}
	}
}

// jobOf gives no Title for a record that stands for no unfinished job.
func jobOf(s *mco.Snapshot, record mco.Record) (Job, error) {
	switch record.Kind {
	case Rollouts.Name:
		return describe(s, Rollouts, record, rolloutJob)
	case Resets.Name:
		return describe(s, Resets, record, resetJob)
	case Replacements.Name:
		return describe(s, Replacements, record, func(s *mco.Snapshot, j *Job, r Replacement) {
			j.Title = "The replacement of node/" + j.Subject
			j.Nodes = []string{j.Subject}
			j.Pools = []string{r.Pool}
			j.Next = s.Advice.MCO("reset node/{name} --mode=replace", j.Subject)
		})
	case ResetSeries.Name:
		return describe(s, ResetSeries, record, func(s *mco.Snapshot, j *Job, r Series) {
			// The record has only a hash of the command.
			j.Title = fmt.Sprintf("A reset of several nodes (%d finished; its own command carries it on)", len(r.Finished))
			j.Nodes = strings.Fields(r.Current)
			j.Next = s.Advice.MCO("status --all")
		})
	case Adoptions.Name:
		return describe(s, Adoptions, record, adoptionJob)
	case Migrations.Name:
		return describe(s, Migrations, record, migrationJob)
	}
	return Job{}, nil
}

func describe[T any](s *mco.Snapshot, kind Kind[T], record mco.Record, fill func(*mco.Snapshot, *Job, T)) (Job, error) {
	job := Job{Kind: kind.Name, Subject: strings.TrimPrefix(record.Name, kind.Name+"-"), State: JobUnknown}
	value, err := kind.Decode(record)
	if err == nil {
		fill(s, &job, *value)
	}
	return job, err
}

func rolloutJob(s *mco.Snapshot, j *Job, r Rollout) {
	j.Pools = r.PoolNames()
	j.Nodes = r.Names(RolloutNode.InFlight)
	for _, pool := range s.Pools {
		if pool.Annotations[mco.RolloutKey] == j.Subject && pool.Spec.Paused {
			j.Paused = append(j.Paused, pool.Name)
		}
	}
	if r.Phase != Running && len(j.Paused) == 0 {
		return
	}
	if r.Phase != Running && r.Phase != Succeeded {
		j.State = JobStopped
		j.Nodes = append(j.Nodes, r.Names(In(NodeFailed))...)
	}
	j.Title = fmt.Sprintf("Revision %d of the rollout to pool/%s", r.Revision, strings.Join(j.Pools, ", pool/"))
	j.Detail = fmt.Sprintf("%s started it, and %d of %d nodes have passed", r.User, len(r.Names(In(Passed))), len(r.Nodes)-len(r.Names(In(Unchanged))))
	if r.Note != "" {
		j.Detail += "; its note is: " + r.Note
	}
	j.Next = s.Advice.MCO("rollout status --revision {number}", j.Subject)
}

func resetJob(s *mco.Snapshot, j *Job, r Reset) {
	j.Title = "The reset of node/" + j.Subject
	j.Nodes = []string{j.Subject}
	// Only the same command carries on from the record. Without a value, the flag is left out.
	values := append([]string{j.Subject}, strings.Fields(r.ToConfig)...)
	j.Next = s.Advice.MCO("reset node/{name} --to-config={text...}", values...)
	if r.Mode == "firstboot" {
		j.Next = s.Advice.MCO("reset node/{name} --mode=firstboot --to-config={text...}", values...)
	}
	if node, found := s.Node(j.Subject); found && r.PausedPool && s.PoolOf(node) != nil {
		j.Paused = []string{s.PoolOf(node).Name}
	}
}

func adoptionJob(s *mco.Snapshot, j *Job, r Adoption) {
	j.Title = "The adoption of " + mco.ListNames(r.Paths) + " in pool/" + j.Subject
	j.Pools = append([]string{j.Subject}, r.PausedOthers...)
	j.Paused = r.Paused(j.Subject)
	j.Nodes = r.Nodes
	j.Next = s.Advice.MCO("drift pool/{name} --adopt={path...}", append([]string{j.Subject}, r.Paths...)...)
}

func migrationJob(s *mco.Snapshot, j *Job, r Migration) {
	j.Title = "The migration from machineset/" + r.From + " to machineset/" + r.To
	j.Next = s.Advice.MCO("pool migrate --from {name} --to {name}", r.From, r.To)
	original := func(n mco.Node) bool {
		return slices.Contains(r.Originals, n.MachineName())
	}
	j.Nodes = mco.NodeNames(s.NodesWhere(func(n mco.Node) bool { return original(n) && CordonOwner(n) == ByMigration }))
	j.addPoolsOf(s, original)
}
