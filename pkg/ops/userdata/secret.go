package userdata

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// readSecrets fills in the wanted secret and the existing one.
func (w *workflow) readSecrets(ctx context.Context, f *facts) error {
	source, err := w.source(ctx, f.set)
	if err != nil {
		return err
	}
	var fragments [][]byte
	for _, fragment := range f.fragments {
		fragments = append(fragments, fragment.raw)
	}
	if f.wanted, err = machineapi.CopySecret(source, w.result.Secret, w.Pool, fragments...); err != nil {
		return fmt.Errorf("%w; name another with --from-secret", err)
	}
	pointer := f.wanted.Pointer
	w.result.Namespace, w.result.Source = source.Namespace, source.Name
	w.result.URL, w.result.UserData = pointer.URL(), pointer.Bytes()
	w.Notef("The pointer config is that of secret/%s (Ignition %s), with the URL %s.", source.Name, pointer.Version(), pointer.URL())
	w.Warnings = append(w.Warnings, f.wanted.Warnings(w.Advice(), w.cluster.Now())...)

	f.existing, err = w.cluster.UserData(ctx, source.Namespace, w.result.Secret)
	if err != nil || f.existing == nil {
		return err
	}
	difference := machineapi.SecretDifference(f.existing, f.wanted.Secret)
	if difference == "" {
		return nil
	}
	f.conflict = fmt.Sprintf("secret %s/%s exists and %s", source.Namespace, w.result.Secret, difference)
	users, err := w.secretUsers(ctx)
	if sets := users[w.result.Secret]; len(sets) > 0 {
		f.conflict += ", and these MachineSets boot from it: " + mco.ListNames(sets)
	}
	return err
}

func (w *workflow) planSecret(ctx context.Context, f facts) error {
	wanted := f.wanted.Secret
	document, err := json.Marshal(wanted)
	switch {
	case err != nil:
		return err
	case f.existing == nil:
		w.AddWrite(fmt.Sprintf("Create secret %s/%s", wanted.Namespace, wanted.Name), func(ctx context.Context, writer cluster.Writer) error {
			now, err := w.cluster.UserData(ctx, wanted.Namespace, wanted.Name)
			if err != nil || (now != nil && machineapi.SecretDifference(now, wanted) == "") {
				return err
			}
			return writer.Create(ctx, cluster.Secrets, document)
		}, cluster.Secrets.Permissions(wanted.Namespace, "create"))
	case f.conflict == "":
		w.Notef("secret/%s is already as it should be.", wanted.Name)
		return nil
	case !f.overwrite:
		return nil
	default:
		w.Warnf("The %s.", f.conflict)
		err = w.planOverwrite(ctx, f.existing, wanted)
	}
	w.changes(cluster.Secrets, wanted.Name, document)
	return err
}

func (w *workflow) planOverwrite(ctx context.Context, existing, wanted *corev1.Secret) error {
	preflight.Run(ctx, w, preflight.Edit{Kind: "secret", Object: existing, InSource: "set its data to what --dry-run -o yaml --skip-check=gitops prints"})
	existing.TypeMeta = wanted.TypeMeta
	err := w.backUp(cluster.Secrets, existing)
	w.AddWrite(fmt.Sprintf("Overwrite secret %s/%s", existing.Namespace, existing.Name), func(ctx context.Context, writer cluster.Writer) error {
		now, err := cluster.Get[corev1.Secret](ctx, w.cluster, cluster.Secrets, existing.Namespace, existing.Name)
		switch {
		case err != nil || machineapi.SecretDifference(now, wanted) == "":
			return err
		case now.ResourceVersion != existing.ResourceVersion:
			return fmt.Errorf("secret/%s: %w", now.Name, errChanged)
		}
		return writer.Patch(ctx, cluster.Secrets, now, overwritePatch(now, wanted))
	}, cluster.Secrets.Permissions(existing.Namespace, "patch"))
	return err
}

