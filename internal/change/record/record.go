// Package record keeps a job's progress and backups in the cluster, so that the same command can carry on from any workstation.
package record

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Permissions are what a Store needs.
var Permissions = cluster.ConfigMaps.Permissions(cluster.OwnNamespace, "get", "create", "update", "delete")

// Store is where one record is kept. A record must hold no secret.
type Store[T any] struct {
	cluster *cluster.Cluster
	kind    state.Kind[T]
	subject string
}

// Of is the Store of the record about a subject, such as a node.
func Of[T any](c *cluster.Cluster, kind state.Kind[T], subject string) Store[T] {
	return Store[T]{c, kind, subject}
}

func (s Store[T]) name() string { return s.kind.RecordName(s.subject) }

// Load reads the record afresh. It returns nil if there is none.
func (s Store[T]) Load(ctx context.Context) (*T, error) {
	value, _, err := s.LoadVersion(ctx)
	return value, err
}

// LoadVersion also returns the resourceVersion, which Swap needs.
func (s Store[T]) LoadVersion(ctx context.Context) (*T, string, error) {
	stored, err := cluster.Get[corev1.ConfigMap](ctx, s.cluster, cluster.ConfigMaps, cluster.OwnNamespace, s.name())
	if cluster.Absent(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	value, err := s.kind.Decode(cluster.RecordIn(stored))
	return value, stored.ResourceVersion, err
}

// Watched is how to follow the record.
func (s Store[T]) Watched() cluster.Watched {
	return cluster.Watched{Kind: cluster.ConfigMaps, Namespace: cluster.OwnNamespace, Name: s.name()}
}

// Seen is the record in a view that follows Watched, or nil if there is none.
func Seen[T any](view cluster.View, kind state.Kind[T]) (*T, error) {
	if view.Snapshot == nil {
		return nil, nil
	}
	stored, err := cluster.Seen[corev1.ConfigMap](view, cluster.ConfigMaps)
	if len(stored) == 0 {
		return nil, err
	}
	return kind.Decode(cluster.RecordIn(stored[0]))
}

// All reads the records of a kind afresh, where no Snapshot is at hand.
func All[T any](ctx context.Context, c *cluster.Cluster, kind state.Kind[T]) ([]T, error) {
	records, err := c.Records(ctx)
	return kind.All(&mco.Snapshot{Records: records, RecordsUnread: err})
}

// Swap is Save for several writers. It fails unless the record is still at that resourceVersion or, for "", absent.
func (s Store[T]) Swap(ctx context.Context, version string, value T) (string, error) {
	return s.write(ctx, value, version, version == "")
}

// Save needs the plan to hold a Lease, which is what keeps writers apart.
func (s Store[T]) Save(ctx context.Context, value T) error {
	_, err := s.write(ctx, value, "", false)
	if apierrors.IsNotFound(err) {
		_, err = s.write(ctx, value, "", true)
	}
	return err
}

func (s Store[T]) write(ctx context.Context, value T, version string, create bool) (string, error) {
	encoded, err := s.kind.Encode(s.subject, value)
	if err != nil {
		return "", err
	}
	object := &corev1.ConfigMap{ObjectMeta: metadata(s.kind, s.subject), Data: map[string]string{cluster.RecordDataKey: encoded.JSON}}
	object.ResourceVersion = version
	client := s.cluster.Core.CoreV1().ConfigMaps(cluster.OwnNamespace)
	if create {
		object, err = client.Create(ctx, object, metav1.CreateOptions{FieldManager: cluster.FieldManager})
	} else {
		object, err = client.Update(ctx, object, metav1.UpdateOptions{FieldManager: cluster.FieldManager})
	}
	if err != nil {
		return "", err
	}
	return object.ResourceVersion, nil
}

// Delete succeeds if there is no record.
func (s Store[T]) Delete(ctx context.Context) error {
	err := s.cluster.Core.CoreV1().ConfigMaps(cluster.OwnNamespace).Delete(ctx, s.name(), metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func metadata[T any](kind state.Kind[T], subject string) metav1.ObjectMeta {
	labels := map[string]string{cluster.RecordKindKey: kind.Name, cluster.RecordVersionKey: strconv.Itoa(kind.Version)}
	return metav1.ObjectMeta{Name: kind.RecordName(subject), Labels: labels}
}
