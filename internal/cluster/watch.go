package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// lookAgain bounds the wait for what no watch shows, such as a file on a node.
const lookAgain = 5 * time.Second

// UntilNodes calls done with the named nodes whenever a node changes, and every
// few seconds, until it returns true or an error. It outlasts an API restart.
func (c *Cluster) UntilNodes(ctx context.Context, names []string, done func([]mco.Node) (bool, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	selector := fields.Everything()
	if len(names) == 1 {
		selector = fields.OneTermEqualSelector("metadata.name", names[0])
	}
	changed := make(chan struct{}, 1)
	wake := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Core.CoreV1().RESTClient(), Nodes.Resource, "", selector),
		ObjectType:    &corev1.Node{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, node any) { wake(node) }},
	})
	go informer.RunWithContext(ctx)
	for synced := cache.WaitForCacheSync(ctx.Done(), informer.HasSynced); synced && ctx.Err() == nil; {
		nodes := make([]mco.Node, len(names))
		for i, name := range names {
			item, found, _ := store.GetByKey(name)
			if !found {
				return fmt.Errorf("node/%s was deleted", name)
			}
			nodes[i] = mco.Node{Node: item.(*corev1.Node)}
		}
		if finished, err := done(nodes); finished || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(lookAgain):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
