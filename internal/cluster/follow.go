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
	return c.FollowAlso(ctx, nil, func(view View) { changed(view.Snapshot) }, lost)
}

// Watched is more to follow: one object or, without a Name, all of a kind.
type Watched struct {
	Kind
	Namespace, Name string
}

// View is a Snapshot of nodes and pools, with whatever else is followed.
type View struct {
	*mco.Snapshot
	objects map[Kind][]any
}

// Seen decodes the followed objects of a kind, in no order.
func Seen[T any](view View, kind Kind) ([]*T, error) {
	return decodeEach(view.objects[kind], func(item any) (*T, error) { return decodeLive[T](item.(*unstructured.Unstructured)) })
}

// FollowAlso is Follow with further kinds.
func (c *Cluster) FollowAlso(ctx context.Context, also []Watched, changed func(View), lost func(error)) error {
	for {
		err := c.followConnected(ctx, append([]Watched{{Kind: Pools}}, also...), changed)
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

func (c *Cluster) followConnected(ctx context.Context, watched []Watched, changed func(View)) error {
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
	nodes, nodesSynced := inform(ctx, c.nodeWatch(fields.Everything()), &corev1.Node{}, wake)
	stores, synced := map[Kind]cache.Store{}, append(make([]cache.InformerSynced, len(watched)), nodesSynced)
	for i, w := range watched {
		stores[w.Kind], synced[i] = inform(ctx, c.watchOf(w), &unstructured.Unstructured{}, wake)
	}
	wait.UntilWithContext(ctx, func(context.Context) {
		if slices.ContainsFunc(synced, func(has cache.InformerSynced) bool { return !has() }) || !stale.Swap(false) {
			return
		}
		if view, err := viewOf(nodes, stores); err != nil {
			stop(err)
		} else {
			changed(view)
		}
	}, settle)
	return context.Cause(ctx)
}

func (c *Cluster) watchOf(w Watched) *cache.ListWatch {
	client, selector := c.dynamic.Resource(w.GroupVersionResource).Namespace(w.Namespace), ""
	if w.Name != "" {
		selector = fields.OneTermEqualSelector("metadata.name", w.Name).String()
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			o.FieldSelector = selector
			return client.List(ctx, o)
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.FieldSelector = selector
			return client.Watch(ctx, o)
		},
	}
}

func viewOf(nodes cache.Store, stores map[Kind]cache.Store) (view View, err error) {
	s := &mco.Snapshot{}
	s.Captured.Nodes, s.Captured.Pools = true, true
	for _, node := range nodes.List() {
		s.Nodes = append(s.Nodes, mco.Node{Node: node.(*corev1.Node)})
	}
	view = View{s, map[Kind][]any{}}
	for kind, store := range stores {
		view.objects[kind] = store.List()
	}
	s.Pools, err = Seen[mco.Pool](view, Pools)
	slices.SortFunc(s.Nodes, func(a, b mco.Node) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Pools, func(a, b *mco.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return view, err
}
