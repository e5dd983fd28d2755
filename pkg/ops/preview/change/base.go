package change

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// inBase finds the old versions of the paths: at the same places below the base or, if none is there, the base itself.
func inBase(in Inputs) (old Inputs, err error) {
	if !exists(in.Base) {
		return old, fmt.Errorf("--base: %s does not exist; give the old checkout, or the old version of the files", in.Base)
	}
	below := func(paths ...string) (found []string) {
		for _, path := range paths {
			if twin := filepath.Join(in.Base, path); filepath.IsLocal(path) && path != manifest.Stdin && exists(twin) {
				found = append(found, twin)
			}
		}
		return found
	}
	old = Inputs{Files: below(in.Files...), Kustomizations: below(in.Kustomizations...), FilesDir: in.FilesDir}
	if twin := below(in.FilesDir); len(twin) > 0 {
		old.FilesDir = twin[0]
	}
	if old.Given() {
		return old, nil
	}
	// All else that a whole checkout holds would look deleted.
	isCheckout := func(path string) bool { return exists(filepath.Join(path, ".git")) }
	paths := slices.Concat(in.Files, in.Kustomizations)
	if isCheckout(in.Base) && !slices.ContainsFunc(paths, isCheckout) {
		return old, fmt.Errorf("--base: the checkout %s has no %s; name the folder in it that is the old version of that or, if there is none, drop --base",
			in.Base, paths[0])
	} else if len(in.Files) == 0 {
		old.Kustomizations = []string{in.Base}
	} else {
		old.Files = []string{in.Base}
	}
	return old, nil
}

// compareWithBase deletes what only the base has, and passes over what is not previewed and has not changed.
func (r *reader) compareWithBase(in Inputs) error {
	old, err := inBase(in)
	if err != nil {
		return err
	}
	base := newReader(r.client, old.FilesDir)
	base.isBase, base.mayBeEmpty = true, true
	if err := base.readAll(old); err != nil {
		return fmt.Errorf("--base: %w", err)
	}
	objects, present := map[string]*Object{}, map[string]bool{}
	for _, object := range r.Objects {
		objects[object.ref()] = object
	}
	for _, u := range r.unknown {
		// An object that is still there, in a form that cannot be read, is not deleted.
		present[u.identity], present[u.Kind+"/"+u.Name] = true, true
	}
	// A part that could not be read may hold anything.
	whole := !slices.ContainsFunc(r.unknown, func(u unknown) bool { return u.Name == "" })
	for _, earlier := range base.Objects {
		unread := present[earlier.Kind+"/"+earlier.Name] || (earlier.fromButane && present[manifest.Butane.Kind+"/"+earlier.Name])
		if object := objects[earlier.ref()]; object != nil {
			object.earlier = earlier.Document
		} else if !earlier.outlives && !unread && whole && earlier.Name != "" {
			r.deletions = append(r.deletions, deletion{Edit: earlier.edit()})
		}
	}
	unchanged := map[string]bool{}
	for _, u := range base.unknown {
		unchanged[u.content] = u.content != ""
	}
	r.unknown = slices.DeleteFunc(r.unknown, func(u unknown) bool { return unchanged[u.content] })
	for _, u := range base.unknown {
		if !present[u.identity] && objects[mco.Ref(u.Kind, u.Name)] == nil {
			u.Message = fmt.Sprintf("%s: %s is in the base and no longer in the files, and what its removal does to nodes is not previewed",
				u.File, strings.TrimSuffix(u.Kind+"/"+u.Name, "/"))
			r.unknown = append(r.unknown, u)
		}
	}
	return nil
}
