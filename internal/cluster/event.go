package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NodeEvent records an Event that `oc describe node` shows.
func (c *Cluster) NodeEvent(ctx context.Context, node, kind, reason, message string) error {
	now := metav1.NewTime(c.Now())
	_, err := c.Core.CoreV1().Events(metav1.NamespaceDefault).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: FieldManager + "-"},
		// As the kubelet does, give the name for the UID.
		InvolvedObject: corev1.ObjectReference{APIVersion: Nodes.Version, Kind: Nodes.Name, Name: node, UID: types.UID(node)},
		Type:           kind, Reason: reason, Message: message, Source: corev1.EventSource{Component: FieldManager},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{FieldManager: FieldManager})
	return err
}
