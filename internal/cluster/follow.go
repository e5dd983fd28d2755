package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	// heartbeat is how often the server is asked whether it is there. A watch
	// cannot tell a quiet cluster from a lost one.
	heartbeat = 3 * time.Second
	// settle gathers a burst of events into one snapshot.
	settle = 100 * time.Millisecond
)

// Follow watches nodes and pools until ctx ends. It calls changed with each new
// state, and lost when the API goes away, which it outlasts.
func (c *Cluster) Follow(ctx context.Context, changed func(*mco.Snapshot), lost func(error)) error {
	for {
		err := c.followConnected(ctx, changed)
		if ctx.Err() != nil {
			return nil
		}
		lost(err)
		// Watches start afresh, since their own retries back off to a minute.
		if wait.PollUntilContextCancel(ctx, time.Second, false, func(ctx context.Context) (bool, error) {
			err = c.ping(ctx)
			return err == nil || apierrors.IsUnauthorized(err), nil
		}) != nil {
			return nil
		}
		if err != nil {
			return errors.New(c.REST.Host + " no longer takes your credentials; log in again")
		}
	}
}

func (c *Cluster) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*heartbeat)
	defer cancel()
	return c.Core.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
}

func (c *Cluster) followConnected(ctx context.Context, changed func(*mco.Snapshot)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.ping(ctx); err != nil {
			stop(err)
		}
	}, heartbeat)
	var stale atomic.Bool
	stale.Store(true)
	wake := func() { stale.Store(true) }
	poolClient := c.dynamic.Resource(Pools.GroupVersionResource)
	nodes, nodesSynced := inform(ctx, c.nodeWatch(fields.Everything()), &corev1.Node{}, wake)
	pools, poolsSynced := inform(ctx, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			return poolClient.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			return poolClient.Watch(ctx, o)
		},
	}, &unstructured.Unstructured{}, wake)
	wait.UntilWithContext(ctx, func(context.Context) {
		if !nodesSynced() || !poolsSynced() || !stale.Swap(false) {
			return
		}
		if s, err := snapshotOf(nodes, pools); err != nil {
			stop(err)
		} else {
			changed(s)
		}
	}, settle)
	return context.Cause(ctx)
}

func snapshotOf(nodes, pools cache.Store) (s *mco.Snapshot, err error) {
	s = &mco.Snapshot{}
	s.Captured.Nodes, s.Captured.Pools = true, true
	for _, node := range nodes.List() {
		s.Nodes = append(s.Nodes, mco.Node{Node: node.(*corev1.Node)})
	}
	s.Pools, err = decodeEach(pools.List(), func(pool any) (*mco.Pool, error) { return decodeLive[mco.Pool](pool.(*unstructured.Unstructured)) })
	slices.SortFunc(s.Nodes, func(a, b mco.Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Pools, func(a, b *mco.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return s, err
}
