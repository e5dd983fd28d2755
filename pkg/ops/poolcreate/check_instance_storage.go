package poolcreate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/instancestorage"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "instance-storage",
	Question: "Is the folder of --instance-storage free of the files and mounts of the pool's configs?",
	Commands: preflight.PoolCreate,
	Run: func(_ context.Context, f facts) (problems error) {
		if f.storage == "" {
			return preflight.ErrNotAsked
		}
		for _, config := range f.selected {
			parsed, err := ignition.Parse(config.Spec.Config.Raw)
			if err != nil {
				continue
			}
			entries, _ := config.Entries()
			if err := cmp.Or(instancestorage.CheckPath(f.storage, entries), instancestorage.CheckMounts(f.storage, parsed)); err != nil {
				problems = errors.Join(problems, fmt.Errorf("machineconfig/%s: %w", config.Name, err))
			}
		}
		return problems
	},
})

// storageWarnings names the configs that may claim the same disks.
func (f facts) storageWarnings() (warnings []string) {
	if f.storage == "" {
		return nil
	}
	for _, config := range f.selected {
		parsed, err := ignition.Parse(config.Spec.Config.Raw)
		if err != nil {
			continue
		}
		for _, section := range parsed.Sections() {
			if slices.Contains([]string{"storage.disks", "storage.raid", "storage.filesystems", "storage.luks"}, section.Field) {
				warnings = append(warnings, fmt.Sprintf("The pool gets machineconfig/%s, which sets %s. "+
					"If that takes an ephemeral disk, new machines start no kubelet.", config.Name, section.Field))
			}
		}
	}
	return warnings
}
