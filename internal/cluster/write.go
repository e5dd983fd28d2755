package cluster

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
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

func (c *Cluster) resource(kind Kind, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(kind.GroupVersionResource).Namespace(namespace)
}

// Create makes an object from its JSON.
func (w Writer) Create(ctx context.Context, kind Kind, document json.RawMessage) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(document); err != nil {
		return err
	}
	_, err := w.cluster.resource(kind, object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{FieldManager: FieldManager, DryRun: w.dryRun})
	return err
}

// Apply creates or updates an object that is wholly ours, and returns its UID.
func (w Writer) Apply(ctx context.Context, kind Kind, typed runtime.Object) (types.UID, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return "", err
	}
	object := WithoutServerFields(&unstructured.Unstructured{Object: fields})
	applied, err := w.cluster.resource(kind, object.GetNamespace()).
		Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: w.dryRun})
	if err != nil {
		return "", err
	}
	return applied.GetUID(), nil
}

// Patch merges fields into an object, provided that it is still the version
// that was seen. Otherwise it fails with a conflict.
func (w Writer) Patch(ctx context.Context, kind Kind, seen metav1.Object, fields Fields) error {
	_, err := w.patch(ctx, kind, seen, fields)
	return err
}

// PatchNode is Patch, and returns the node as it then is.
func (w Writer) PatchNode(ctx context.Context, seen mco.Node, fields Fields) (mco.Node, error) {
	patched, err := w.patch(ctx, Nodes, seen, fields)
	if err != nil {
		return seen, err
	}
	node := mco.Node{Node: &corev1.Node{}}
	return node, runtime.DefaultUnstructuredConverter.FromUnstructured(patched.Object, node.Node)
}

func (w Writer) patch(ctx context.Context, kind Kind, seen metav1.Object, fields Fields) (*unstructured.Unstructured, error) {
	patch := &unstructured.Unstructured{Object: fields}
	patch.SetResourceVersion(seen.GetResourceVersion())
	data, err := json.Marshal(patch.Object)
	if err != nil {
		return nil, err
	}
	return w.cluster.resource(kind, seen.GetNamespace()).
		Patch(ctx, seen.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: FieldManager, DryRun: w.dryRun})
}

// Update replaces an object with a document that has the resourceVersion that was seen.
func (w Writer) Update(ctx context.Context, kind Kind, document json.RawMessage) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(document); err != nil {
		return err
	}
	_, err := w.cluster.resource(kind, object.GetNamespace()).Update(ctx, object, metav1.UpdateOptions{FieldManager: FieldManager, DryRun: w.dryRun})
	return err
}

// Delete removes an object, provided that it is still the one that was seen, and succeeds if it is gone.
func (w Writer) Delete(ctx context.Context, kind Kind, seen metav1.Object) error {
	options := metav1.DeleteOptions{DryRun: w.dryRun, Preconditions: metav1.NewUIDPreconditions(string(seen.GetUID()))}
	if err := w.cluster.resource(kind, seen.GetNamespace()).Delete(ctx, seen.GetName(), options); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Annotate sets annotations of a node, and removes those whose value is nil.
func (w Writer) Annotate(ctx context.Context, node mco.Node, annotations Fields) error {
	return w.Patch(ctx, Nodes, node, Fields{"metadata": Fields{"annotations": annotations}})
}

// SetAnnotation sets one of our own on a node, or removes it if the value is "".
func (w Writer) SetAnnotation(ctx context.Context, name, key, value string) error {
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		node, err := w.cluster.Node(ctx, name)
		if err != nil || node.Annotations[key] == value {
			return err
		} else if value == "" {
			return w.Annotate(ctx, node, Fields{key: nil})
		}
		return w.Annotate(ctx, node, Fields{key: value})
	})
}

// Document is the JSON of an object that is yet to be created.
func Document(typed runtime.Object) (json.RawMessage, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	return WithoutServerFields(&unstructured.Unstructured{Object: fields}).MarshalJSON()
}

// Sync has the operator look at a pool. It does not do so by itself when another pool
// is deleted, nor when a MachineConfig's labels make it enter or leave the pool.
func (w Writer) Sync(ctx context.Context, name string) error {
	return retry.OnConflict.Do(ctx, func(ctx context.Context) error {
		pool, err := Get[mco.Pool](ctx, w.cluster, Pools, "", name)
		if err != nil {
			return err
		}
		return w.Patch(ctx, Pools, pool, Fields{"metadata": Fields{"annotations": Fields{mco.SyncKey: pool.ResourceVersion}}})
	})
}

// WakeBuilder does what the node controller does from 4.22. The builder misses a pool that goes back to the config which it
// last finished, and any change while its pool is Degraded or lacks a config. Without a current build, it looks again.
func (w Writer) WakeBuilder(ctx context.Context, config *mco.OSConfig, report func(string)) error {
	err := w.Patch(ctx, OSConfigs, config, Fields{"metadata": Fields{"annotations": Fields{mco.CurrentBuildKey: nil}}})
	if err == nil && !w.DryRun() {
		report("machineosconfig/" + config.Name + ": removed its stale reference to machineosbuild/" + config.Annotations[mco.CurrentBuildKey])
	}
	return err
}

// NodeEvent records an Event that `oc describe node` shows.
func (c *Cluster) NodeEvent(ctx context.Context, node, kind, reason, message string) error {
	// As the kubelet does, give the name for the UID.
	return c.event(ctx, corev1.ObjectReference{APIVersion: Nodes.Version, Kind: Nodes.Name, Name: node, UID: types.UID(node)}, kind, reason, message)
}

// PoolEvent records an Event that `oc describe mcp` shows.
func (c *Cluster) PoolEvent(ctx context.Context, name, kind, reason, message string) error {
	pool, err := Get[mco.Pool](ctx, c, Pools, "", name)
	if err != nil {
		return err
	}
	return c.event(ctx, corev1.ObjectReference{APIVersion: Pools.GroupVersion().String(), Kind: Pools.Name, Name: name, UID: pool.UID}, kind, reason, message)
}

func (c *Cluster) event(ctx context.Context, about corev1.ObjectReference, kind, reason, message string) error {
	now := metav1.NewTime(c.Now())
	_, err := c.Core.CoreV1().Events(metav1.NamespaceDefault).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: FieldManager + "-"},
		InvolvedObject: about,
		Type:           kind, Reason: reason, Message: message, Source: corev1.EventSource{Component: FieldManager},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{FieldManager: FieldManager})
	return err
}
