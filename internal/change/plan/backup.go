package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

// AddBackup appends a step that saves an object in a Secret, and returns where.
func (p *Plan) AddBackup(kind cluster.Kind, name string, object json.RawMessage) string {
	secret := record.Backup(kind, name, object)
	where := "secret " + cluster.OwnNamespace + "/" + secret.Name
	p.Add(Step{
		Description: fmt.Sprintf("Save %s/%s in %s", strings.ToLower(kind.Name), name, where),
		Do:          func(ctx context.Context) error { return record.SaveSecret(ctx, p.cluster, secret) },
	}, record.BackupPermissions)
	return where
}
