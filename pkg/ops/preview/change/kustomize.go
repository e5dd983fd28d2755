package change

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

func isKustomizationName(file string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file))
}

// build does as oc apply -k does, but fetches nothing and runs no program.
func (r *reader) build(folder string) error {
	if !exists(folder) && !remote.MatchString(folder) {
		return fmt.Errorf("-k takes a folder, and %s does not exist; check its name", folder)
	} else if !isFolder(folder) {
		return fmt.Errorf("-k takes a folder on this machine with a kustomization.yaml in it, and %s is none", folder)
	}
	disk := &localDisk{FileSystem: filesys.MakeFsOnDisk(), reader: r, folder: folder, root: realPath(folder)}
	unknownBefore := len(r.unknown)
	r.building = folder
	defer func() { r.building = "" }()
	built, err := kustomize(disk)
	switch {
	case disk.refusal != nil:
		return disk.refusal
	case err != nil && len(r.unknown) > unknownBefore:
		// It needs a part that was left out, and that part is named.
		return nil
	case err != nil:
		// What follows these marks is the files' own text, which may be a secret.
		cause := strings.TrimRight(quotesInput.Split(err.Error(), 2)[0], ": ")
		// It first says of each folder on the way that it is no file, and ends by saying of a file that it is no folder.
		cause, _, _ = strings.Cut(wayDown.ReplaceAllString(cause, ""), "': must build at directory")
		return fmt.Errorf("kustomize cannot build %s: %s; %s prints all that it says", folder, cause, r.client.Kube("kustomize {text}", folder))
	}
	sources, patches := map[string][]manifest.Object{}, disk.patches(built)
	for _, made := range built.Resources() {
		object, err := r.objectOf(made, folder, sources)
		if err != nil {
			return err
		} else if r.passesOver(object) {
			continue
		} else if err := errors.Join(r.count(object), r.take(object.PatchedBy(patches[object.Kind+"/"+object.Name]), wrapping{})); err != nil {
			return err
		}
	}
	return nil
}

var (
	quotesInput = regexp.MustCompile("[`\\[\\n]|(?i:literal|utf-?8|env source)")
	wayDown     = regexp.MustCompile(`^(.*recursed accumulation of path '[^']*': )?(accumulating resources: accumulation err=')?`)
)

// building keeps previews of several clusters apart, since kustomize has global state.
var building sync.Mutex

func kustomize(disk *localDisk) (built resmap.ResMap, err error) {
	building.Lock()
	defer building.Unlock()
	// It panics on some mistakes, such as a list with an empty item.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it has crashed on a mistake in a kustomization: %v", cause)
		}
	}()
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, disk.folder)
}

// objectOf gives an object the place of the one that it was built from. Sources holds the objects of the files that were needed so far.
func (r *reader) objectOf(made *resource.Resource, folder string, sources map[string][]manifest.Object) (manifest.Object, error) {
	object := manifest.Object{GroupKind: schema.FromAPIVersionAndKind(made.GetApiVersion(), made.GetKind()).GroupKind(), File: folder}
	object.Namespace, object.Name = made.GetNamespace(), made.GetName()
	origin, err := made.GetOrigin()
	if err == nil {
		err = made.SetOrigin(nil)
	}
	if err == nil {
		object.JSON, err = made.MarshalJSON()
	}
	if err != nil {
		return object, fmt.Errorf("kustomize cannot build %s: %w", folder, err)
	} else if origin == nil || origin.Path == "" || r.passesOver(object) {
		return object, nil
	}
	object.File = filepath.Join(folder, origin.Path)
	if _, read := sources[object.File]; !read {
		files, _ := manifest.Loader{Applies: true}.Load([]string{object.File})
		sources[object.File] = cmp.Or(files, &manifest.Manifest{}).Objects
	}
	for _, source := range sources[object.File] {
		if source.Kind == object.Kind && (source.Name == object.Name || len(sources[object.File]) == 1) {
			return object.MadeFrom(source), nil
		}
	}
	return object, nil
}

// patches gives, by KIND/NAME, the objects in the files that were read and are the origin of nothing.
func (d *localDisk) patches(built resmap.ResMap) map[string][]manifest.Object {
	origins, found := map[string]bool{}, map[string][]manifest.Object{}
	for _, made := range built.Resources() {
		if origin, _ := made.GetOrigin(); origin != nil {
			origins[filepath.Join(d.root, origin.Path)] = true
		}
	}
	for _, file := range d.files {
		if origins[file] || isKustomizationName(file) {
			continue
		}
		// A file that does not load is no patch, but one of a ConfigMap, say.
		files, _ := manifest.Loader{Applies: true, Keeps: isPreviewed}.Load([]string{d.asNamed(file)})
		for _, patch := range cmp.Or(files, &manifest.Manifest{}).Objects {
			found[patch.Kind+"/"+patch.Name] = append(found[patch.Kind+"/"+patch.Name], patch)
		}
	}
	return found
}
