package prune

import (
	"context"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster/archive"
)

type backupFile string

var _ = preflight.Register(preflight.Check[backupFile]{
	Name:     "backup-file",
	Question: "Can the file of --backup be created? A backup never replaces a file.",
	Commands: preflight.Prune,
	Run:      func(_ context.Context, file backupFile) error { return archive.CheckFree(string(file)) },
})
