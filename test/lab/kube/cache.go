package kube

import (
	"cmp"
	"context"
	"log"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

type object interface {
	runtime.Object
	metav1.Object
}

// Cache follows one resource. Its objects are shared: copy before changing one.
type Cache[T object] struct{ informer cache.SharedInformer }

// Watch starts a Cache and waits until it is filled.
func Watch[T object](ctx context.Context, client cache.Getter, resource string, example T, selector fields.Selector) Cache[T] {
	return fill[T](ctx, cache.NewSharedInformer(cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, selector), example, 0))
}

// WatchAny is Watch for a resource without a typed client.
func WatchAny(ctx context.Context, client dynamic.ResourceInterface) Cache[*unstructured.Unstructured] {
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	}
	source := &cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: client.Watch}
	return fill[*unstructured.Unstructured](ctx, cache.NewSharedInformer(source, &unstructured.Unstructured{}, 0))
}

func fill[T object](ctx context.Context, informer cache.SharedInformer) Cache[T] {
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return Cache[T]{informer}
}

// List returns the objects by name.
func (c Cache[T]) List() []T {
	var objects []T
	for _, item := range c.informer.GetStore().List() {
		objects = append(objects, item.(T))
	}
	slices.SortFunc(objects, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

// Get finds a cluster-scoped object.
func (c Cache[T]) Get(name string) (found T, ok bool) {
	item, ok, _ := c.informer.GetStore().GetByKey(name)
	if ok {
		found = item.(T)
	}
	return found, ok
}

// OnChange calls back with the key of each object added, changed or deleted.
func (c Cache[T]) OnChange(callback func(key string)) {
	notify := func(item any) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(item)
		callback(key)
	}
	// This fails only once the informer has stopped.
	_, _ = c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, item any) { notify(item) },
	})
}

// OnEvent calls back with an object before and after each change. One of them is nil for an object added or deleted.
func (c Cache[T]) OnEvent(callback func(old, now T)) {
	var none T
	// This fails only once the informer has stopped.
	_, _ = c.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { callback(none, item.(T)) },
		UpdateFunc: func(old, item any) { callback(old.(T), item.(T)) },
		DeleteFunc: func(item any) {
			if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = missed.Obj
			}
			callback(item.(T), none)
		},
	})
}

// Signal wakes one loop. Wake-ups that arrive while it works merge into one.
type Signal chan struct{}

// NewSignal makes a Signal.
func NewSignal() Signal { return make(Signal, 1) }

// Wake never blocks.
func (s Signal) Wake() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Source is a Cache of any type.
type Source interface{ OnChange(func(key string)) }

// Reconcile runs sync after every change in the sources, and again after a failure.
func Reconcile(ctx context.Context, name string, sync func(context.Context) error, sources ...Source) {
	changed := NewSignal()
	for _, source := range sources {
		source.OnChange(func(string) { changed.Wake() })
	}
	for ctx.Err() == nil {
		if err := sync(ctx); err != nil {
			log.Printf("%s: %v", name, err)
			time.AfterFunc(300*time.Millisecond, changed.Wake)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
