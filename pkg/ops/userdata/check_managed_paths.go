package userdata

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "managed-paths",
	Question: "Does --include keep away from the files and units of the pool's config? A node that differs from that is Degraded at once.",
	Commands: preflight.UserData,
	Run: func(_ context.Context, f facts) error {
		if len(f.fragments) == 0 {
			return preflight.ErrNotAsked
		} else if f.served == nil {
			return fmt.Errorf("the pool's config is %w", cluster.ErrNotCaptured)
		}
		managed, err := f.served.Entries()
		for _, fragment := range f.fragments {
			for _, path := range fragment.paths() {
				if slices.ContainsFunc(managed, func(e ondisk.Entry) bool { return e.Path == path && (!e.EnablementOnly || e.Enabled != nil) }) {
					err = errors.Join(err, fmt.Errorf("%s belongs to pool/%s, so the node would be Degraded at once; use another path, or %s",
						path, f.pool, newPoolCommand(f.Advice, f.set.GetName())))
				}
			}
		}
		return err
	},
})

func (f fragment) paths() []string {
	paths := slices.Concat(f.Links(), f.Directories())
	for _, file := range f.Files() {
		paths = append(paths, file.Path)
	}
	for _, unit := range f.Units() {
		if unit.Contents != "" || unit.Mask != nil || unit.Enabled != nil {
			paths = append(paths, ondisk.UnitDir+"/"+unit.Name)
		}
		for _, dropin := range unit.Dropins {
			paths = append(paths, ondisk.UnitDir+"/"+unit.Name+".d/"+dropin.Name)
		}
	}
	return paths
}
