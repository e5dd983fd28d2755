package change

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

func isKustomizationName(file string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file))
}

// topKustomizations lists the folders at or below a path whose kustomization no other one there uses.
func topKustomizations(path string) (folders []string, err error) {
	if path == manifest.Stdin || !exists(path) {
		return nil, nil
	}
	used := map[string]bool{}
	err = filepath.WalkDir(withSeparator(path), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && manifest.Hidden(entry.Name()) && filepath.Clean(file) != filepath.Clean(path):
			return filepath.SkipDir
		case entry.IsDir() || !isKustomizationName(file):
			return nil
		}
		var kustomization struct {
			Kind                         string
			Resources, Bases, Components []string
		}
		// The build says what is wrong with one that does not parse.
		if data, err := readWithinLimits(file); err == nil {
			_ = yaml.Unmarshal(data, &kustomization)
		}
		for _, name := range slices.Concat(kustomization.Resources, kustomization.Bases, kustomization.Components) {
			if folder := filepath.Join(filepath.Dir(file), name); folder != filepath.Dir(file) {
				used[realPath(folder)] = true
			}
		}
		if kustomization.Kind != types.ComponentKind {
			folders = append(folders, filepath.Dir(file))
		}
		return nil
	})
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return used[realPath(folder)] }), err
}

// withSeparator makes a walk follow a link to the folder itself.
func withSeparator(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path + string(filepath.Separator)
	}
	return path
}

func readWithinLimits(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, manifest.MaxAppliedSize+1))
	if err != nil {
		return nil, err
	} else if err := manifest.CheckApplied(name, data); err != nil {
		return nil, err
	}
	for document := range bytes.SplitSeq(data, []byte("\n---")) {
		// A file that is no YAML may be meant for a ConfigMap.
		if err := manifest.CheckAliases(document); errors.Is(err, manifest.ErrAliasBomb) {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return data, nil
}

// build does as oc apply -k does, but fetches nothing and runs no program.
func (r *reader) build(folder string) error {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return fmt.Errorf("-k takes a folder on this machine with a kustomization.yaml in it, and %s is none", folder)
	}
	disk := &localDisk{FileSystem: filesys.MakeFsOnDisk(), reader: r, folder: folder, root: realPath(folder)}
	unknownBefore := len(r.unknown)
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
	switch {
	case disk.refusal != nil:
		return disk.refusal
	case err != nil && len(r.unknown) > unknownBefore:
		// It needs a part that was left out, and that part is named.
		return nil
	case err != nil:
		return fmt.Errorf("kustomize cannot build %s: %w", folder, err)
	}
	sources := map[string][]manifest.Object{}
	for _, made := range built.Resources() {
		object, err := r.objectOf(made, folder, sources)
		if err != nil {
			return err
		} else if r.passesOver(object) {
			continue
		} else if err := errors.Join(r.count(object), r.take(object, wrapping{})); err != nil {
			return err
		}
	}
	return nil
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

// localDisk is what kustomize reads through. It keeps to the limits, and takes out of a kustomization what would need a network or a program.
type localDisk struct {
	filesys.FileSystem
	*reader
	// folder is as the user has named it, and root is its real path.
	folder, root string
	// size and values count what has been read, and refusal is the first limit that was broken. Kustomize would hide that error in others.
	size, values int
	refusal      error
}

// ReadFile implements filesys.FileSystem.
func (d *localDisk) ReadFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a file", name))
	}
	data, err := readWithinLimits(name)
	if d.size, d.values = d.size+len(data), d.values+manifest.CountValues(data); d.size > manifest.MaxAppliedSize || d.values > maxBuiltValues {
		err = fmt.Errorf("the files of %s are over the limit of %d MiB or %d lines and values for one kustomization; "+
			"name a smaller one, or build it yourself and give the result with -f", d.folder, manifest.MaxAppliedSize>>20, maxBuiltValues)
	}
	if err != nil {
		d.refusal = cmp.Or(d.refusal, err)
		return nil, err
	}
	d.used[realPath(name)] = true
	if isKustomizationName(name) {
		return d.keepLocal(name, data), nil
	} else if bytes.Contains(data, []byte("builtin")) && remoteInConfig.Match(data) {
		d.leaveOut(name, "it names a URL, which is never fetched")
		return nil, errors.New("it names a URL")
	}
	return data, nil
}

