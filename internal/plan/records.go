package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

const (
	formatVersion    = 1
	formatVersionKey = "oc-mco/format-version"
	recordKindKey    = "oc-mco/record"
	recordKey        = "record.json"
	backupKey        = "object.json"
)

// Permissions for keeping a Record and for Backup.
var (
	RecordPermissions = cluster.ConfigMaps.Permissions(cluster.OwnNamespace, "get", "create", "update", "delete")
	BackupPermissions = cluster.Secrets.Permissions(cluster.OwnNamespace, "create")
)

// Record is a workflow's progress, kept in the cluster so that the same command
// can carry on from any workstation. It must hold no secret.
type Record[T any] struct {
	Cluster *cluster.Cluster
	// Kind names the workflow, and Subject what it works on.
	Kind, Subject string
}

func (r Record[T]) name() string { return objectName(r.Kind + "-" + r.Subject) }

// Load returns nil if there is no record.
func (r Record[T]) Load(ctx context.Context) (*T, error) {
	value, _, err := r.LoadVersion(ctx)
	return value, err
}

// LoadVersion also returns what Swap needs.
func (r Record[T]) LoadVersion(ctx context.Context) (*T, string, error) {
	stored, err := cluster.Get[corev1.ConfigMap](ctx, r.Cluster, cluster.ConfigMaps, cluster.OwnNamespace, r.name())
	if cluster.Absent(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	value, err := decodeRecord[T](stored)
	return value, stored.ResourceVersion, err
}

// Watched is how to follow the record.
func (r Record[T]) Watched() cluster.Watched {
	return cluster.Watched{Kind: cluster.ConfigMaps, Namespace: cluster.OwnNamespace, Name: r.name()}
}

// SeenRecord is the record of Watched, or nil if the view has none.
func SeenRecord[T any](view cluster.View) (*T, error) {
	if view.Snapshot == nil {
		return nil, nil
	}
	stored, err := cluster.Seen[corev1.ConfigMap](view, cluster.ConfigMaps)
	if len(stored) == 0 {
		return nil, err
	}
	return decodeRecord[T](stored[0])
}

// Records loads all of a kind, in no order.
func Records[T any](ctx context.Context, c *cluster.Cluster, kind string) (values []T, err error) {
	all, err := cluster.List[corev1.ConfigMap](ctx, c, cluster.ConfigMaps, cluster.OwnNamespace)
	if err != nil {
		return nil, err
	}
	for _, stored := range all {
		if stored.Labels[recordKindKey] != kind {
			continue
		}
		value, err := decodeRecord[T](stored)
		if err != nil {
			return nil, err
		}
		values = append(values, *value)
	}
	return values, nil
}

// ConfigsInRecords says which record names each rendered config. It reads them as text, so it knows every kind and format.
func ConfigsInRecords(ctx context.Context, c *cluster.Cluster) (map[string]string, error) {
	users := map[string]string{}
	all, err := cluster.List[corev1.ConfigMap](ctx, c, cluster.ConfigMaps, cluster.OwnNamespace)
	for _, stored := range all {
		for _, name := range mco.RenderedNamesIn(stored.Data[recordKey]) {
			users[name] = "the record " + stored.Name + " needs it, to undo or carry on"
		}
	}
	return users, err
}

func checkFormat(what string, stored metav1.ObjectMeta) error {
	if version := stored.Labels[formatVersionKey]; version != strconv.Itoa(formatVersion) {
		return fmt.Errorf("%s %s/%s is in format %q, and this release reads %d; use the release that wrote it", what, stored.Namespace, stored.Name, version, formatVersion)
	}
	return nil
}

func decodeRecord[T any](stored *corev1.ConfigMap) (*T, error) {
	if err := checkFormat("configmap", stored.ObjectMeta); err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal([]byte(stored.Data[recordKey]), value); err != nil {
		return nil, fmt.Errorf("configmap %s/%s is damaged; delete it to start afresh: %w", stored.Namespace, stored.Name, err)
	}
	return value, nil
}

func (r Record[T]) object(value T) (*corev1.ConfigMap, error) {
	data, err := json.Marshal(value)
	return &corev1.ConfigMap{ObjectMeta: ownMetadata(r.name(), r.Kind), Data: map[string]string{recordKey: string(data)}}, err
}

// Swap is Save for several writers. It fails unless the record is still at that version or, for "", absent.
func (r Record[T]) Swap(ctx context.Context, version string, value T) (string, error) {
	object, err := r.object(value)
	if err != nil {
		return "", err
	}
	client := r.Cluster.Core.CoreV1().ConfigMaps(cluster.OwnNamespace)
	if object.ResourceVersion = version; version == "" {
		object, err = client.Create(ctx, object, metav1.CreateOptions{FieldManager: cluster.FieldManager})
	} else {
		object, err = client.Update(ctx, object, metav1.UpdateOptions{FieldManager: cluster.FieldManager})
	}
	if err != nil {
		return "", err
	}
	return object.ResourceVersion, nil
}

// Save needs the plan to hold a Lease, which is what keeps writers apart.
func (r Record[T]) Save(ctx context.Context, value T) error {
	object, err := r.object(value)
	if err != nil {
		return err
	}
	client := r.Cluster.Core.CoreV1().ConfigMaps(cluster.OwnNamespace)
	if _, err = client.Update(ctx, object, metav1.UpdateOptions{FieldManager: cluster.FieldManager}); apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, object, metav1.CreateOptions{FieldManager: cluster.FieldManager})
	}
	return err
}

// Delete succeeds if there is no record.
func (r Record[T]) Delete(ctx context.Context) error {
	if err := r.Cluster.Core.CoreV1().ConfigMaps(cluster.OwnNamespace).Delete(ctx, r.name(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// AddBackup appends a step that saves an object in a Secret, and returns where.
// The name comes from the content, so no backup ever replaces another.
func (p *Plan) AddBackup(kind cluster.Kind, name string, object json.RawMessage) string {
	what := strings.ToLower(kind.Name)
	secret := &corev1.Secret{
		ObjectMeta: ownMetadata(objectName("backup-"+what+"-"+name+"-"+ondisk.Checksum(object)[:10]), "backup"),
		Immutable:  new(true), Data: map[string][]byte{backupKey: object},
	}
	where := "secret " + cluster.OwnNamespace + "/" + secret.Name
	p.Add(Step{Description: fmt.Sprintf("Save %s/%s in %s", what, name, where), Do: func(ctx context.Context) error {
		if err := ensureNamespace(ctx, p.cluster); err != nil {
			return err
		}
		_, err := p.cluster.Core.CoreV1().Secrets(cluster.OwnNamespace).Create(ctx, secret, metav1.CreateOptions{FieldManager: cluster.FieldManager})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	}}, BackupPermissions)
	return where
}

func ownMetadata(name, kind string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{recordKindKey: kind, formatVersionKey: strconv.Itoa(formatVersion)}}
}

// objectName shortens a name that would be too long, keeping it unique.
func objectName(name string) string {
	if len(name) <= 253 {
		return name
	}
	return name[:200] + ondisk.Checksum([]byte(name))[:16]
}

// ensureNamespace may lose a race for the name, which the next request finds out.
func ensureNamespace(ctx context.Context, c *cluster.Cluster) error {
	if err := c.VetOwnNamespace(ctx); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := c.Core.CoreV1().Namespaces().Create(ctx, cluster.NewNamespace(cluster.OwnNamespace), metav1.CreateOptions{FieldManager: cluster.FieldManager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
