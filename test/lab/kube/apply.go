package kube

import (
	"bytes"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// Apply writes the objects of a manifest, status included, in order.
func (c *Clients) Apply(ctx context.Context, text []byte) error {
	options := metav1.ApplyOptions{FieldManager: "lab", Force: true}
	return c.each(text, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Apply(ctx, object.GetName(), object, options)
		if _, hasStatus := object.Object["status"]; hasStatus && err == nil {
			_, err = client.ApplyStatus(ctx, object.GetName(), object, options)
		}
		return err
	})
}

// Delete removes those objects of a manifest that exist.
func (c *Clients) Delete(ctx context.Context, text []byte) error {
	return c.each(text, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		if err := client.Delete(ctx, object.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

func (c *Clients) each(text []byte, do func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	objects, err := manifest.Load([]string{manifest.Stdin}, bytes.NewReader(text))
	if err != nil {
		return err
	}
	for _, item := range objects.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(item.JSON); err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if err := do(c.Dynamic.Resource(resource).Namespace(item.Namespace), object); err != nil {
			return fmt.Errorf("%s/%s: %w", item.Kind, item.Name, err)
		}
	}
	return nil
}
