package change

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// merge says what becomes of the fields that the cluster's object has, and a file leaves out.
// The zero value removes those that the last oc apply has set.
type merge int

const (
	// adding removes none, as an ACM policy with musthave does.
	adding merge = iota + 1
	// replacing removes all of the spec and the labels.
	replacing
	// undoing is replacing, but of an object that the cluster has made it takes back only the registries.
	undoing
	// exactly is for an object that we have made or saved ourselves.
	exactly
)

// maxLastApplied is half of what an object's annotations may hold.
const maxLastApplied = 128 << 10

// applied is what a manifest has a say in. A null removes a field.
type applied struct {
	Metadata struct {
		Labels      json.RawMessage `json:"labels,omitempty"`
		Annotations json.RawMessage `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec,omitempty"`
}

func appliedPart(document []byte) []byte {
	var part applied
	// A document that does not decode has set nothing.
	_ = kjson.Unmarshal(document, &part)
	data, _ := json.Marshal(part)
	return data
}

// mergedInto gives the object as the API server would store it. Live is nil if there is none.
// Kept lists the fields that stay only because nothing says who has set them.
func (o *Object) mergedInto(live *mco.Object) (merged *mco.Object, kept []string, err error) {
	if o.merge == exactly {
		return o.Object, nil, nil
	}
	isNew := live == nil
	if isNew {
		live = &mco.Object{TypeMeta: o.TypeMeta}
		live.Name = o.Name
	}
	current, err := json.Marshal(live)
	if err != nil {
		return nil, nil, err
	}
	original, known := o.lastApplied(live)
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(appliedPart(original), appliedPart(o.Document), current)
	if err != nil {
		return nil, nil, err
	}
	if current, err = jsonpatch.MergePatch(current, patch); err != nil {
		return nil, nil, err
	} else if merged, err = mco.As[mco.Object](json.RawMessage(current)); err != nil {
		return nil, nil, err
	}
	if isNew {
		// A new object gets "" for a label that has no value.
		merged.Labels = o.Labels
	}
	// A later oc apply goes by this.
	if delete(merged.Annotations, corev1.LastAppliedConfigAnnotation); len(o.Document) < maxLastApplied {
		merged.Annotations = labels.Merge(merged.Annotations, labels.Set{corev1.LastAppliedConfigAnnotation: string(o.Document)})
	}
	if !known && !o.isShared() {
		kept = leftOut("spec", mco.WithoutBlanks(mco.SpecOf[any](merged)), mco.SpecOf[any](o.Object))
	}
	return merged, kept, nil
}

// isShared reports an object that the cluster has made, of which a file usually gives only a part.
func (o *Object) isShared() bool {
	return slices.Contains([]string{mco.KindPool, mco.KindNode, mco.KindImage, mco.KindMachineConfiguration}, o.Kind)
}

// lastApplied is the document whose fields are removed unless the file has them too.
func (o *Object) lastApplied(live *mco.Object) (document []byte, known bool) {
	annotation := live.Annotations[corev1.LastAppliedConfigAnnotation]
	whole := func(labels map[string]string) []byte {
		data, _ := json.Marshal(mco.Object{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: live.Spec})
		return data
	}
	switch {
	case o.merge == adding:
		return nil, true
	case o.merge == replacing && o.isShared():
		return whole(nil), true
	case o.merge == undoing && o.Kind == mco.KindImage:
		return fmt.Appendf(nil, `{"spec":{"registrySources":%s}}`, cmp.Or(string(mco.SpecOf[map[string]json.RawMessage](live)["registrySources"]), "{}")), true
	case o.merge == replacing || (o.merge == undoing && !o.isShared()):
		return whole(live.Labels), true
	case annotation != "":
		return []byte(annotation), true
	case o.earlier != nil:
		return o.earlier, true
	case (mco.GitOpsOwner(live) != "" || isOurs(live)) && !o.isShared():
		// It has one owner, who removes what the file no longer sets.
		return whole(nil), true
	}
	return nil, false
}

func isOurs(live *mco.Object) bool {
	return live.Labels[machineapi.PoolKey] != "" ||
		slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == cluster.FieldManager })
}

// leftOut names the fields of a tree that a written one lacks, and that hold more than a default.
func leftOut(field string, tree, written any) (fields []string) {
	children, isMap := tree.(map[string]any)
	if written == nil && tree != nil && !reflect.ValueOf(tree).IsZero() && tree != "0" {
		if !isMap || slices.ContainsFunc(slices.Collect(maps.Values(children)), func(child any) bool { return leftOut("", child, nil) != nil }) {
			return []string{field}
		}
	}
	if own, isOwnMap := written.(map[string]any); isMap && isOwnMap {
		for _, key := range slices.Sorted(maps.Keys(children)) {
			fields = append(fields, leftOut(field+"."+key, children[key], own[key])...)
		}
	}
	return fields
}
