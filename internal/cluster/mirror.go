package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// relistPace stands in for client-go's, which grows to a minute.
var relistPace = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 2 * time.Second}

// mirror is a reflector's store that tells of each change.
type mirror struct {
	cache.Store
	wake func()
	// listed holds the outcome of the last list, once there has been one.
	listed atomic.Pointer[error]
}

func (m *mirror) Add(object any) error { return m.Update(object) }

func (m *mirror) Update(object any) error {
	old, known, _ := m.Get(object)
	node, isNode := object.(*corev1.Node)
	if isNode {
		node.Status.Images = nil
	}
	if !isNode || !known || !(mco.Node{Node: node}).SameAs(mco.Node{Node: old.(*corev1.Node)}) {
		defer m.wake()
	}
	return m.Store.Update(object)
}

func (m *mirror) Delete(object any) error {
	defer m.wake()
	return m.Store.Delete(object)
}

func (m *mirror) Replace(objects []any, version string) error {
	err := m.Store.Replace(objects, version)
	m.report(err)
	return err
}

func (m *mirror) report(err error) {
	m.listed.Store(&err)
	m.wake()
}

// compressedList turns off the initial list by watch, which a server does not compress.
type compressedList struct{ *cache.ListWatch }

func (compressedList) IsWatchListSemanticsUnSupported() bool { return true }

// reflect fills the mirror until ctx ends. Each list is a consistent one, whatever the reflector would settle for.
func (c *Cluster) reflect(ctx context.Context, w Watched, m *mirror) {
	selector := ""
	if w.Name != "" {
		selector = fields.OneTermEqualSelector("metadata.name", w.Name).String()
	}
	client := c.dynamic.Resource(w.GroupVersionResource).Namespace(w.Namespace)
	list := func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, o) }
	follow := client.Watch
	if w.Kind == Nodes {
		list, follow = c.listNodes, c.Core.CoreV1().Nodes().Watch
	}
	source := compressedList{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			objects, err := list(ctx, metav1.ListOptions{FieldSelector: selector})
			if err != nil {
				m.report(err)
			}
			return objects, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.FieldSelector = selector
			return follow(ctx, o)
		},
	}}
	cache.NewReflectorWithOptions(source, nil, m, cache.ReflectorOptions{Backoff: new(relistPace)}).RunWithContext(ctx)
}

func (c *Cluster) listNodes(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	nodes, meta, err := leanList[corev1.Node](ctx, c, Nodes, "", options, unusedOfNode)
	list := &corev1.NodeList{ListMeta: meta}
	for _, node := range nodes {
		list.Items = append(list.Items, *node)
	}
	return list, err
}
