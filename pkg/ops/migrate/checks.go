package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

type autoscaler struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Target struct {
			Name string `json:"name"`
		} `json:"scaleTargetRef"`
	} `json:"spec"`
}

func (w *workflow) check(ctx context.Context, s *facts) {
	w.Check("autoscaler", w.autoscalerProblem(ctx, s))
	w.Check("gitops", errors.Join(plan.GitOps("machineset", s.from, "have it ignore spec.replicas"), plan.GitOps("machineset", s.to, "have it ignore spec.replicas")))
	w.Check("destination", w.destinationProblem(ctx, s))
	w.Check(machineapi.AuthorityCheck, s.authorityProblem())
	w.Check(machineapi.ManagedBootImagesCheck, w.userDataProblem(ctx, s))
	w.Check("one-pool", machineapi.InSeveralPools(s.to.Unstructured, nil, s.Pools))
	w.Check("delete-order", s.from.rivalForDeletion(w.cluster.Now()))
	w.Check("moved-nodes", movedNodes(s))
	if len(s.from.standing()) > 0 && s.next().joined() && !w.Skips("availability") {
		if err := w.cluster.Admit(ctx, s.Snapshot, []mco.Node{s.next().node}); err != nil {
			w.Warnf("The first drain would have to wait: %v.", err)
		}
	}
	w.Check(mco.VolumesCheck, w.volumesProblem(ctx, s))
	if from, to := s.zones(); from != to {
		w.Notef("The machines move from zone %q to %q.", from, to)
	}
	var from, to machinev1.MachineSet
	if errors.Join(runtime.DefaultUnstructuredConverter.FromUnstructured(s.from.Object, &from), runtime.DefaultUnstructuredConverter.FromUnstructured(s.to.Object, &to)) != nil {
		return
	}
	for _, taint := range to.Spec.Template.Spec.Taints {
		if !slices.ContainsFunc(from.Spec.Template.Spec.Taints, func(old corev1.Taint) bool { return old.MatchTaint(&taint) }) {
			w.Warnf("The new nodes have the taint %s, so pods that do not tolerate it have that much less room.", taint.ToString())
		}
	}
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(from.Spec.Template.Spec.Labels)), func(key string) bool {
		_, kept := machineapi.NodeLabels(s.to.Unstructured)[key]
		return kept
	})
	if len(lost) > 0 {
		w.Warnf("The new nodes lack the label %s, which pods may select.", mco.ListNames(lost))
	}
}

// authorityProblem covers the Machines too, since each can be handed to Cluster API by itself.
func (s *facts) authorityProblem() error {
	var problems []error
	for _, set := range []set{s.from, s.to} {
		if err := machineapi.SetAuthority(set.Unstructured); err != nil {
			problems = append(problems, err)
			continue
		}
		for _, m := range set.standing() {
			problems = append(problems, machineapi.MachineAuthority(m.Machine))
		}
	}
	return errors.Join(problems...)
}

// userDataProblem matters only while a machine is left to make.
func (w *workflow) userDataProblem(ctx context.Context, s *facts) error {
	if s.to.replicas >= w.record.ToGoal {
		return nil
	}
	return w.cluster.BootsOwnUserData(ctx, s.Snapshot, s.to.Unstructured)
}

func (s *facts) zones() (from, to string) {
	return machineapi.Zone(s.from.Unstructured), machineapi.Zone(s.to.Unstructured)
}

// volumesProblem judges all the old machines that may yet go, so that it does not stop halfway for what it could have known.
func (w *workflow) volumesProblem(ctx context.Context, s *facts) error {
	from, to := s.zones()
	deletion := mco.Deletion{OtherZone: from != to}
	for _, m := range s.from.leaving(w.record.FromGoal) {
		if m.joined() {
			deletion.Nodes = append(deletion.Nodes, m.node)
		}
	}
	return w.cluster.AdmitDeletion(ctx, s.Snapshot, deletion)
}

