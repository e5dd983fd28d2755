package kube

import (
	"bytes"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/manifest"
)

// Apply writes the objects of a manifest, status included, in order.
func (c *Clients) Apply(ctx context.Context, text []byte) error {
	var objects manifest.Manifest
	if err := objects.Read("manifest", bytes.NewReader(text)); err != nil {
		return err
	}
	options := metav1.ApplyOptions{FieldManager: "lab", Force: true}
	for _, item := range objects.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(item.JSON); err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		client := c.Dynamic.Resource(resource).Namespace(item.Namespace)
		_, err := client.Apply(ctx, item.Name, object, options)
		if _, hasStatus := object.Object["status"]; hasStatus && err == nil {
			_, err = client.ApplyStatus(ctx, item.Name, object, options)
		}
		if err != nil {
			return fmt.Errorf("applying %s/%s: %w", item.Kind, item.Name, err)
		}
	}
	return nil
}
