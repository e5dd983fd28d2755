package poolmembers

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// SetFate is what Delete does with the MachineSets that boot into the pool. With the zero value, it refuses.
type SetFate string

// The values of SetFate.
const (
	// DeleteSets takes only those that have no machines.
	DeleteSets   SetFate = "delete"
	SetsToWorker SetFate = "worker"
)

// planSets comes before the moves, so that no further machine joins the pool meanwhile. It returns the check's facts as they will then be.
func (w *workflow) planSets(ctx context.Context, sets machineSets) (machineSets, error) {
	if w.MachineSets == "" {
		return sets, nil
	}
	for _, set := range sets.joining() {
		preflight.Run(ctx, w, preflight.MachineObjects{Sets: []*unstructured.Unstructured{set}})
		plan := w.planReturn
		if w.MachineSets == DeleteSets {
			plan = w.planSetDeletion
		}
		if err := plan(ctx, set); err != nil {
			return sets, err
		}
		sets.planned = append(sets.planned, set.GetName())
	}
	return sets, nil
}

// requireEmpty is since the machines of a set go with it, all at once.
func (w *workflow) requireEmpty(ctx context.Context, set *unstructured.Unstructured) error {
	machines, err := cluster.List[machinev1.Machine](ctx, w.cluster, cluster.Machines, cluster.MachineNamespace)
	switch name := set.GetName(); {
	case err != nil:
		return err
	case machineapi.Replicas(set)+len(machineapi.OwnedBy(machines, name)) > 0:
		return fmt.Errorf("machineset/%s has machines, which would all be deleted with it; empty it with %s, or keep them with --machinesets=worker",
			name, w.Advice().MCO("pool migrate --from {name} --to OTHER", name))
	case set.GetAnnotations()[machineapi.AutoscalerKeyPrefix+"max-size"] != "":
		return fmt.Errorf("the autoscaler may give machineset/%s machines at any time; delete its MachineAutoscaler first", name)
	}
	return nil
}

func (w *workflow) planSetDeletion(ctx context.Context, set *unstructured.Unstructured) error {
	if err := w.requireEmpty(ctx, set); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return w.planDeletion(ctx, object{cluster.MachineSets, cluster.MachineNamespace, set.GetName()})
}

// stillEmpty is the last look before a deletion.
func (w *workflow) stillEmpty(ctx context.Context, name string) error {
	set, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace, name)
	if cluster.Absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	return w.requireEmpty(ctx, set)
}

// workerSecret keeps the set's own if that asks for worker already.
func (w *workflow) workerSecret(ctx context.Context, set *unstructured.Unstructured) (string, error) {
	own, found := machineapi.SecretOf(set)
	if !found {
		return "", fmt.Errorf("machineset/%s cannot be edited: %w", set.GetName(), machineapi.ErrNoSecret)
	}
	for i, name := range append([]string{own.Name}, machineapi.WorkerSecrets...) {
		secret, err := w.cluster.UserData(ctx, own.Namespace, name)
		if err != nil || machineapi.PoolAskedFor(secret) == mco.WorkerPool {
			return name, err
		} else if i == 0 && secret != nil && secret.Annotations[machineapi.IncludedKey] != "" {
			w.Warnf("New machines of machineset/%s no longer get what --include added to secret/%s.", set.GetName(), name)
		}
	}
	return "", fmt.Errorf("there is no user-data of pool/worker for machineset/%s; the usual secrets are %s", set.GetName(),
		mco.ListNames(machineapi.WorkerSecrets))
}

func (w *workflow) planReturn(ctx context.Context, set *unstructured.Unstructured) error {
	name, f := set.GetName(), w.facts
	secret, err := w.workerSecret(ctx, set)
	if err != nil {
		return err
	}
	kept, dropped := machineapi.ExpectedLabels(set), cluster.Fields{}
	description := "Have machineset/" + name + " boot from secret/" + secret
	if f.pool != nil {
		for _, key := range mco.LeavingLabels(f.pool, machineapi.TemplateLabels(set)) {
			delete(kept, key)
			dropped[key], description = nil, description+", without the label "+key
		}
	}
	if pool, err := mco.PoolFor(kept, f.Pools); err != nil || pool.Name != mco.WorkerPool {
		return fmt.Errorf("no change of labels takes the nodes of machineset/%s to pool/worker; change its spec.template.spec.metadata.labels yourself", name)
	}
	if len(machineapi.Taints(set)) > 0 {
		w.Warnf("machineset/%s and its nodes keep their taints.", name)
	}
	patch := &unstructured.Unstructured{Object: cluster.Fields{}}
	err = machineapi.BootFrom(patch, set, secret)
	if len(dropped) > 0 {
		err = errors.Join(err, unstructured.SetNestedField(patch.Object, dropped, machineapi.NodeLabelsPath...))
	}
	document, marshalErr := set.MarshalJSON()
	preflight.Run(ctx, w, preflight.Edit{Kind: "machineset", Object: set, InSource: "give it secret/" + secret + ", and take out the pool's label"})
	w.Notef("machineset/%s is saved in %s.", name, w.AddBackup(cluster.MachineSets, name, document))
	w.AddWrite(description, func(ctx context.Context, writer cluster.Writer) error {
		now, err := w.cluster.MachineSet(ctx, name)
		if err != nil {
			return err
		}
		before, _ := machineapi.SecretOf(set)
		if own, _ := machineapi.SecretOf(now); own.Name != secret && !reflect.DeepEqual(own, before) {
			return fmt.Errorf("machineset/%s has been given other user-data since the plan was made", name)
		}
		return writer.Patch(ctx, cluster.MachineSets, now, patch.DeepCopy().Object)
	}, cluster.MachineSets.Permissions(cluster.MachineNamespace, "patch"))
	w.result.ToWorker = append(w.result.ToWorker, name)
	return errors.Join(err, marshalErr)
}
