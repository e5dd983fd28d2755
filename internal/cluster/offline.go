package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// ErrNotCaptured says that the offline files hold no object of a kind, so that
// nothing is known about it.
var ErrNotCaptured = errors.New("not in the offline files")

type objectKey struct{ namespace, name string }

type offlineFiles struct {
	objects    map[schema.GroupKind]map[objectKey]manifest.Object
	nodeCopies []manifest.Object
	newest     time.Time
	// unopened holds the paths whose pods were passed over, as they are many and seldom needed.
	unopened []string
	// rereadable holds the paths that are no pipes, and withEvents those of them whose Events were passed over.
	rereadable, withEvents []string
	// logs holds a function that reads them, by namespace and container.
	logs sync.Map
	// only, unless it is empty, has the kinds that were read. Whoever asks for another gets it from whole.
	only  []Kind
	whole func() (*offlineFiles, error)
}

// loadOfflineFor leaves the other kinds in the folders of must-gathers unparsed until they are asked for. To read an archive twice would cost too much.
func loadOfflineFor(paths []string, stdin io.Reader, kinds []Kind) (*offlineFiles, error) {
	whole := sync.OnceValues(func() (*offlineFiles, error) { return loadOffline(paths, stdin, nil) })
	if len(kinds) == 0 || slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.IsDir()
	}) {
		return whole()
	}
	files, err := loadOffline(paths, stdin, kinds)
	if err != nil {
		return whole()
	}
	files.only, files.whole = kinds, whole
	return files, nil
}

// holding gives the files in which to look for a kind.
func (c *offlineFiles) holding(kind Kind) (*offlineFiles, error) {
	if len(c.only) == 0 || slices.Contains(c.only, kind) {
		return c, nil
	}
	return c.whole()
}

func loadOffline(paths []string, stdin io.Reader, only []Kind) (*offlineFiles, error) {
	skims := func(place manifest.Place) bool {
		return len(only) > 0 && !slices.ContainsFunc(only, func(kind Kind) bool { return kind.isAt(place) })
	}
	var all manifest.Manifest
	var unopened, rereadables, withEvents []string
	for _, path := range paths {
		info, err := os.Stat(path)
		rereadable := err == nil && (info.IsDir() || info.Mode().IsRegular())
		passedOver, hasEvents := false, false
		files, err := manifest.Loader{Stdin: stdin, Keeps: isOfflineKind, Skims: skims, Opens: func(place manifest.Place) bool {
			if place.Resource == Pods.Resource && place.Namespace != OperatorNamespace {
				passedOver = rereadable
				return !rereadable
			}
			if isEvents(place) {
				hasEvents = rereadable
				return !rereadable && (place.Namespace == OperatorNamespace || place.Namespace == metav1.NamespaceDefault)
			}
			return holdsOfflineKind(place)
		}}.Load([]string{path})
		if rereadable {
			rereadables = append(rereadables, path)
		}
		if hasEvents {
			withEvents = append(withEvents, path)
		}
		if passedOver {
			unopened = append(unopened, path)
		}
		if errors.Is(err, manifest.ErrNoObjects) && passedOver {
			continue
		} else if err != nil {
			return nil, err
		}
		all.Merge(files)
	}
	files, err := indexFiles(&all, unopened)
	if err != nil {
		return nil, err
	}
	files.rereadable, files.withEvents = rereadables, withEvents
	return files, nil
}

func (k Kind) isAt(place manifest.Place) bool {
	return k.Group == place.Group && k.Resource == place.Resource
}

func holdsOfflineKind(place manifest.Place) bool {
	for kind, namespace := range offlineKinds {
		if kind.isAt(place) {
			return namespace == "" || namespace == place.Namespace
		}
	}
	return false
}

func isOfflineKind(object manifest.Object) bool {
	for kind := range offlineKinds {
		if kind.GroupKind() == object.GroupKind {
			return true
		}
	}
	return object.Kind == ""
}

// podsNaming goes back for those of the pods that were passed over which may be on the nodes.
func (c *offlineFiles) podsNaming(nodes []string) ([]manifest.Object, error) {
	c, err := c.holding(Pods)
	if err != nil {
		return nil, err
	}
	files := &manifest.Manifest{}
	for _, path := range c.unopened {
		found, err := manifest.Loader{
			Opens: func(place manifest.Place) bool { return place.Resource == Pods.Resource },
			Keeps: func(object manifest.Object) bool { return object.GroupKind == Pods.GroupKind() },
			Parses: func(text []byte) bool {
				return slices.ContainsFunc(nodes, func(node string) bool { return bytes.Contains(text, []byte(node)) })
			},
		}.Load([]string{path})
		files.Lists = append(files.Lists, Pods.GroupKind())
		if err == nil {
			files.Merge(found)
		} else if !errors.Is(err, manifest.ErrNoObjects) {
			return nil, err
		}
	}
	kept, _ := c.list(Pods, "")
	pods, err := indexFiles(&manifest.Manifest{Objects: append(kept, files.Objects...), Lists: files.Lists}, nil)
	if err != nil {
		return nil, err
	}
	return pods.list(Pods, "")
}