func overwritePatch(existing, wanted *corev1.Secret) cluster.Fields {
	data := cluster.Fields{}
	for key := range existing.Data {
		data[key] = nil
	}
	for key, value := range wanted.Data {
		data[key] = value
	}
	annotations := cluster.Fields{machineapi.SourceKey: wanted.Annotations[machineapi.SourceKey], machineapi.IncludedKey: nil}
	if included := wanted.Annotations[machineapi.IncludedKey]; included != "" {
		annotations[machineapi.IncludedKey] = included
	}
	metadata := cluster.Fields{"labels": cluster.Fields{ondisk.ManagedCAKey: nil}, "annotations": annotations}
	if _, managed := existing.Labels[ondisk.ManagedCAKey]; managed {
		// A hand-made clone also has the owner of the secret that it was cloned from.
		metadata["ownerReferences"] = nil
	}
	return cluster.Fields{"data": data, "metadata": metadata}
}

// source finds the secret to copy.
func (w *workflow) source(ctx context.Context, set *unstructured.Unstructured) (_ *corev1.Secret, err error) {
	namespace, names := cluster.MachineNamespace, []string{w.FromSecret}
	if set != nil {
		reference, _ := machineapi.SecretOf(set)
		namespace, names = reference.Namespace, []string{cmp.Or(w.FromSecret, reference.Name)}
	}
	// A MachineSet may name the very secret that is yet to be made.
	if w.FromSecret == "" && (set == nil || names[0] == w.result.Secret) {
		defaults, err := w.defaultSecrets(ctx)
		if err != nil {
			return nil, err
		}
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == "" }), defaults...)
	}
	for _, name := range names {
		if secret, err := w.cluster.UserData(ctx, namespace, name); secret != nil || err != nil {
			return secret, err
		}
	}
	if w.cluster.Offline() {
		return nil, fmt.Errorf("secret %s/%s is not in the offline files; add the output of %s, or name another with --from-secret",
			namespace, names[0], w.cluster.Advice.Kube("get secret -n {name} {name} -o yaml", namespace, names[0]))
	}
	return nil, fmt.Errorf("secret %s/%s does not exist, so there is nothing to copy; name another with --from-secret", namespace, names[0])
}

// defaultSecrets stays with the source of an earlier run, since which secret the
// workers use changes as their MachineSets move to other pools.
func (w *workflow) defaultSecrets(ctx context.Context) ([]string, error) {
	existing, err := w.cluster.UserData(ctx, cluster.MachineNamespace, w.result.Secret)
	if err != nil {
		return nil, err
	} else if existing != nil && existing.Annotations[machineapi.SourceKey] != "" {
		return []string{existing.Annotations[machineapi.SourceKey], existing.Name}, nil
	}
	return w.workerSecrets(ctx)
}

// secretUsers lists the MachineSets that boot from each secret of the Machine API's namespace.
func (w *workflow) secretUsers(ctx context.Context) (map[string][]string, error) {
	sets, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
	if err != nil && !cluster.Absent(err) {
		return nil, err
	}
	users := map[string][]string{}
	for _, set := range sets {
		if secret, _ := machineapi.SecretOf(set); secret.Namespace == cluster.MachineNamespace {
			users[secret.Name] = append(users[secret.Name], set.GetName())
		}
	}
	return users, nil
}

// workerSecrets lists, best first, the secrets that worker machines boot from.
func (w *workflow) workerSecrets(ctx context.Context) ([]string, error) {
	used, err := w.secretUsers(ctx)
	if err != nil {
		return nil, err
	}
	var forWorkers []string
	for _, name := range slices.Sorted(maps.Keys(used)) {
		secret, err := w.cluster.UserData(ctx, cluster.MachineNamespace, name)
		if err != nil {
			return nil, err
		} else if machineapi.PoolAskedFor(secret) == mco.WorkerPool {
			forWorkers = append(forWorkers, name)
		}
	}
	switch {
	case len(forWorkers) == 0 || slices.Contains(forWorkers, machineapi.WorkerSecrets[0]):
		return machineapi.WorkerSecrets, nil
	case len(forWorkers) > 1:
		return nil, fmt.Errorf("worker machines boot from several secrets (%s); pick one with --from-secret or --machineset", strings.Join(forWorkers, ", "))
	}
	return forWorkers, nil
}
