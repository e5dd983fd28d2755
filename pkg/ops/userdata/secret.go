package userdata

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
	"github.com/oc-mco/oc-mco/internal/plan"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Annotations of the secrets that we make.
const (
	poolKey   = "oc-mco/pool"
	sourceKey = "oc-mco/copied-from"
)

var secretKind = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}

func (w *workflow) planSecret(ctx context.Context, source *corev1.Secret) error {
	wanted, err := w.copyFor(source)
	if err != nil {
		return fmt.Errorf("secret %s/%s cannot be copied: %w; name another with --from-secret", source.Namespace, source.Name, err)
	}
	document, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	existing, err := w.secret(ctx, wanted.Namespace, wanted.Name)
	switch {
	case err != nil:
		return err
	case existing == nil:
		w.AddWrite(fmt.Sprintf("Create secret %s/%s", wanted.Namespace, wanted.Name), func(ctx context.Context, writer cluster.Writer) error {
			if now, err := w.secret(ctx, wanted.Namespace, wanted.Name); err != nil || (now != nil && difference(now, wanted) == "") {
				return err
			}
			return writer.Create(ctx, cluster.Secrets, document)
		}, cluster.Secrets.Permissions(wanted.Namespace, "create"))
	case difference(existing, wanted) == "":
		w.Notef("secret/%s is already as it should be.", wanted.Name)
		return nil
	default:
		users, err := w.secretUsers(ctx)
		if err != nil {
			return err
		}
		conflict := fmt.Sprintf("secret %s/%s exists and %s", wanted.Namespace, wanted.Name, difference(existing, wanted))
		if sets := users[wanted.Name]; len(sets) > 0 {
			conflict += ", and these MachineSets boot from it: " + mco.ListNames(sets)
		}
		if !w.Overwrite {
			w.Check("existing-secret", fmt.Errorf("%s\n--from-secret=%s keeps its content, and --overwrite saves it and then replaces it", conflict, wanted.Name))
			return nil
		}
		w.Warnf("The %s.", conflict)
		if err := w.planOverwrite(existing, wanted); err != nil {
			return err
		}
	}
	w.changes(cluster.Secrets, wanted.Name, document)
	return nil
}

// copyFor takes no labels or owners along: CA rotation skips a secret with the
// managed label, and a secret goes when its owner does.
func (w *workflow) copyFor(source *corev1.Secret) (*corev1.Secret, error) {
	if len(source.Data[userDataKey]) == 0 {
		return nil, fmt.Errorf("it has no %s (a must-gather leaves secret values out)", userDataKey)
	}
	pointer, err := ignition.ParsePointer(source.Data[userDataKey])
	if err == nil {
		pointer, err = pointer.WithPool(w.Pool)
	}
	if err != nil {
		return nil, err
	}
	w.result.Namespace, w.result.Source, w.result.URL, w.result.UserData = source.Namespace, source.Name, pointer.URL(), pointer.Bytes()
	w.Notef("The pointer config is that of secret/%s (Ignition %s), with the URL %s.", source.Name, pointer.Version(), pointer.URL())
	w.warnOfAuthorities(pointer.Authorities(), time.Now())
	if source.Namespace != cluster.MachineNamespace {
		w.Warnf("The MachineSet reads its secret from namespace %s, where CA rotation does not look.", source.Namespace)
	}
	copied := &corev1.Secret{
		TypeMeta:   secretKind,
		ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: w.result.Secret, Annotations: map[string]string{poolKey: w.Pool, sourceKey: source.Name}},
		Type:       corev1.SecretTypeOpaque, Data: maps.Clone(source.Data),
	}
	copied.Data[userDataKey] = pointer.Bytes()
	return copied, nil
}

func (w *workflow) warnOfAuthorities(entries [][]*x509.Certificate, now time.Time) {
	if len(entries) > 1 {
		w.Warnf("The pointer config has %d CA entries. CA rotation updates only a secret with exactly one, so you will have to update this one yourself.", len(entries))
	}
	for _, bundle := range entries {
		if newest := machineapi.ExpiredAuthority(bundle, now); newest != nil {
			w.Warnf("The CA %q expired on %s, so a new machine cannot trust the config server. Renew it with `oc adm ocp-certificates regenerate-machine-config-server-serving-cert`.",
				newest.Subject.CommonName, newest.NotAfter.Format(time.DateOnly))
		}
	}
}

// difference says how a secret departs from the wanted one, without quoting either.
func difference(existing, wanted *corev1.Secret) string {
	if _, managed := existing.Labels[ondisk.ManagedCAKey]; managed {
		return "has a label that makes CA rotation skip it"
	}
	old, oldErr := ignition.ParsePointer(existing.Data[userDataKey])
	if next, err := ignition.ParsePointer(wanted.Data[userDataKey]); err == nil && oldErr == nil && old.Version() != next.Version() {
		return fmt.Sprintf("is in Ignition spec %s where the copy would be in %s", old.Version(), next.Version())
	}
	if len(existing.Data) != len(wanted.Data) {
		return "has other keys"
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Data)) {
		if !sameValue(existing.Data[key], wanted.Data[key]) {
			return "has other content under " + key
		}
	}
	return ""
}

// sameValue ignores how JSON is laid out, which CA rotation changes.
func sameValue(a, b []byte) bool {
	var first, second any
	return bytes.Equal(a, b) || (json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second))
}

func (w *workflow) planOverwrite(existing, wanted *corev1.Secret) error {
	w.Check("gitops", plan.GitOps("secret", existing, "set its data to what --dry-run -o yaml --skip-check=gitops prints"))
	existing.TypeMeta = secretKind
	backup, err := json.Marshal(existing)
	if err != nil {
		return err
	}
	w.result.Backups = append(w.result.Backups, w.AddBackup(cluster.Secrets, existing.Name, backup))
	data := cluster.Fields{}
	for key := range existing.Data {
		data[key] = nil
	}
	for key, value := range wanted.Data {
		data[key] = value
	}
	w.AddWrite(fmt.Sprintf("Overwrite secret %s/%s", existing.Namespace, existing.Name), func(ctx context.Context, writer cluster.Writer) error {
		now, err := cluster.Get[corev1.Secret](ctx, w.cluster, cluster.Secrets, existing.Namespace, existing.Name)
		switch {
		case err != nil || difference(now, wanted) == "":
			return err
		case now.ResourceVersion != existing.ResourceVersion:
			return fmt.Errorf("secret/%s: %w", now.Name, errChanged)
		}
		metadata := cluster.Fields{"labels": cluster.Fields{ondisk.ManagedCAKey: nil}, "annotations": cluster.Fields{sourceKey: wanted.Annotations[sourceKey]}}
		if _, managed := now.Labels[ondisk.ManagedCAKey]; managed {
			// A hand-made clone also has the owner of the secret that it was cloned from.
			metadata["ownerReferences"] = nil
		}
		return writer.Patch(ctx, cluster.Secrets, now, cluster.Fields{"data": data, "metadata": metadata})
	}, cluster.Secrets.Permissions(existing.Namespace, "patch"))
	return nil
}
