package change

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// inBase finds the old version of each path. It leaves out a path that is new.
func inBase(in Inputs) (old Inputs, err error) {
	if !exists(in.Base) {
		return old, fmt.Errorf("--base: %s does not exist; give the old checkout, or the old version of the files", in.Base)
	}
	old.FilesDir = cmp.Or(twinOf(in.FilesDir, in.Base), in.FilesDir)
	var lost []string
	twins := func(paths []string) (found []string) {
		for _, path := range paths {
			if twin := twinOf(path, in.Base); twin != "" {
				found = append(found, twin)
			} else if !isCheckout(in.Base) || checkoutOf(path) == "" {
				lost = append(lost, path)
			}
		}
		return found
	}
	old.Files, old.Kustomizations = twins(in.Files), twins(in.Kustomizations)
	switch {
	case len(lost) == 0 || (old.Given() && !slices.ContainsFunc(lost, func(path string) bool { return !isBelow(realPath(path), realPath(".")) })):
	case lost[0] == manifest.Stdin && isCheckout(in.Base):
		return old, errors.New("--base: a checkout has no old version of what comes on stdin; render the old version into a file, and give that with --base")
	case old.Given() || isCheckout(in.Base) || holdsTheRest(in.Base, lost):
		// All else that it holds would look deleted.
		return old, fmt.Errorf("--base: %s has nothing in the place of %s; name the folder that is the old version of that or, if there is none, drop --base",
			in.Base, lost[0])
	case len(in.Files) == 0:
		old.Kustomizations = []string{in.Base}
	default:
		old.Files = []string{in.Base}
	}
	return old, nil
}

// twinOf finds a path in the base, at its place in its checkout or below the working folder. It is "" if it is not there.
func twinOf(path, base string) string {
	if path == "" || path == manifest.Stdin {
		return ""
	}
	roots := []string{checkoutOf(path)}
	if roots[0] == "" || !isCheckout(base) {
		roots = append(roots, realPath("."))
	}
	for _, root := range roots {
		inside, err := filepath.Rel(root, absolute(path))
		whole := inside == "." && (root != roots[0] || !isCheckout(base))
		if twin := filepath.Join(base, inside); root != "" && err == nil && filepath.IsLocal(inside) && !whole && exists(twin) {
			return twin
		}
	}
	return ""
}

// absolute resolves the links above a path, and not the path's own.
func absolute(path string) string {
	path, _ = filepath.Abs(path)
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

func isCheckout(folder string) bool { return exists(filepath.Join(folder, ".git")) }

// checkoutOf is "" for a path that lies in none.
func checkoutOf(path string) string {
	for folder := absolute(path); folder != filepath.Dir(folder) && path != manifest.Stdin; folder = filepath.Dir(folder) {
		if isCheckout(folder) {
			return folder
		}
	}
	return ""
}

// holdsTheRest reports a base with a folder that lies beside the paths, and in none of them. It is then the old version of more than those.
func holdsTheRest(base string, paths []string) bool {
	entries, _ := os.ReadDir(base)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		in := func(folder string) bool { return exists(filepath.Join(folder, entry.Name())) }
		beside := func(path string) bool { return in(filepath.Dir(absolute(path))) || in(cmp.Or(checkoutOf(path), ".")) }
		return entry.IsDir() && !slices.ContainsFunc(paths, in) && slices.ContainsFunc(paths, beside)
	})
}

// formerName finds a folder or file of the base that the new checkout lacks, and that so may be what a new path was called before.
func formerName(path, base string) (former string) {
	root := cmp.Or(checkoutOf(path), ".")
	_ = filepath.WalkDir(base+string(filepath.Separator), func(old string, entry fs.DirEntry, err error) error {
		inside, _ := filepath.Rel(base, old)
		switch {
		case err != nil || inside == "." || (!entry.IsDir() && (isFolder(path) || filepath.Ext(old) != filepath.Ext(path))):
		case entry.IsDir() && manifest.Hidden(entry.Name()):
			return filepath.SkipDir
		case !exists(filepath.Join(root, inside)):
			former = old
			return filepath.SkipAll
		}
		return nil
	})
	return former
}

// skipRenamed names each path that is new in a checkout from which another has gone. What the old one held would be deleted unseen.
func (r *reader) skipRenamed(in Inputs) {
	for _, path := range slices.Concat(in.Files, in.Kustomizations) {
		if path == manifest.Stdin || twinOf(path, in.Base) != "" || !isCheckout(in.Base) {
			continue
		} else if former := formerName(path, in.Base); former != "" {
			message := fmt.Sprintf("%s is new, and %s is gone, so what the change deletes is not known; if it was renamed, give its old version with --base, "+
				"and if not, drop --base", path, former)
			r.unknown = append(r.unknown, unknown{Skipped: Skipped{Kind: "path", File: path, Message: message}})
		}
	}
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
		return fmt.Errorf("--base: %w\nThat is a fault of the base, and not your change. Without --base, all but the deletions are previewed", err)
	}
	objects, present := map[string]*Object{}, map[string]bool{}
	for _, object := range r.Objects {
		objects[object.ref()] = object
	}
	for _, u := range r.unknown {
		// An object that is still there, in a form that cannot be read, is not deleted.
		present[u.Kind+"/"+u.Name] = true
	}
	// A part that could not be read may hold anything.
	whole := !slices.ContainsFunc(r.unknown, func(u unknown) bool { return u.Name == "" })
	for _, earlier := range base.Objects {
		unread := present[earlier.Kind+"/"+earlier.Name] || (earlier.fromButane && present[manifest.Butane.Kind+"/"+earlier.Name])
		object := objects[earlier.ref()]
		if object != nil && earlier.builtIn != "" && object.unlisted && object.builtIn == "" {
			// Its file is still there, but its kustomization has dropped it.
			r.Objects, object = slices.DeleteFunc(r.Objects, func(o *Object) bool { return o == object }), nil
		}
		if object != nil {
			object.earlier = earlier.Document
		} else if !earlier.outlives && !unread && whole && earlier.Name != "" {
			r.deletions = append(r.deletions, deletion{Edit: earlier.edit(), inBase: true})
		}
	}
	unmatched := map[string]int{}
	for _, u := range base.unknown {
		unmatched[u.content]++
	}
	r.unknown = slices.DeleteFunc(r.unknown, func(u unknown) bool {
		unmatched[u.content]--
		return u.content != "" && unmatched[u.content] >= 0
	})
	named := map[string]bool{}
	for _, u := range r.unknown {
		named[u.identity] = true
	}
	for _, u := range base.unknown {
		// One that another folder still has is removed from this one.
		if (u.content == "" || unmatched[u.content] > 0) && !named[u.identity] && objects[mco.Ref(u.Kind, u.Name)] == nil {
			u.Message = fmt.Sprintf("%s: %s is in the base and no longer in the files, and what its removal does to nodes is not previewed",
				u.File, strings.TrimSuffix(u.Kind+"/"+u.Name, "/"))
			r.unknown = append(r.unknown, u)
		}
	}
	r.skipRenamed(in)
	return nil
}