func (w *workflow) autoscalerProblem(ctx context.Context, s *facts) error {
	autoscalers, err := cluster.List[autoscaler](ctx, w.cluster, cluster.MachineAutoscalers, cluster.MachineNamespace)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	for _, owner := range autoscalers {
		if name := owner.Spec.Target.Name; name == w.From || name == w.To {
			return fmt.Errorf("machineautoscaler/%s owns the replicas of machineset/%s; delete it for the migration, and make it again afterwards", owner.Name, name)
		}
	}
	return autoscaled(s)
}

func autoscaled(s *facts) error {
	for _, set := range []set{s.from, s.to} {
		for key := range set.GetAnnotations() {
			if strings.HasPrefix(key, machineapi.AutoscalerKeyPrefix) {
				return fmt.Errorf("the cluster autoscaler owns the replicas of machineset/%s; delete its MachineAutoscaler for the migration, or else the annotations %s*", set.GetName(), machineapi.AutoscalerKeyPrefix)
			}
		}
	}
	return nil
}

// destinationProblem finds what would keep a new machine from ever counting.
func (w *workflow) destinationProblem(ctx context.Context, s *facts) error {
	secret, err := w.cluster.UserDataOf(ctx, s.to.Unstructured)
	switch asked := machineapi.PoolAskedFor(secret); {
	case err != nil:
		return err
	case s.pool == nil:
		return fmt.Errorf("the nodes of machineset/%s would be in no pool, or in two; see %s", w.To, s.Advice.MCO("doctor"))
	case s.to.replicas >= w.record.ToGoal:
		// No machine is left to make, which is how an early way back gets past a stuck pool.
		return nil
	case secret == nil && w.cluster.Offline():
		return fmt.Errorf("its user-data is %w", cluster.ErrNotCaptured)
	case asked == "":
		return fmt.Errorf("machineset/%s has no user-data that names a pool; run %s", w.To,
			s.Advice.MCO("pool user-data {name} --machineset {name} --from-secret worker-user-data", s.pool.Name, w.To))
	case asked != s.pool.Name && (asked != mco.WorkerPool || s.pool.Spec.Paused):
		return fmt.Errorf("machineset/%s boots from pool/%s, and its nodes join pool/%s; run %s", w.To, asked, s.pool.Name,
			s.Advice.MCO("pool user-data {name} --machineset {name}", s.pool.Name, w.To))
	case asked != s.pool.Name:
		w.Warnf("New machines boot as workers and are then updated to pool/%s, which costs each a reboot.", s.pool.Name)
	}
	if err := machineapi.Distrust(s.Advice, secret, w.cluster.Now()); err != nil {
		return err
	}
	switch served := mco.ServedConfig(s.pool); {
	case s.Captured.Configs && !s.HasConfig(served):
		return fmt.Errorf("pool/%s has no config to serve; see %s", s.pool.Name, s.Advice.MCO("doctor"))
	case served != s.pool.Spec.Configuration.Name:
		return fmt.Errorf("pool/%s still serves %s, and not its target; see %s", s.pool.Name, served, s.Advice.MCO("doctor pool/{name}", s.pool.Name))
	}
	return nil
}

// movedNodes finds old nodes with a custom role that neither set would give their replacements.
func movedNodes(s *facts) error {
	usual, _ := mco.PoolFor(machineapi.NodeLabels(s.from.Unstructured), s.Pools)
	var problems []error
	for _, m := range s.from.standing() {
		if !m.joined() {
			continue
		} else if err := mco.InSeveralPools(m.node.Labels, s.Pools); err != nil {
			problems = append(problems, fmt.Errorf("there is no telling which pool the replacement of %s should be in, since %w; see %s",
				m.node.Name, err, s.Advice.MCO("doctor node/{name}", m.node.Name)))
		} else if pool := s.PoolOf(m.node); pool != nil && pool != usual && pool != s.pool && mco.Custom(pool) {
			problems = append(problems, fmt.Errorf("%s is in pool/%s, and its replacement would not be; run %s once that pool can spare it",
				m.node.Name, pool.Name, s.Advice.MCO("pool remove-node {name} {name}", pool.Name, m.node.Name)))
		}
	}
	return errors.Join(problems...)
}
