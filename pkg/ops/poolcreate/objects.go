package poolcreate

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

var waves = map[cluster.Kind]int{cluster.Configs: 0, cluster.Pools: 1, cluster.Secrets: 2, cluster.MachineSets: 3}

// add plans to create an object, unless it is there. differs says how one of its name is not it, or "".
func add[T any](ctx context.Context, w *workflow, kind cluster.Kind, wanted any, differs func(existing *T) string) (created bool, err error) {
	object := &unstructured.Unstructured{}
	document, err := json.Marshal(wanted)
	if err == nil {
		err = object.UnmarshalJSON(document)
	}
	if err != nil {
		return false, err
	}
	name := strings.ToLower(kind.Name) + "/" + object.GetName()
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{"argocd.argoproj.io/sync-wave": strconv.Itoa(waves[kind])}))
	// The sync wave is only for what is printed.
	printed, err := cluster.WithoutServerFields(object).MarshalJSON()
	if err != nil {
		return false, err
	}
	w.result.Objects = append(w.result.Objects, printed)
	look := func(ctx context.Context) (found bool, err error) {
		existing, err := cluster.Get[T](ctx, w.cluster, kind, object.GetNamespace(), object.GetName())
		if cluster.Absent(err) {
			return false, nil
		} else if err == nil && differs(existing) != "" {
			err = fmt.Errorf("%s exists and %s, and this never overwrites; pick another name, or delete it first", name, differs(existing))
		}
		return true, err
	}
	if found, err := look(ctx); err != nil {
		return false, fmt.Errorf("nothing was changed: %w", err)
	} else if found {
		w.Notef("%s is there already.", name)
		return false, nil
	}
	w.result.Created = append(w.result.Created, name)
	w.AddWrite("Create "+name, func(ctx context.Context, writer cluster.Writer) error {
		err := writer.Create(ctx, kind, document)
		if apierrors.IsAlreadyExists(err) {
			_, err = look(ctx)
		}
		return err
	}, kind.Permissions(object.GetNamespace(), "create"))
	return true, nil
}

func unless(same bool, difference string) string {
	if same {
		return ""
	}
	return difference
}
