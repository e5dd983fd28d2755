package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Saved is an object as a Backup holds it.
type Saved struct {
	Secret string
	Time   time.Time
	Object json.RawMessage
}

// Backups lists the saved objects of a kind. The error names what could not be read, and the list then has the rest.
func Backups(ctx context.Context, c *cluster.Cluster, kind cluster.Kind) (saved []Saved, err error) {
	if c.Offline() {
		return nil, fmt.Errorf("they are %w", cluster.ErrNotCaptured)
	}
	list, err := c.Core.CoreV1().Secrets(cluster.OwnNamespace).List(ctx, metav1.ListOptions{LabelSelector: cluster.RecordKindKey + "=" + backups.Name})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, secret := range list.Items {
		if !strings.HasPrefix(secret.Name, backups.RecordName(strings.ToLower(kind.Name)+"-")) {
			continue
		} else if problem := backups.CheckVersion(secret.Name, secret.Labels[cluster.RecordVersionKey]); problem != nil {
			err = errors.Join(err, problem)
			continue
		}
		saved = append(saved, Saved{secret.Name, secret.CreationTimestamp.Time, secret.Data[backupKey]})
	}
	return saved, err
}
