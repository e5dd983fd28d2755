package poolmembers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/instancestorage"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/plan"
)

const byMigration = "replace its machine with `oc mco pool migrate`"

var moveChecks = []string{"destination", "node-health", "reconcilable", "instance-storage", "not-layered", "gitops"}

// checkMoves also says what will happen to each node.
func (w *workflow) checkMoves(ctx context.Context, moves []move) error {
	if len(moves) == 0 {
		return nil
	}
	layered, err := w.cluster.LayeredPools(ctx)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	problems := map[string]*plan.Alike{}
	for _, check := range moveChecks {
		problems[check] = &plan.Alike{}
	}
	var effects plan.Alike
	for _, m := range moves {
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
	w.Notes, w.Deletes = append(w.Notes, effects.Lines()...), true
	for _, check := range moveChecks {
		var problem error
		if lines := problems[check].Lines(); len(lines) > 0 {
			problem = errors.New(strings.Join(lines, "\n"))
		}
		w.Check(check, problem)
	}
	if first := moves[0]; first.relabels() && slices.Contains(w.Disrupts, first.node.Name) {
		w.Check("availability", w.cluster.Admit(ctx, w.snapshot, []mco.Node{first.node}))
	}
	return nil
}

func (w *workflow) problemsOf(ctx context.Context, m move, layered []string) (map[string]error, error) {
	problems, target := map[string]error{}, m.to.Spec.Configuration.Name
	old, oldErr := w.cluster.Config(ctx, w.snapshot, m.node.Current())
	next, nextErr := w.cluster.Config(ctx, w.snapshot, target)
	tolerated, err := w.cluster.ToleratedChanges(ctx)
	if err = errors.Join(oldErr, nextErr, err); err != nil {
		return nil, err
	}
	stuck := slices.DeleteFunc(w.snapshot.Members(m.to), func(n mco.Node) bool { return n.Name == m.node.Name || n.InMotion() || (n.Serving() && n.Done()) })
	switch {
	case m.to.Spec.Paused:
		problems["destination"] = fmt.Errorf("pool/%s is paused, so it would not update the node; see `oc mco pool unpause %[1]s --dry-run`", m.to.Name)
	case next == nil || old == nil:
		problems["destination"] = fmt.Errorf("the node's config or that of pool/%s is missing; see `oc mco doctor`", m.to.Name)
	case len(stuck) >= mco.MaxUnavailable(m.to, len(w.snapshot.Members(m.to))+1):
		problems["destination"] = fmt.Errorf("pool/%s can update no node while %s is out; see `oc mco doctor pool/%[1]s`", m.to.Name, mco.ListNames(mco.NodeNames(stuck)))
	}
	if m.relabels() && (!m.node.Serving() || !m.node.Done()) && mco.RenderedFor(m.node.Current()) != m.to.Name {
		problems["node-health"] = errors.New("it is not Ready, Done and uncordoned, so the operator would not move it; see `oc mco doctor`")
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
	case err != nil || disruption.Reboot:
		effect, outcome.Drain, outcome.Reboot = "a drain and a reboot", true, true
	case disruption.Drain:
		effect, outcome.Drain = "a drain and no reboot", true
	}
	if outcome.Drain {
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
