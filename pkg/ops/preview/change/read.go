package change

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// maxKeptSize is the most that the objects which can change nodes may hold together. One pool's config holds 1.5 MiB.
const maxKeptSize = 8 << 20

// reader sorts the objects of some files into those that are previewed, those that cannot be, and those that need not be.
type reader struct {
	*Change
	client   advice.Client
	filesDir string
	// mayBeEmpty allows a path without objects, since a change may remove the last one.
	mayBeEmpty bool
	// isBase marks the old files, of which only the names and the texts matter.
	isBase  bool
	unknown []unknown
	// used holds the real paths of the files that kustomize or Butane has read.
	used map[string]bool
	// leftOut is the real path of the base, which may lie among the files.
	leftOut string
	// root is the path that is being read, and building the folder of the kustomization that is being built, if any.
	root, building string
	// size and values count what is kept, and embedded the local files of Butane.
	size, values, aliased int
	embedded              int64
}

func newReader(client advice.Client, filesDir string) *reader {
	return &reader{Change: &Change{}, client: client, filesDir: filesDir, used: map[string]bool{}}
}

func (r *reader) readAll(in Inputs) error {
	for _, folder := range in.Kustomizations {
		r.root = folder
		if err := r.build(folder); err != nil {
			return err
		}
	}
	// A file that one of them uses is not read by itself, whichever path names it.
	surveys := map[string]survey{}
	for _, r.root = range in.Files {
		found, err := r.survey(r.root)
		for _, folder := range found.kustomizations {
			err = cmp.Or(err, r.build(folder))
		}
		if surveys[r.root] = found; err != nil {
			return err
		}
	}
	for _, r.root = range in.Files {
		found := surveys[r.root]
		r.skipLinks(found.links, in.Files)
		err := r.readPath(r.root, in.Stdin)
		if err != nil && (!errors.Is(err, manifest.ErrNoObjects) || (!r.mayBeEmpty && len(found.kustomizations)+len(found.links) == 0)) {
			return err
		}
	}
	return nil
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if r.used[realPath(path)] && isKustomizationName(path) {
		return nil
	}
	objects, err := r.load(path, stdin)
	if err != nil {
		return err
	}
	// Butane goes first, since a file that it embeds is no manifest.
	for _, object := range objects {
		if object.GroupKind == manifest.Butane {
			if err := r.take(object, wrapping{}); err != nil {
				return err
			}
		}
	}
	for _, object := range objects {
		if object.GroupKind != manifest.Butane && (object.File == path || !r.used[realPath(object.File)]) {
			if err := r.take(object, wrapping{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// load keeps only what may matter, so that the rest of a repository costs no memory.
func (r *reader) load(path string, stdin io.Reader) ([]manifest.Object, error) {
	var tooMuch error
	files, err := manifest.Loader{
		Stdin: stdin, Applies: true,
		Skips: func(file string) bool {
			return (len(r.used) > 0 || r.leftOut != "") && (r.used[realPath(file)] || realPath(file) == r.leftOut)
		},
		Keeps: func(object manifest.Object) bool {
			if r.passesOver(object) || tooMuch != nil {
				return false
			}
			tooMuch = r.count(object)
			return tooMuch == nil
		},
	}.Load([]string{path})
	if err != nil || tooMuch != nil {
		return nil, errors.Join(tooMuch, err)
	}
	return slices.Concat(files.Objects, files.Nameless), nil
}

func (r *reader) count(object manifest.Object) error {
	r.size += len(object.JSON) + len(object.Text)
	if r.values += manifest.CountValues(object.JSON); r.size > maxKeptSize || r.values > manifest.MaxValues {
		return fmt.Errorf("with %s, the objects that can change nodes are over the limit of %d MiB or %d values together; preview fewer at a time",
			object.File, maxKeptSize>>20, manifest.MaxValues)
	}
	return nil
}

// passesOver reports an object that cannot touch a node, and notes its kind.
func (r *reader) passesOver(object manifest.Object) bool {
	if isPreviewed(object) || isMisspelt(object) || object.GroupKind == manifest.Butane || isWrapper(object) || whyNotPreviewed(r.client, object) != "" {
		return false
	}
	if object.GroupKind != manifest.Unrendered && object.Kind != "" && !slices.Contains(r.Others, object.Kind) {
		r.Others = append(r.Others, object.Kind)
	}
	return true
}

// isPreviewed leaves out the kinds of other groups that share a name with ours, as Node and Image do.
func isPreviewed(object manifest.Object) bool {
	kind := cluster.ChangeKind(object.Kind)
	shared := kind == cluster.Nodes || kind == cluster.Images || kind == cluster.MachineConfigurations
	return kind.Name != "" && (object.Group == kind.Group || (!shared && !strings.HasSuffix(object.Group, ".k8s.io")))
}

var configFields = regexp.MustCompile(`"(ignition|kernelArguments|machineConfigPoolSelector)"\s*:`)

func isMisspelt(object manifest.Object) bool {
	if object.Kind == "" {
		var header struct{ APIVersion string }
		_ = json.Unmarshal(object.JSON, &header)
		return header.APIVersion == cluster.Configs.GroupVersion().String() || (object.Name != "" && configFields.Match(object.JSON))
	}
	return slices.ContainsFunc(cluster.ChangeKinds, func(kind cluster.Kind) bool {
		return object.Kind != kind.Name && strings.EqualFold(object.Kind, kind.Name) && (object.Group == kind.Group || kind == cluster.Configs)
	})
}

// take adds one object.
func (r *reader) take(object manifest.Object, within wrapping) error {
	if object.Repeated != "" && !r.isBase {
		r.Warnings.Addf("repeated-key", "%s: the key %q is there twice, so only its last value counts; remove one, or put --- between objects",
			object.Where(""), object.Repeated)
	}
	switch {
	case r.passesOver(object):
	case object.GroupKind == manifest.Butane:
		return r.translate(object)
	case isWrapper(object):
		return r.unwrap(object, within)
	case isMisspelt(object) && !r.isBase:
		spelling := mco.KindConfig
		if i := slices.IndexFunc(cluster.ChangeKinds, func(k cluster.Kind) bool { return strings.EqualFold(k.Name, object.Kind) }); i >= 0 {
			spelling = cluster.ChangeKinds[i].Name
		}
		return fmt.Errorf("%s: %s needs kind: %s, with exactly that spelling", object.Where("kind"), cmp.Or(object.Name, "this object"), spelling)
	case whyNotPreviewed(r.client, object) != "":
		r.skip(object, whyNotPreviewed(r.client, object))
		r.unknown[len(r.unknown)-1].wrapped(within)
	case isPreviewed(object):
		return r.keep(object, within)
	}
	return nil
}

func (r *reader) keep(written manifest.Object, within wrapping) error {
	kind := cluster.ChangeKind(written.Kind)
	if within.deletes {
		r.deletions = append(r.deletions, deletion{Edit: mco.Edit{Kind: kind.Name, Name: written.Name, File: written.File, Where: written.Where}})
		return nil
	}
	object := &Object{File: written.File, Document: written.JSON, Where: written.Where, merge: within.merge, outlives: within.outlives}
	object.builtIn, object.unlisted = r.building, r.building == "" && r.liesInKustomization(written.File)
	object.Object = &mco.Object{TypeMeta: kind.TypeMeta()}
	if object.Name = written.Name; !r.isBase {
		remarks, err := validate(written)
		if err != nil {
			return err
		}
		for _, remark := range remarks {
			r.Warnings.Addf(remark.ID, "%s: %s", object.edit().Place(remark.Field), remark.Message)
		}
		// It has just decoded as its own type.
		_ = kjson.Unmarshal(written.JSON, object.Object)
	}
	r.Objects = append(r.Objects, object)
	return nil
}

// realPath tells whether two paths are one file.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isBelow takes real paths, and is true of the folder itself too.
func isBelow(path, folder string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}
