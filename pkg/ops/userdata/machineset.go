package userdata

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// machineSet stays unstructured, so that every provider's fields survive.
type machineSet struct {
	*unstructured.Unstructured
	secretNamePath              []string
	secretName, secretNamespace string
	nodeLabels                  map[string]string
}

func parseMachineSet(object *unstructured.Unstructured) (*machineSet, error) {
	nodeLabels, _, err := unstructured.NestedNullCoercingStringMap(object.Object, machineapi.NodeLabelsPath...)
	if err != nil {
		return nil, err
	}
	secret, found := machineapi.SecretOf(object)
	if !found {
		return nil, machineapi.ErrNoSecret
	}
	return &machineSet{object, secret.NamePath, secret.Name, secret.Namespace, nodeLabels}, nil
}

func (w *workflow) readMachineSet(ctx context.Context) (*machineSet, error) {
	object, err := w.cluster.MachineSet(ctx, w.MachineSet)
	if err != nil {
		return nil, fmt.Errorf("%w; drop --machineset to make only the secret", err)
	}
	set, err := parseMachineSet(object)
	if err != nil {
		return nil, fmt.Errorf("machineset/%s cannot be edited: %w; drop --machineset to make only the secret", w.MachineSet, err)
	}
	return set, nil
}

// checkSecretFor finds what would keep the set from booting from the secret, now or later.
func (w *workflow) checkSecretFor(ctx context.Context, set *machineSet) {
	platform := machineapi.PlatformOf(set.Unstructured)
	w.Check("user-data-size", platform.CheckUserData(w.result.UserData))
	w.Check("ca-rotation", platform.CheckRotationRoom(w.result.UserData))
	w.Check(machineapi.ManagedBootImagesCheck, w.cluster.KeepsUserData(ctx, w.snapshot, set.Unstructured, w.result.Secret))
}

// warnOfEnrolled is for a secret that the user will give to a MachineSet by other means.
func (w *workflow) warnOfEnrolled(ctx context.Context) error {
	if !mco.MayBeBefore(w.snapshot.Release(), "4.19") {
		return nil
	}
	sets, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
	if err != nil && !cluster.Absent(err) {
		return err
	}
	var enrolled []string
	for _, set := range sets {
		enrolment, err := w.cluster.Enrolment(ctx, w.snapshot, set)
		if err != nil {
			w.Warnf("%v.", err)
			return nil
		} else if enrolment.Selects(set) {
			enrolled = append(enrolled, set.GetName())
		}
	}
	if len(enrolled) > 0 {
		w.Warnf("Boot image management would replace this secret with %s in these MachineSets, and in copies of them: %s.", machineapi.ManagedWorkerSecret, mco.ListNames(enrolled))
	}
	return nil
}

// labelsToAdd makes sure that the set's nodes will belong to the pool they boot from.
func (w *workflow) labelsToAdd(set *machineSet) (map[string]string, error) {
	if w.Pool == mco.MasterPool || w.Pool == mco.ArbiterPool {
		return nil, fmt.Errorf("a MachineSet cannot make %s nodes; drop --machineset", w.Pool)
	}
	have := machineapi.NodeLabels(set.Unstructured)
	pool := w.snapshot.Pool(w.Pool)
	if pool == nil {
		return map[string]string{mco.RoleLabel(w.Pool): ""}, fmt.Errorf("the pool's node selector is %w, so its usual label is assumed", cluster.ErrNotCaptured)
	}
	add, err := mco.JoiningLabels(pool, have)
	if err != nil {
		return nil, fmt.Errorf("%w; fix the selector, or set the label in the MachineSet first", err)
	}
	if err := machineapi.InSeveralPools(set.Unstructured, add, w.snapshot.Pools); err != nil {
		return nil, err
	}
	joined, err := mco.PoolFor(labels.Merge(machineapi.ExpectedLabels(set.Unstructured), add), w.snapshot.Pools)
	if err == nil && joined != pool {
		err = fmt.Errorf("it would belong to pool/%s", joined.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("a node of machineset/%s would not join pool/%s: %w; remove the other pool's label from its %s first",
			set.GetName(), w.Pool, err, strings.Join(machineapi.NodeLabelsPath, "."))
	}
	return add, nil
}

func (w *workflow) planMachineSet(set *machineSet) error {
	if w.snapshot.Captured.Pools && w.snapshot.Pool(w.Pool) == nil {
		return nil
	}
	add, err := w.labelsToAdd(set)
	if !w.Check("one-pool", err) {
		return nil
	}
	var changes []string
	if set.secretName != w.result.Secret {
		changes = append(changes, "boot from secret/"+w.result.Secret)
	}
	if len(add) > 0 {
		changes = append(changes, "label its nodes "+labels.Set(add).String())
	}
	if len(changes) == 0 && set.recordsOtherThan(w.result.Secret) {
		changes = append(changes, "record that it boots from secret/"+w.result.Secret)
	}
	if len(changes) == 0 {
		w.Notef("machineset/%s is already as it should be.", set.GetName())
		return nil
	}
	patch, edited := &unstructured.Unstructured{Object: cluster.Fields{}}, cluster.WithoutServerFields(set.Unstructured)
	if err := errors.Join(set.edit(patch, w.result.Secret, add), set.edit(edited, w.result.Secret, add)); err != nil {
		return err
	}
	inGit, err := patch.MarshalJSON()
	if err != nil {
		return err
	}
	w.Check("gitops", plan.GitOps("machineset", set, "merge in "+strings.TrimSpace(string(inGit))))
	w.Notef("Machines that exist keep their config and labels; only new ones join the pool.")
	backup, err := set.MarshalJSON()
	if err != nil {
		return err
	}
	w.result.Backups = append(w.result.Backups, w.AddBackup(cluster.MachineSets, set.GetName(), backup))
	w.AddWrite(fmt.Sprintf("Have machineset/%s %s", set.GetName(), strings.Join(changes, " and ")), func(ctx context.Context, writer cluster.Writer) error {
		now, err := w.readMachineSet(ctx)
		if err == nil {
			err = machineapi.SetAuthority(now.Unstructured)
		}
		switch {
		case err != nil || (now.secretName == w.result.Secret && !now.recordsOtherThan(w.result.Secret) && labels.Equals(now.nodeLabels, labels.Merge(set.nodeLabels, add))):
			return err
		case now.secretName != set.secretName || !labels.Equals(now.nodeLabels, set.nodeLabels):
			return fmt.Errorf("machineset/%s: %w", set.GetName(), errChanged)
		}
		return writer.Patch(ctx, cluster.MachineSets, now, patch.DeepCopy().Object)
	}, cluster.MachineSets.Permissions(cluster.MachineNamespace, "patch"))
	document, err := edited.MarshalJSON()
	w.changes(cluster.MachineSets, set.GetName(), document)
	return err
}

// recordsOtherThan is false without a record, which alone is not worth a write.
func (set *machineSet) recordsOtherThan(secret string) bool {
	given := machineapi.GivenSecret(set.Unstructured)
	return given != "" && given != secret
}

func (set *machineSet) edit(object *unstructured.Unstructured, secret string, add map[string]string) error {
	machineapi.RecordSecret(object, set.GetName(), secret)
	if len(add) > 0 {
		own, _, _ := unstructured.NestedNullCoercingStringMap(object.Object, machineapi.NodeLabelsPath...)
		if err := unstructured.SetNestedStringMap(object.Object, labels.Merge(own, add), machineapi.NodeLabelsPath...); err != nil {
			return err
		}
	}
	return unstructured.SetNestedField(object.Object, secret, set.secretNamePath...)
}
