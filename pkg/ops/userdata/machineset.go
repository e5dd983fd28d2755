package userdata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

func (w *workflow) readMachineSet(ctx context.Context) (*unstructured.Unstructured, error) {
	set, err := w.cluster.MachineSet(ctx, w.MachineSet)
	if err != nil {
		return nil, fmt.Errorf("%w; drop --machineset to make only the secret", err)
	}
	_, _, err = unstructured.NestedNullCoercingStringMap(set.Object, machineapi.NodeLabelsPath...)
	if err == nil && secretOf(set) == "" {
		err = machineapi.ErrNoSecret
	}
	if err != nil {
		return nil, fmt.Errorf("machineset/%s cannot be edited: %w; drop --machineset to make only the secret", w.MachineSet, err)
	}
	return set, nil
}

func secretOf(set *unstructured.Unstructured) string {
	reference, _ := machineapi.SecretOf(set)
	return reference.Name
}

// warnOfEnrolled is for a secret that the user will give to a MachineSet by other means.
func (w *workflow) warnOfEnrolled(ctx context.Context, s *mco.Snapshot) error {
	if !mco.MayBeBefore(s.Release(), "4.19") {
		return nil
	}
	sets, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	var enrolled []string
	for _, set := range sets {
		enrolment, err := w.cluster.Enrolment(ctx, s, set)
		if err != nil {
			w.Warnf("%v.", err)
			return nil
		} else if enrolment.Selects(set) {
			enrolled = append(enrolled, set.GetName())
		}
	}
	if len(enrolled) > 0 {
		w.Warnf("Boot image management would replace this secret with %s in these MachineSets, and in copies of them: %s.",
			machineapi.ManagedWorkerSecret, mco.ListNames(enrolled))
	}
	return nil
}

// labelsToAdd makes sure that the set's nodes will belong to the pool they boot from.
func (f facts) labelsToAdd() (map[string]string, error) {
	if f.pool == mco.MasterPool || f.pool == mco.ArbiterPool {
		return nil, fmt.Errorf("a MachineSet cannot make %s nodes; drop --machineset", f.pool)
	}
	pool := f.Pool(f.pool)
	if pool == nil {
		return map[string]string{mco.RoleLabel(f.pool): ""}, fmt.Errorf("the pool's node selector is %w, so its usual label is assumed", cluster.ErrNotCaptured)
	}
	add, err := mco.JoiningLabels(pool, machineapi.NodeLabels(f.set))
	if err != nil {
		return nil, fmt.Errorf("%w; fix the selector, or set the label in the MachineSet first", err)
	}
	if err := machineapi.InSeveralPools(f.set, add, f.Pools); err != nil {
		return nil, err
	}
	joined, err := mco.PoolFor(labels.Merge(machineapi.ExpectedLabels(f.set), add), f.Pools)
	if err == nil && joined != pool {
		err = fmt.Errorf("it would belong to pool/%s", joined.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("a node of machineset/%s would not join pool/%s: %w; remove the other pool's label from its %s first",
			f.set.GetName(), f.pool, err, strings.Join(machineapi.NodeLabelsPath, "."))
	}
	return add, nil
}

// edit is a change to a MachineSet: the secret to boot from, and the labels to add to its nodes.
type edit struct {
	secret string
	add    map[string]string
}

// describe is "" if the set needs no change. A missing record of the secret is not worth a write by itself.
func (e edit) describe(set *unstructured.Unstructured) string {
	var changes []string
	if secretOf(set) != e.secret {
		changes = append(changes, "boot from secret/"+e.secret)
	}
	if own := machineapi.TemplateLabels(set); !labels.Equals(own, labels.Merge(own, e.add)) {
		changes = append(changes, "label its nodes "+labels.Set(e.add).String())
	}
	if given := machineapi.GivenSecret(set); len(changes) == 0 && given != "" && given != e.secret {
		return "record that it boots from secret/" + e.secret
	}
	return strings.Join(changes, " and ")
}

// apply writes to object, which is a copy of the set or a patch for it.
func (e edit) apply(object, set *unstructured.Unstructured) (json.RawMessage, error) {
	err := machineapi.BootFrom(object, set, e.secret)
	if err == nil && len(e.add) > 0 {
		err = machineapi.MergeKeys(object, e.add, machineapi.NodeLabelsPath...)
	}
	if err != nil {
		return nil, err
	}
	return object.MarshalJSON()
}

func (w *workflow) planMachineSet(ctx context.Context, f facts) error {
	if f.Captured.Pools && f.Pool(f.pool) == nil {
		return nil
	}
	add, err := f.labelsToAdd()
	if !preflight.OnePool.Report(w, err) {
		return nil
	}
	set, change := f.set, edit{w.result.Secret, add}
	if change.describe(set) == "" {
		w.Notef("machineset/%s is already as it should be.", set.GetName())
		return nil
	}
	patch := &unstructured.Unstructured{Object: cluster.Fields{}}
	inGit, patchErr := change.apply(patch, set)
	edited, editErr := change.apply(cluster.WithoutServerFields(set), set)
	preflight.Run(ctx, w, preflight.Edit{Kind: "machineset", Object: set, InSource: "merge in " + strings.TrimSpace(string(inGit))})
	w.Notef("Machines that exist keep their config and labels; only new ones join the pool.")
	w.changes(cluster.MachineSets, set.GetName(), edited)
	backupErr := w.backUp(cluster.MachineSets, set)
	w.AddWrite("Have machineset/"+set.GetName()+" "+change.describe(set), func(ctx context.Context, writer cluster.Writer) error {
		now, err := w.readMachineSet(ctx)
		if err == nil {
			err = preflight.Recheck(ctx, w, preflight.MachineObjects{Sets: []*unstructured.Unstructured{now}})
		}
		if err != nil {
			return err
		}
		switch before, own := machineapi.TemplateLabels(set), machineapi.TemplateLabels(now); {
		case change.describe(now) == "" && labels.Equals(own, labels.Merge(before, add)):
			return nil
		case secretOf(now) != secretOf(set) || !labels.Equals(own, before):
			return fmt.Errorf("machineset/%s: %w", set.GetName(), errChanged)
		}
		return writer.Patch(ctx, cluster.MachineSets, now, patch.DeepCopy().Object)
	}, cluster.MachineSets.Permissions(cluster.MachineNamespace, "patch"))
	return errors.Join(patchErr, editErr, backupErr)
}
