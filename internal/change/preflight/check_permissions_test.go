package preflight

import (
	"context"
	"errors"
	"testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestPermissions(t *testing.T) {
	writes := Writes{Cluster: clustertest.New(t).Cluster, Permissions: cluster.Nodes.Permissions("", "patch")}
	refuses(t, Reset, "permissions", writes, "")
	writes.ServerDryRun = func(context.Context) error { return errors.New("a webhook denies it") }
	refuses(t, Reset, "permissions", writes, "a webhook denies it")
}
