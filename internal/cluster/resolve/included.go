package resolve

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// Included is one thing that pool user-data --include gives a new machine, at its first boot.
type Included struct {
	diff.Item
	Secret string
}

// Included lists that for the user-data of pool/NAME. Of any other argument there is none: which secret a node booted from is not known.
func (f *Finder) Included(ctx context.Context, argument string) (included []Included, _ error) {
	kind, pool := Split(argument)
	if kind != Pool {
		return nil, nil
	} else if err := f.connect(ctx); err != nil {
		return nil, err
	}
	secrets, err := cluster.List[corev1.Secret](ctx, f.cluster, cluster.Secrets, cluster.MachineNamespace)
	if cluster.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("the user-data was not searched: %w", err)
	}
	for _, secret := range secrets {
		if secret.Data = machineapi.SecretData(secret); machineapi.PoolAskedFor(secret) != pool {
			continue
		}
		for _, fragment := range machineapi.Included(secret) {
			items, err := diff.Items(fragment)
			if err != nil {
				return included, err
			}
			for _, item := range items {
				// A later fragment wins.
				included = slices.DeleteFunc(included, func(old Included) bool {
					return old.Secret == secret.Name && old.Kind == item.Kind && old.Name == item.Name
				})
				included = append(included, Included{item, secret.Name})
			}
		}
	}
	return included, nil
}
