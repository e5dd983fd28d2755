package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// lookAgain bounds the wait for what no watch shows, such as a file on a node.
const lookAgain = 5 * time.Second

// UntilNodes calls done with the named nodes whenever a node changes, and every
// few seconds, until it returns true or an error. It outlasts an API restart.
func (c *Cluster) UntilNodes(ctx context.Context, names []string, done func([]mco.Node) (bool, error)) error {
	selector := fields.Everything()
	if len(names) == 1 {
		selector = fields.OneTermEqualSelector("metadata.name", names[0])
	}
	return c.untilStore(ctx, selector, func(store cache.Store) (bool, error) {
		nodes := make([]mco.Node, len(names))
		for i, name := range names {
			item, found, _ := store.GetByKey(name)
			if !found {
				return false, fmt.Errorf("node/%s was deleted", name)
			}
			nodes[i] = mco.Node{Node: item.(*corev1.Node)}
		}
		return done(nodes)
	})
}

// UntilAllNodes is UntilNodes for whichever nodes there are, in no order.
func (c *Cluster) UntilAllNodes(ctx context.Context, done func([]mco.Node) (bool, error)) error {
	return c.untilStore(ctx, fields.Everything(), func(store cache.Store) (bool, error) {
		var nodes []mco.Node
		for _, item := range store.List() {
			nodes = append(nodes, mco.Node{Node: item.(*corev1.Node)})
		}
		return done(nodes)
	})
}

func (c *Cluster) untilStore(ctx context.Context, selector fields.Selector, done func(cache.Store) (bool, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changed := make(chan struct{}, 1)
	store, hasSynced := inform(ctx, c.nodeWatch(selector), &corev1.Node{}, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	for synced := cache.WaitForCacheSync(ctx.Done(), hasSynced); synced && ctx.Err() == nil; {
		if finished, err := done(store); finished || err != nil {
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

func (c *Cluster) nodeWatch(selector fields.Selector) *cache.ListWatch {
	return cache.NewListWatchFromClient(c.Core.CoreV1().RESTClient(), Nodes.Resource, "", selector)
}

// inform keeps a store up to date until ctx ends, and calls wake on every event.
func inform(ctx context.Context, source cache.ListerWatcher, example runtime.Object, wake func()) (cache.Store, cache.InformerSynced) {
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: example,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(any) { wake() }, DeleteFunc: func(any) { wake() }, UpdateFunc: func(_, _ any) { wake() }},
	})
	go informer.RunWithContext(ctx)
	return store, informer.HasSynced
}
