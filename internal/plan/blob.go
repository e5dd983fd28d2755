package plan

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

const (
	blobKind = "source"
	// blobKey is compressed, since a MachineConfig may be larger than a Secret.
	blobKey = "object.json.gz"
	maxBlob = 64 << 20
)

// BlobPermissions are for the Secrets that hold the objects which records refer to.
var BlobPermissions = cluster.Secrets.Permissions(cluster.OwnNamespace, "get", "create", "delete")

// BlobName comes from the content.
func BlobName(object []byte) string { return blobKind + "-" + ondisk.Checksum(object)[:32] }

// SaveBlob needs the plan to hold a Lease, so that the namespace exists.
func SaveBlob(ctx context.Context, c *cluster.Cluster, object []byte) error {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(object)
	if err = errors.Join(err, writer.Close()); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: ownMetadata(BlobName(object), blobKind), Immutable: new(true), Data: map[string][]byte{blobKey: packed.Bytes()}}
	if _, err := c.Core.CoreV1().Secrets(cluster.OwnNamespace).Create(ctx, secret, metav1.CreateOptions{FieldManager: cluster.FieldManager}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// LoadBlob checks the content against the name.
func LoadBlob(ctx context.Context, c *cluster.Cluster, name string) (object []byte, err error) {
	secret, err := cluster.Get[corev1.Secret](ctx, c, cluster.Secrets, cluster.OwnNamespace, name)
	if err != nil {
		return nil, err
	} else if err := checkFormat("secret", secret.ObjectMeta); err != nil {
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
