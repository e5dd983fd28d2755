package userdata

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func (w *workflow) planSecret(ctx context.Context, source *corev1.Secret) error {
	wanted, err := w.copyFor(source)
	if err != nil {
		return fmt.Errorf("secret %s/%s cannot be copied: %w; name another with --from-secret", source.Namespace, source.Name, err)
	}
	document, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	existing, err := w.cluster.UserData(ctx, wanted.Namespace, wanted.Name)
	switch {
	case err != nil:
		return err
	case existing == nil:
		w.AddWrite(fmt.Sprintf("Create secret %s/%s", wanted.Namespace, wanted.Name), func(ctx context.Context, writer cluster.Writer) error {
			if now, err := w.cluster.UserData(ctx, wanted.Namespace, wanted.Name); err != nil || (now != nil && machineapi.SecretDifference(now, wanted) == "") {
				return err
			}
			return writer.Create(ctx, cluster.Secrets, document)
		}, cluster.Secrets.Permissions(wanted.Namespace, "create"))
	case machineapi.SecretDifference(existing, wanted) == "":
		w.Notef("secret/%s is already as it should be.", wanted.Name)
		return nil
	default:
		users, err := w.secretUsers(ctx)
		if err != nil {
			return err
		}
		conflict := fmt.Sprintf("secret %s/%s exists and %s", wanted.Namespace, wanted.Name, machineapi.SecretDifference(existing, wanted))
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

func (w *workflow) copyFor(source *corev1.Secret) (*corev1.Secret, error) {
	copied, pointer, err := machineapi.CopySecret(source, w.result.Secret, w.Pool, w.fragments...)
	if err != nil {
		return nil, err
	}
	w.result.Namespace, w.result.Source, w.result.URL, w.result.UserData = source.Namespace, source.Name, pointer.URL(), pointer.Bytes()
	w.Notef("The pointer config is that of secret/%s (Ignition %s), with the URL %s.", source.Name, pointer.Version(), pointer.URL())
	if source.Annotations[machineapi.IncludedKey] != "" && len(w.fragments) == 0 {
		w.Warnf("What --include once added to secret/%s is left out.", source.Name)
	}
	w.Warnings = append(w.Warnings, machineapi.TrustWarnings(w.Advice(), source.Namespace, pointer, time.Now())...)
	return copied, nil
}

func (w *workflow) planOverwrite(existing, wanted *corev1.Secret) error {
	w.Check("gitops", plan.GitOps("secret", existing, "set its data to what --dry-run -o yaml --skip-check=gitops prints"))
	existing.TypeMeta = machineapi.SecretKind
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
		case err != nil || machineapi.SecretDifference(now, wanted) == "":
			return err
		case now.ResourceVersion != existing.ResourceVersion:
			return fmt.Errorf("secret/%s: %w", now.Name, errChanged)
		}
		annotations := cluster.Fields{machineapi.SourceKey: wanted.Annotations[machineapi.SourceKey], machineapi.IncludedKey: nil}
		if included := wanted.Annotations[machineapi.IncludedKey]; included != "" {
			annotations[machineapi.IncludedKey] = included
		}
		metadata := cluster.Fields{"labels": cluster.Fields{ondisk.ManagedCAKey: nil}, "annotations": annotations}
		if _, managed := now.Labels[ondisk.ManagedCAKey]; managed {
			// A hand-made clone also has the owner of the secret that it was cloned from.
			metadata["ownerReferences"] = nil
		}
		return writer.Patch(ctx, cluster.Secrets, now, cluster.Fields{"data": data, "metadata": metadata})
	}, cluster.Secrets.Permissions(existing.Namespace, "patch"))
	return nil
}
