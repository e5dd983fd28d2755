package cluster

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/oc-mco/oc-mco/internal/manifest"
)

// Get reads one object. The namespace is "" for a cluster-scoped kind.
func Get[T any](ctx context.Context, c *Cluster, kind Kind, namespace, name string) (*T, error) {
	if c.Offline() {
		object, err := c.capture.get(kind, namespace, name)
		if err != nil {
			return nil, err
		}
		return Decode[T](object)
	}
	object, err := c.dynamic.Resource(kind.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return decodeLive[T](object)
}

// List reads all objects of a kind, by name.
func List[T any](ctx context.Context, c *Cluster, kind Kind, namespace string) ([]*T, error) {
	if c.Offline() {
		objects, err := c.capture.list(kind, namespace)
		if err != nil {
			return nil, err
		}
		return decodeEach(objects, Decode[T])
	}
	list, err := c.dynamic.Resource(kind.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return decodeEach(list.Items, func(item unstructured.Unstructured) (*T, error) { return decodeLive[T](&item) })
}

// Absent reports that an object or its whole kind is not there, or not known.
func Absent(err error) bool { return apierrors.IsNotFound(err) || errors.Is(err, ErrNotCaptured) }

func decodeEach[From, T any](items []From, decode func(From) (*T, error)) ([]*T, error) {
	decoded := make([]*T, len(items))
	for i, item := range items {
		var err error
		if decoded[i], err = decode(item); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// Decode reads an object of a file. An error names the file, line and field.
func Decode[T any](object manifest.Object) (*T, error) {
	decoded := new(T)
	if err := json.Unmarshal(object.JSON, decoded); err != nil {
		return nil, object.Malformed(err)
	}
	return decoded, nil
}

func decodeLive[T any](object *unstructured.Unstructured) (*T, error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	decoded := new(T)
	return decoded, json.Unmarshal(data, decoded)
}