// maxBuiltValues is lower than other limits, since kustomize keeps every object as a tree, and copies those.
const maxBuiltValues = 100_000

var (
	// remote matches all that kustomize takes for a URL or a git repository.
	remote = regexp.MustCompile(`(?i)^(git::|github\.com[/:]|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@)`)
	// remoteInConfig matches a URL where the config of a built-in plugin takes a file.
	remoteInConfig = regexp.MustCompile(`(?i)(\b(paths?|files|envs?|\w+FilePath)["']?\s*:[\s\["']*|-\s+["']?|,\s*["']?)([\w.-]+=)?https?://`)
	fileFields     = []string{"resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge", "patches", "patchesJson6902",
		"replacements", "generators", "transformers", "validators", "configMapGenerator", "secretGenerator", "openapi"}
)

func (d *localDisk) leaveOut(file, why string) {
	if inside, err := filepath.Rel(d.root, file); err == nil {
		file = filepath.Join(d.folder, inside)
	}
	why += "; build it yourself, as in " + d.client.Kube("kustomize DIR").Into(d.client.MCO("preview -f -")).String()
	d.skip(manifest.Object{GroupKind: schema.GroupKind{Kind: "Kustomization"}, File: file}, why)
}

func (d *localDisk) keepLocal(name string, data []byte) []byte {
	var fields map[string]any
	if yaml.Unmarshal(data, &fields) != nil || fields == nil {
		return data
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		// Kustomize takes a field's name in any case.
		is := func(names ...string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		}
		entries, isList := fields[key].([]any)
		switch {
		case is("helmCharts", "helmChartInflationGenerator"):
			d.leaveOut(name, "it has Helm charts, which are not rendered")
			delete(fields, key)
		case !is(fileFields...):
		case !isList && firstRemote(fields[key]) != "":
			d.leaveOut(name, "it takes "+firstRemote(fields[key])+" from elsewhere, which is never fetched")
			delete(fields, key)
		case isList:
			fields[key] = slices.DeleteFunc(entries, func(entry any) bool {
				if address := firstRemote(entry); address != "" {
					d.leaveOut(name, "it takes "+address+" from elsewhere, which is never fetched")
					return true
				} else if is("generators", "transformers", "validators") && d.isPlugin(filepath.Dir(name), entry) {
					d.leaveOut(name, "it needs a plugin, which is never run")
					return true
				}
				return false
			})
		}
	}
	if filepath.Dir(name) == d.root {
		fields["buildMetadata"] = []string{types.OriginAnnotations}
	}
	// It came from JSON.
	data, _ = json.Marshal(fields)
	return data
}

// firstRemote looks at an entry of a kustomization, and at those of its fields that name files.
func firstRemote(entry any) string {
	switch value := entry.(type) {
	case string:
		_, file, named := strings.Cut(value, "=")
		if remote.MatchString(value) || (named && remote.MatchString(file)) {
			return value
		} else if strings.Contains(value, "builtin") && remoteInConfig.MatchString(value) {
			return "a file"
		}
	case []any:
		for _, item := range value {
			if address := firstRemote(item); address != "" {
				return address
			}
		}
	case map[string]any:
		for key, child := range value {
			if slices.Contains([]string{"path", "files", "env", "envs"}, strings.ToLower(key)) && firstRemote(child) != "" {
				return firstRemote(child)
			}
		}
	}
	return ""
}

func (d *localDisk) isPlugin(folder string, entry any) bool {
	text, _ := entry.(string)
	if file := filepath.Join(folder, text); exists(file) {
		data, err := readWithinLimits(file)
		if text = string(data); err != nil {
			return false
		}
		d.used[realPath(file)] = true
	}
	return strings.Contains(text, "apiVersion") && !strings.Contains(text, konfig.BuiltinPluginApiVersion)
}
