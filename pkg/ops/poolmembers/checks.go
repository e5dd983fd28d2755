package poolmembers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

const byMigration = "replace its machine with the pool migrate command"

var moveChecks = []string{"destination", "node-health", "reconcilable", "instance-storage", "not-layered", "gitops"}

// checkMoves also says what will happen to each node.
func (w *workflow) checkMoves(ctx context.Context, moves []move, machinesUnread error) error {
	if len(moves) == 0 {
		return nil
	}
	layered, unread := w.cluster.LayeredPools(ctx)
	if unread != nil && !errors.Is(unread, cluster.ErrNotCaptured) {
		return unread
	}
	problems := map[string]*plan.Alike{}
	for _, check := range moveChecks {
		problems[check] = &plan.Alike{}
	}
	var effects plan.Alike
	byTarget := map[string][]mco.Node{}
	for _, m := range moves {
		target := m.to.Spec.Configuration.Name
		byTarget[target] = append(byTarget[target], m.node)
		found, err := w.problemsOf(ctx, m, layered)
		if err != nil {
			return err
		}
		for check, problem := range found {
			if problem != nil {
				problems[check].Add(m.node.Name, problem.Error())
			}
		}
		effects.Add(m.node.Name, w.foresee(ctx, m))
	}
	w.Notes, w.NeedsConfirmation = append(w.Notes, effects.Lines()...), true
	for _, check := range moveChecks {
		var problem error
		if lines := problems[check].Lines(); len(lines) > 0 {
			problem = errors.New(strings.Join(lines, "\n"))
		} else if check == "not-layered" {
			problem = unread
		}
		w.Check(check, problem)
	}
	w.Check(machineapi.AuthorityCheck, cmp.Or(authorityProblem(moves), machinesUnread))
	w.checkBudgets(ctx)
	w.CheckUpdates(ctx, w.snapshot, byTarget)
	w.checkAvailability(ctx, moves)
	return nil
}

// checkAvailability judges what starts without waiting its turn: every takeover or, if there is none, the first move.
func (w *workflow) checkAvailability(ctx context.Context, moves []move) {
	starts := takeovers(moves)
	if len(starts) == 0 {
		starts = []takeover{moves[:1]}
	}
	var problems []error
	for _, t := range starts {
		if nodes := w.disrupted(t); !t.begun() && len(nodes) > 0 {
			problems = append(problems, w.admit(ctx, w.snapshot, nodes))
		}
	}
	if len(problems) > 0 {
		w.Check("availability", errors.Join(problems...))
	}
}

// checkBudgets stands in for a drain where nobody would make one: the daemon skips it, and the operator would not move a node that we had cordoned.
func (w *workflow) checkBudgets(ctx context.Context) {
	var undrained []string
	for _, node := range w.result.Nodes {
		if node.Reboot && !node.Drain {
			undrained = append(undrained, node.Name)
		}
	}
	if len(undrained) > 0 {
		w.Check("drain", w.budgetProblem(ctx, undrained))
	}
}

func (w *workflow) budgetProblem(ctx context.Context, nodes []string) error {
	pods, podsErr := w.cluster.PodsOn(ctx, nodes)
	budgets, err := cluster.List[mco.PDB](ctx, w.cluster, cluster.Budgets, "")
	if err = errors.Join(podsErr, err); err != nil {
		return err
	}
	var problems []error
	for _, node := range nodes {
		for _, pod := range pods[node] {
			if obstacle, blocks := mco.ObstacleTo(pod, budgets, w.cluster.Now()); blocks && len(obstacle.Budgets) > 0 && mco.Drained(pod) {
				problems = append(problems, fmt.Errorf("the daemon drains no node of a cluster with one master, so %s would reboot although %s; move that pod first", node, obstacle))
			}
		}
	}
	return errors.Join(problems...)
}

