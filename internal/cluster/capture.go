package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/manifest"
)

// ErrNotCaptured says that the offline files hold no object of a kind, so that
// nothing is known about it.
var ErrNotCaptured = errors.New("not in the offline files")

type objectKey struct{ namespace, name string }

type capture struct {
	objects    map[schema.GroupKind]map[objectKey]manifest.Object
	nodeCopies []manifest.Object
}

func newCapture(files *manifest.Manifest) (*capture, error) {
	c := &capture{objects: map[schema.GroupKind]map[objectKey]manifest.Object{}}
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
		if earlier, found := c.objects[object.GroupKind][key]; found && decides(object.GroupKind) && !sameContent(earlier, object) {
			return nil, fmt.Errorf("%s/%s is in both %s and %s with different content; leave one out", object.Kind, object.Name, earlier.File, object.File)
		}
		c.objects[object.GroupKind][key] = object
	}
	return c, nil
}

// decides reports whether two versions of an object would give two plans.
// Other kinds change all the time, and a must-gather holds some twice.
func decides(kind schema.GroupKind) bool {
	return slices.ContainsFunc([]Kind{Configs, Pools, MachineSets, Secrets}, func(k Kind) bool { return k.GroupKind() == kind })
}

func sameContent(a, b manifest.Object) bool {
	var first, second struct{ Spec, Data, StringData any }
	return json.Unmarshal(a.JSON, &first) == nil && json.Unmarshal(b.JSON, &second) == nil && reflect.DeepEqual(first, second)
}

func (c *capture) list(kind Kind, namespace string) ([]manifest.Object, error) {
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
	slices.SortFunc(matching, func(a, b manifest.Object) int { return cmp.Compare(a.Name, b.Name) })
	return matching, nil
}

func (c *capture) get(kind Kind, namespace, name string) (manifest.Object, error) {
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
