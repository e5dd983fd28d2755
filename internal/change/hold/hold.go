// Package hold pauses pools, cordons nodes and keeps other controllers off them for a job, and gives them back. The owner is written
// in the same patch as the hold, so any run can tell whose it is. Every call may be repeated. Package state reads the owners.
package hold

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Found turns a record's "was paused" or "was cordoned" into the Found of a Pause or Cordon.
func Found(wasHeld bool) state.Owner {
	if wasHeld {
		return state.ByAdmin
	}
	return state.ByNobody
}

// wanted is the state that a rule wants an object to have.
type wanted struct {
	held bool
	// annotations has "" for those to remove.
	annotations map[string]string
}

// patch has only what differs from the object, and is empty if nothing does.
func (w wanted) patch(object metav1.Object, field string, held bool) cluster.Fields {
	patch, annotations := cluster.Fields{}, cluster.Fields{}
	for key, value := range w.annotations {
		switch {
		case object.GetAnnotations()[key] == value:
		case value == "":
			annotations[key] = nil
		default:
			annotations[key] = value
		}
	}
	if len(annotations) > 0 {
		patch["metadata"] = cluster.Fields{"annotations": annotations}
	}
	if w.held != held {
		patch["spec"] = cluster.Fields{field: w.held}
	}
	return patch
}

func write(ctx context.Context, writer cluster.Writer, kind cluster.Kind, seen metav1.Object, patch cluster.Fields) error {
	if len(patch) == 0 {
		return nil
	}
	return writer.Patch(ctx, kind, seen, patch)
}