func (w *workflow) problemsOf(ctx context.Context, m move, layered []string) (map[string]error, error) {
	problems, target := map[string]error{}, m.to.Spec.Configuration.Name
	old, oldErr := w.cluster.Config(ctx, w.snapshot, m.node.Current())
	next, nextErr := w.cluster.Config(ctx, w.snapshot, target)
	tolerated, err := w.cluster.ToleratedChanges(ctx)
	if err = errors.Join(oldErr, nextErr, err); err != nil {
		return nil, err
	}
	stuck := slices.DeleteFunc(w.snapshot.Members(m.to), func(n mco.Node) bool {
		return n.Name == m.node.Name || n.UpdateInProgress() || (n.Schedulable() && n.Done())
	})
	switch {
	case m.to.DeletionTimestamp != nil:
		problems["destination"] = fmt.Errorf("pool/%s is being deleted, so it would not update the node", m.to.Name)
	case m.to.Spec.Paused && !m.settled():
		problems["destination"] = fmt.Errorf("pool/%s is paused, so it would not update the node; see %s", m.to.Name, w.Advice().MCO("pool unpause {name} --dry-run", m.to.Name))
	case next == nil || old == nil:
		problems["destination"] = fmt.Errorf("the node's config or that of pool/%s is missing; see %s", m.to.Name, w.Advice().MCO("doctor"))
	case !m.settled() && len(stuck) >= mco.MaxUnavailable(m.to, len(w.snapshot.Members(m.to))+1):
		problems["destination"] = fmt.Errorf("pool/%s can update no node while %s is out; see %s",
			m.to.Name, mco.ListNames(mco.NodeNames(stuck)), w.Advice().MCO("doctor pool/{name}", m.to.Name))
	}
	// The move itself cures a node that is Degraded only for being in two pools.
	done := m.node.Done() || (m.node.Degraded() && mco.BlamesSeveralPools(m.node.Reason()))
	if m.waiting() && (!m.node.Schedulable() || !done) && mco.RenderedFor(m.node.Current()) != m.to.Name {
		problems["node-health"] = fmt.Errorf("it is not Ready, Done and uncordoned, so the operator would not move it; see %s", w.Advice().MCO("doctor"))
	}
	if m.node.Layered() || slices.Contains(layered, m.to.Name) {
		problems["not-layered"] = errors.New("it or its new pool uses image layering, so what it would go through cannot be foreseen; relabel it by hand")
	}
	if problems["gitops"] = plan.GitOps("node", m.node, "change its labels"); m.machine != nil {
		problems["gitops"] = errors.Join(problems["gitops"], plan.GitOps("machine", m.machine, "change its spec.metadata.labels"))
	}
	if old == nil || next == nil {
		return problems, nil
	}
	if fields, err := mco.Irreconcilable(old, next, tolerated); len(fields) > 0 {
		problems["reconcilable"] = fmt.Errorf("pool/%s differs in %s, which only a first boot can apply; %s", m.to.Name, strings.Join(fields, ", "), byMigration)
	} else {
		problems["reconcilable"] = err
	}
	before, _ := old.Entries()
	if after, _ := next.Entries(); instancestorage.In(after) && !instancestorage.In(before) {
		problems["instance-storage"] = fmt.Errorf("pool/%s starts no kubelet without its ephemeral disks, which this machine may lack; %s", m.to.Name, byMigration)
	} else if instancestorage.In(before) && !instancestorage.In(after) {
		problems["instance-storage"] = fmt.Errorf("pool/%s does not mount its ephemeral disks, so their data would be out of reach and the root disk would fill instead; %s", m.to.Name, byMigration)
	}
	return problems, nil
}

func (w *workflow) foresee(ctx context.Context, m move) string {
	outcome := Node{Name: m.node.Name, From: mco.RenderedFor(m.node.Current()), To: m.to.Name, Config: m.to.Spec.Configuration.Name}
	effect := "no drain or reboot"
	switch disruption, err := w.cluster.Disruption(ctx, m.node.Current(), outcome.Config); {
	case m.node.SingleReplica() && (err != nil || disruption.Reboot):
		effect, outcome.Reboot = "a reboot and no drain", true
	case err != nil || disruption.Reboot:
		effect, outcome.Drain, outcome.Reboot = "a drain and a reboot", true, true
	case disruption.Drain && !m.node.SingleReplica():
		effect, outcome.Drain = "a drain and no reboot", true
	}
	if outcome.Drain || outcome.Reboot {
		w.Disrupts = append(w.Disrupts, m.node.Name)
	}
	if effect = "goes to " + outcome.Config + ", with " + effect + "."; m.machine != nil {
		if outcome.Machine = m.machine.Name; metav1.GetControllerOf(m.machine) != nil {
			effect += " A replacement from machineset/" + metav1.GetControllerOf(m.machine).Name + " would not follow it."
		}
	}
	w.result.Nodes = append(w.result.Nodes, outcome)
	return effect
}
