package await

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
)

var errNotYet = errors.New("the operator has not updated the configs that it generates")

// Controller waits until the operator has accepted a KubeletConfig or ContainerRuntimeConfig or, if it was deleted, has removed its configs.
// It waits out a rejection too, since the operator reports its own passing errors in the same way. Other kinds have no status to wait for.
func Controller(ctx context.Context, c *cluster.Cluster, kind, name string, deleted bool) error {
	if !slices.Contains(mco.PerPoolKinds, kind) {
		return nil
	}
	policy := retry.Policy{Timeout: RenderTimeout, MaxDelay: time.Second, If: func(err error) bool { return errors.Is(err, errNotYet) || retry.Transient(err) }}
	return policy.Do(ctx, func(ctx context.Context) error {
		object, err := cluster.Get[mco.Object](ctx, c, cluster.ChangeKind(kind), "", name)
		switch {
		case deleted && apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		case deleted:
			return fmt.Errorf("%w, since %s is still being deleted", errNotYet, mco.Mention(kind, name))
		case generated.Unaccepted(object) != "":
			return fmt.Errorf("%w, since %s %s", errNotYet, mco.Mention(kind, name), generated.Unaccepted(object))
		}
		return nil
	})
}
