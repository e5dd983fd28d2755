package cluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// listing is an informer's store, or else why it could not list.
type listing struct {
	store cache.Store
	err   error
}

// compressedList turns off the initial list by watch, which a server does not compress.
type compressedList struct{ *cache.ListWatch }

func (compressedList) IsWatchListSemanticsUnSupported() bool { return true }

var errWatchEnded = errors.New("the watch has ended")

// inform runs one informer until its watch cannot be resumed, and publishes its listing. The caller then starts another:
// left to itself, an informer pauses for up to a minute, and its next list may come from a stale cache.
func (c *Cluster) inform(ctx context.Context, w Watched, publish func(listing), changed func()) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watching, endWatch := context.WithCancel(ctx)
	defer endWatch()
	selected := metav1.ListOptions{}
	if w.Name != "" {
		selected.FieldSelector = fields.OneTermEqualSelector("metadata.name", w.Name).String()
	}
	list, watchFrom := c.listAndWatch(w)
	listed := false
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			if listed {
				endWatch()
				return nil, errWatchEnded
			}
			listed = true
			objects, err := list(ctx, selected)
			if err != nil {
				publish(listing{err: err})
				stop()
			}
			return objects, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = selected.FieldSelector
			events, err := watchFrom(ctx, options)
			if err != nil {
				endWatch()
			}
			return events, err
		},
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: compressedList{source}, Transform: withoutImages, Handler: onChange(changed),
	})
	go informer.RunWithContext(ctx)
	if cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
		publish(listing{store: store})
		<-watching.Done()
	}
}

func (c *Cluster) listAndWatch(w Watched) (cache.ListWithContextFunc, cache.WatchFuncWithContext) {
	if w.Kind != Nodes {
		client := c.resource(w.Kind, w.Namespace)
		return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		}, client.Watch
	}
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		nodes, meta, err := leanList[corev1.Node](ctx, c, Nodes, "", options, unusedOfNode)
		list := &corev1.NodeList{ListMeta: meta}
		for _, node := range nodes {
			list.Items = append(list.Items, *node)
		}
		return list, err
	}, c.Core.CoreV1().Nodes().Watch
}

func withoutImages(object any) (any, error) {
	if node, isNode := object.(*corev1.Node); isNode {
		node.Status.Images = nil
	}
	return object, nil
}

// onChange passes over a node's heartbeat.
func onChange(changed func()) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed() },
		DeleteFunc: func(any) { changed() },
		UpdateFunc: func(old, object any) {
			if node, isNode := object.(*corev1.Node); !isNode || !(mco.Node{Node: node}).SameAs(mco.Node{Node: old.(*corev1.Node)}) {
				changed()
			}
		},
	}
}
