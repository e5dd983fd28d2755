package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// Get reads one object. The namespace is "" for a cluster-scoped kind.
func Get[T any](ctx context.Context, c *Cluster, kind Kind, namespace, name string) (*T, error) {
	if c.Offline() {
		object, err := c.offline.get(kind, namespace, name)
		if err != nil {
			return nil, err
		}
		return Decode[T](object)
	}
	if name == "" {
		return nil, apierrors.NewNotFound(kind.GroupResource(), name)
	}
	data, err := c.fetch(ctx, kind, namespace, name)
	if err != nil {
		return nil, err
	}
	return decodeJSON[T](data)
}

// List reads all objects of a kind, by name.
func List[T any](ctx context.Context, c *Cluster, kind Kind, namespace string) ([]*T, error) {
	if c.Offline() {
		objects, err := c.offline.list(kind, namespace)
		if err != nil {
			return nil, err
		}
		return decodeEach(objects, Decode[T])
	}
	data, err := c.fetch(ctx, kind, namespace, "")
	if namespace == OwnNamespace && apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	list, err := decodeJSON[struct {
		Items []json.RawMessage `json:"items"`
	}](data)
	if err != nil {
		return nil, err
	}
	// The items of a built-in kind do not say what they are.
	header := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,`, kind.GroupVersion(), kind.Name)
	return decodeEach(list.Items, func(item json.RawMessage) (*T, error) {
		if !bytes.HasPrefix(item, []byte(`{"apiVersion"`)) {
			item = slices.Concat(header, item[1:])
		}
		return decodeJSON[T](item)
	})
}

// Headers reads only the metadata of all objects of a kind.
func (c *Cluster) Headers(ctx context.Context, kind Kind, namespace string) ([]metav1.ObjectMeta, error) {
	var headers []metav1.ObjectMeta
	if c.Offline() {
		objects, err := List[metav1.PartialObjectMetadata](ctx, c, kind, namespace)
		for _, object := range objects {
			headers = append(headers, object.ObjectMeta)
		}
		return headers, err
	}
	list, err := c.metadata.Resource(kind.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, object := range list.Items {
		headers = append(headers, object.ObjectMeta)
	}
	return headers, nil
}

// fetch goes around the dynamic client, which would decode all that it reads a second time.
func (c *Cluster) fetch(ctx context.Context, kind Kind, namespace, name string) ([]byte, error) {
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	request := c.Core.CoreV1().RESTClient().Get().AbsPath(root, kind.Group, kind.Version).SetHeader("Accept", "application/json").
		NamespaceIfScoped(namespace, namespace != "").Resource(kind.Resource)
	if name != "" {
		request = request.Name(name)
	}
	result := request.Do(ctx)
	data, _ := result.Raw()
	return data, withoutURL(result.Error())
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
	if err := kjson.Unmarshal(object.JSON, decoded); err != nil {
		return nil, object.Malformed(err)
	}
	return decoded, nil
}

func decodeJSON[T any](data []byte) (*T, error) {
	decoded := new(T)
	return decoded, kjson.Unmarshal(data, decoded)
}
