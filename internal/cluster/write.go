package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// FieldManager names us in managedFields.
const FieldManager = "oc-mco"

// Fields is part of an object, for a merge patch. A nil value removes a field.
type Fields = map[string]any

// Writer changes objects, or only asks whether the server would let it.
type Writer struct {
	cluster *Cluster
	dryRun  []string
}

// Writer writes for real.
func (c *Cluster) Writer() Writer { return Writer{cluster: c} }

// DryRunWriter has the server validate and admit each write, and store nothing.
func (c *Cluster) DryRunWriter() Writer {
	return Writer{cluster: c, dryRun: []string{metav1.DryRunAll}}
}

// DryRun reports whether nothing is stored.
func (w Writer) DryRun() bool { return len(w.dryRun) > 0 }

// Create makes an object from its JSON.
func (w Writer) Create(ctx context.Context, kind Kind, document json.RawMessage) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(document); err != nil {
		return err
	}
	_, err := w.cluster.dynamic.Resource(kind.GroupVersionResource).Namespace(object.GetNamespace()).
		Create(ctx, object, metav1.CreateOptions{FieldManager: FieldManager, DryRun: w.dryRun})
	return err
}

// Patch merges fields into an object, provided that it is still the version
// that was seen. Otherwise it fails with a conflict.
func (w Writer) Patch(ctx context.Context, kind Kind, seen metav1.Object, fields Fields) error {
	patch := &unstructured.Unstructured{Object: fields}
	patch.SetResourceVersion(seen.GetResourceVersion())
	data, err := json.Marshal(patch.Object)
	if err != nil {
		return err
	}
	_, err = w.cluster.dynamic.Resource(kind.GroupVersionResource).Namespace(seen.GetNamespace()).
		Patch(ctx, seen.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: FieldManager, DryRun: w.dryRun})
	return err
}

// Transient reports whether doing the same again, from a fresh read, may succeed.
func Transient(err error) bool {
	var network *net.OpError
	return apierrors.IsConflict(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
		errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err)
}
