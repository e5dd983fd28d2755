package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Whole objects are kept in Secrets, since a MachineConfig may hold secrets. Their names come from
// their content, so none ever replaces another.
var (
	backups = state.Kind[json.RawMessage]{Name: "backup", Version: 1}
	blobs   = state.Kind[json.RawMessage]{Name: "source", Version: 1}
)

const (
	backupKey = "object.json"
	// blobKey is compressed, since a MachineConfig may be larger than a Secret.
	blobKey = "object.json.gz"
	maxBlob = 64 << 20
)

// Permissions for a Backup, and for the blobs, which are the objects that records refer to.
var (
	BackupPermissions = cluster.Secrets.Permissions(cluster.OwnNamespace, "create")
	BlobPermissions   = cluster.Secrets.Permissions(cluster.OwnNamespace, "get", "create", "delete")
)

// Backup is the Secret that holds an object as it was before a change.
func Backup(kind cluster.Kind, name string, object json.RawMessage) *corev1.Secret {
	subject := strings.ToLower(kind.Name) + "-" + name + "-" + ondisk.Checksum(object)[:10]
	return &corev1.Secret{ObjectMeta: metadata(backups, subject), Immutable: new(true), Data: map[string][]byte{backupKey: object}}
}

// SaveSecret succeeds if it exists already.
func SaveSecret(ctx context.Context, c *cluster.Cluster, secret *corev1.Secret) error {
	if err := c.EnsureOwnNamespace(ctx); err != nil {
		return err
	}
	_, err := c.Core.CoreV1().Secrets(cluster.OwnNamespace).Create(ctx, secret, metav1.CreateOptions{FieldManager: cluster.FieldManager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func blobMetadata(object []byte) metav1.ObjectMeta {
	return metadata(blobs, ondisk.Checksum(object)[:32])
}

// BlobName is the name of the Secret that SaveBlob makes.
func BlobName(object []byte) string { return blobMetadata(object).Name }

// SaveBlob stores an object under its BlobName.
func SaveBlob(ctx context.Context, c *cluster.Cluster, object []byte) error {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(object)
	if err = errors.Join(err, writer.Close()); err != nil {
		return err
	}
	return SaveSecret(ctx, c, &corev1.Secret{ObjectMeta: blobMetadata(object), Immutable: new(true), Data: map[string][]byte{blobKey: packed.Bytes()}})
}

// LoadBlob checks the content against the name.
func LoadBlob(ctx context.Context, c *cluster.Cluster, name string) (object []byte, err error) {
	secret, err := cluster.Get[corev1.Secret](ctx, c, cluster.Secrets, cluster.OwnNamespace, name)
	if err != nil {
		return nil, err
	} else if err := blobs.CheckVersion(name, secret.Labels[cluster.RecordVersionKey]); err != nil {
		return nil, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(secret.Data[blobKey]))
	if err == nil {
		object, err = io.ReadAll(io.LimitReader(reader, maxBlob))
	}
	if err != nil || BlobName(object) != name {
		return nil, fmt.Errorf("secret %s/%s is damaged", cluster.OwnNamespace, name)
	}
	return object, nil
}

// DeleteBlob succeeds if it is gone.
func DeleteBlob(ctx context.Context, c *cluster.Cluster, name string) error {
	if err := c.Core.CoreV1().Secrets(cluster.OwnNamespace).Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