func indexFiles(files *manifest.Manifest, unopened []string) (*offlineFiles, error) {
	c := &offlineFiles{newest: files.Newest, unopened: unopened, objects: map[schema.GroupKind]map[objectKey]manifest.Object{}}
	for _, kind := range files.Lists {
		c.objects[kind] = map[objectKey]manifest.Object{}
	}
	for _, object := range files.Objects {
		// A node's copy of a config does not mean that the cluster has it.
		if object.Kind == "" || strings.Contains(object.File, "machine_config_ondisk") {
			c.nodeCopies = append(c.nodeCopies, object)
			continue
		}
		if c.objects[object.GroupKind] == nil {
			c.objects[object.GroupKind] = map[objectKey]manifest.Object{}
		}
		key := objectKey{object.Namespace, object.Name}
		if earlier, found := c.objects[object.GroupKind][key]; found {
			order, known := compareVersions(earlier, object)
			if !known && decides(object.GroupKind) && !sameContent(earlier, object) {
				return nil, fmt.Errorf("%s/%s is in both %s and %s with different content; leave one out", object.Kind, object.Name, earlier.File, object.File)
			} else if order > 0 {
				continue
			}
		}
		c.objects[object.GroupKind][key] = object
	}
	return c, nil
}

// compareVersions orders two readings of one object, as a long must-gather takes.
func compareVersions(a, b manifest.Object) (order int, known bool) {
	var first, second struct {
		Metadata struct {
			UID             string
			ResourceVersion uint64 `json:",string"`
		}
	}
	if json.Unmarshal(a.JSON, &first) != nil || json.Unmarshal(b.JSON, &second) != nil ||
		first.Metadata.UID == "" || first.Metadata.UID != second.Metadata.UID {
		return 0, false
	}
	order = cmp.Compare(first.Metadata.ResourceVersion, second.Metadata.ResourceVersion)
	return order, order != 0
}

// decides reports whether two versions of an object would give two plans.
// Other kinds change all the time, and a must-gather holds some twice.
func decides(kind schema.GroupKind) bool {
	return slices.ContainsFunc(append([]Kind{Configs, Pools, MachineSets, Secrets}, GeneratingKinds...), func(k Kind) bool { return k.GroupKind() == kind })
}

func sameContent(a, b manifest.Object) bool {
	var first, second struct{ Spec, Data, StringData any }
	return json.Unmarshal(a.JSON, &first) == nil && json.Unmarshal(b.JSON, &second) == nil && reflect.DeepEqual(first, second)
}

func (c *offlineFiles) list(kind Kind, namespace string) ([]manifest.Object, error) {
	c, err := c.holding(kind)
	if err != nil {
		return nil, err
	} else if kind == Events {
		return c.events(namespace)
	}
	return c.listKept(kind, namespace)
}

func (c *offlineFiles) listKept(kind Kind, namespace string) ([]manifest.Object, error) {
	objects, captured := c.objects[kind.GroupKind()]
	if !captured {
		return nil, fmt.Errorf("%s are %w", kind.Resource, ErrNotCaptured)
	}
	var matching []manifest.Object
	for key, object := range objects {
		// A manifest written by hand often leaves its namespace out.
		if namespace == "" || key.namespace == "" || key.namespace == namespace {
			matching = append(matching, object)
		}
	}
	if len(matching) == 0 && len(objects) > 0 {
		return nil, fmt.Errorf("%s of %s are %w", kind.Resource, namespace, ErrNotCaptured)
	}
	slices.SortFunc(matching, func(a, b manifest.Object) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	return matching, nil
}

func (c *offlineFiles) get(kind Kind, namespace, name string) (manifest.Object, error) {
	c, err := c.holding(kind)
	if err != nil {
		return manifest.Object{}, err
	} else if object, found := c.objects[kind.GroupKind()][objectKey{namespace, name}]; found {
		return object, nil
	}
	objects, err := c.list(kind, namespace)
	if err != nil {
		return manifest.Object{}, err
	}
	found := slices.IndexFunc(objects, func(o manifest.Object) bool { return o.Name == name })
	if found < 0 {
		return manifest.Object{}, apierrors.NewNotFound(kind.GroupResource(), name)
	}
	return objects[found], nil
}

// ConfigLoader reads files, and of a must-gather only the MachineConfigs.
func ConfigLoader(stdin io.Reader) manifest.Loader {
	return manifest.Loader{Stdin: stdin, Opens: func(place manifest.Place) bool { return place.Resource == Configs.Resource }}
}
