package userdata

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// source finds the secret to copy.
func (w *workflow) source(ctx context.Context, set *unstructured.Unstructured) (_ *corev1.Secret, err error) {
	namespace, names := cluster.MachineNamespace, []string{w.FromSecret}
	if set != nil {
		reference, _ := machineapi.SecretOf(set)
		namespace, names = reference.Namespace, []string{cmp.Or(w.FromSecret, reference.Name)}
	} else if w.FromSecret == "" {
		if names, err = w.defaultSecrets(ctx); err != nil {
			return nil, err
		}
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
