package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// ErrNoBackup is for a path that Write has not made.
var ErrNoBackup = errors.New("it is not a backup")

// Open reads a whole backup, and says when it was made.
func Open(ctx context.Context, path string) (*Contents, time.Time, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, time.Time{}, ErrNoBackup
	}
	written, err := manifest.Load([]string{path}, nil)
	if err != nil {
		return nil, time.Time{}, err
	} else if len(written.Objects) == 0 || written.Objects[0].GroupKind != manifest.Backup.GroupKind() {
		return nil, time.Time{}, ErrNoBackup
	}
	header, err := cluster.Decode[metav1.PartialObjectMetadata](written.Objects[0])
	if err != nil {
		return nil, time.Time{}, err
	}
	files, err := cluster.OpenFiles([]string{path}, nil)
	if err != nil {
		return nil, time.Time{}, err
	}
	contents, err := Collect(ctx, cluster.Of(files))
	if errors.Is(err, cluster.ErrNotCaptured) {
		err = fmt.Errorf("%s holds only some MachineConfigs, as the backup of a prune does, so it cannot stand for a cluster", path)
	}
	return contents, header.CreationTimestamp.Time, err
}
