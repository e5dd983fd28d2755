package change

import (
	"io/fs"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// survey is what a folder holds besides manifests.
type survey struct {
	// kustomizations lists the folders whose kustomization no other one there uses, and links those that are links.
	kustomizations, links []string
}

func (r *reader) survey(path string) (found survey, err error) {
	if path == manifest.Stdin || !exists(path) {
		return found, nil
	}
	used, root := map[string]bool{}, path
	if isFolder(path) {
		// This makes the walk follow a link to the folder itself.
		root += string(filepath.Separator)
	}
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || (entry.IsDir() && filepath.Clean(file) == filepath.Clean(path)):
			return err
		case entry.IsDir() && (manifest.Hidden(entry.Name()) || realPath(file) == r.leftOut):
			return filepath.SkipDir
		case entry.Type() == fs.ModeSymlink && !manifest.Hidden(entry.Name()) && isFolder(file):
			found.links = append(found.links, file)
		case !entry.IsDir() && isKustomizationName(file):
			isComponent, parts := partsOf(file)
			for _, part := range parts {
				used[part] = true
			}
			if !isComponent {
				found.kustomizations = append(found.kustomizations, filepath.Dir(file))
			}
		}
		return nil
	})
	found.kustomizations = slices.DeleteFunc(slices.Compact(found.kustomizations), func(folder string) bool { return used[realPath(folder)] })
	return found, err
}

// partsOf gives the real paths of what a kustomization includes. The build says what is wrong with one that does not parse.
func partsOf(file string) (isComponent bool, parts []string) {
	var kustomization struct {
		Kind                         string
		Resources, Bases, Components []string
	}
	if data, err := readWithinLimits(file, new(int)); err == nil {
		_ = yaml.Unmarshal(data, &kustomization)
	}
	for _, name := range slices.Concat(kustomization.Resources, kustomization.Bases, kustomization.Components) {
		if part := filepath.Join(filepath.Dir(file), name); part != filepath.Dir(file) {
			parts = append(parts, realPath(part))
		}
	}
	return kustomization.Kind == types.ComponentKind, parts
}

// skipLinks names the links to folders that nothing else reads. One in a pull request could lead anywhere, so none is followed.
func (r *reader) skipLinks(links, paths []string) {
	for _, link := range links {
		target := realPath(link)
		isRead := slices.ContainsFunc(paths, func(path string) bool { return isBelow(target, realPath(path)) })
		for file := range r.used {
			isRead = isRead || isBelow(file, target)
		}
		if !isRead {
			r.skip(manifest.Object{GroupKind: schema.GroupKind{Kind: "link"}, File: link}, "it leads to a folder, and is not followed; give that with -f too")
		}
	}
}

// liesInKustomization reports a file at or below the folder of a kustomization that was built.
func (r *reader) liesInKustomization(file string) bool {
	if len(r.used) == 0 || !exists(file) {
		return false
	}
	for folder := filepath.Dir(realPath(file)); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return r.used[filepath.Join(folder, name)] }) {
			return true
		}
	}
	return false
}

func (c *Change) warnOfUnlisted() {
	for _, object := range c.Objects {
		if object.unlisted && object.builtIn == "" && !object.fromButane {
			c.Warnings.Addf("not-in-kustomization", "%s: no kustomization uses this file, so a GitOps tool may never apply it; it is previewed all the same",
				object.edit().Place(""))
		}
	}
}
