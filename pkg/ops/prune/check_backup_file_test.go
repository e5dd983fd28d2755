package prune

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestBackupFile(t *testing.T) {
	folder := t.TempDir()
	to := func(file string) pooltest.Command {
		return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
			_, err := Run(ctx, c, Options{ChangeOptions: o, Backup: file})
			return err
		}
	}
	pooltest.Check(t, "backup-file",
		pooltest.Row("new", to(filepath.Join(folder, "new")), aged(1)),
		pooltest.Refused("taken", to(folder), "never replaces", aged(1)),
		pooltest.Refused("in no folder", to(filepath.Join(folder, "absent", "new")), "not a folder", aged(1)),
	)
}
