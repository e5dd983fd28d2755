package record

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// finishedLasts bounds how long a killed run can be taken for the run that the user has just asked for.
const finishedLasts = time.Hour

// FinishedNote is what a plan says of a job that Finished shows to be done.
const FinishedNote = "An interrupted run has already finished this, so nothing is done again. To do it a second time, run the command once more."

// Finished marks a job as done before its last write, until the caller has its result. Without the mark, a run that is
// killed in between leaves nothing unfinished, and the same command would do the job again. A nil Finished does nothing.
type Finished[T any] struct {
	// NeverExpires is for a result that itself says which run it is of.
	NeverExpires bool

	store  Store[finished[T]]
	stored bool
}

type finished[T any] struct {
	Time   time.Time `json:"time"`
	Result T         `json:"result"`
}

// FinishedOf is the mark of a command, which is any text that tells its job from others.
func FinishedOf[T any](c *cluster.Cluster, command string) *Finished[T] {
	kind := state.Kind[finished[T]]{Name: state.FinishedKind, Version: 1}
	return &Finished[T]{store: Of(c, kind, ondisk.Checksum([]byte(command))[:16])}
}

// Save needs the plan to hold a Lease.
func (f *Finished[T]) Save(ctx context.Context, result T) error {
	if f == nil {
		return nil
	}
	f.stored = true
	return f.store.Save(ctx, finished[T]{f.store.cluster.Now(), result})
}

// Load finds a result only if a run was cut off. It finds none for a user who may not read the records, and so can only plan.
func (f *Finished[T]) Load(ctx context.Context) (result T, found bool, _ error) {
	mark, err := f.store.Load(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return result, false, fmt.Errorf("reading whether an interrupted run has already finished this: %w", err)
	}
	f.stored = mark != nil
	if mark == nil || (!f.NeverExpires && f.store.cluster.Now().Sub(mark.Time) > finishedLasts) {
		return result, false, nil
	}
	return mark.Result, true, nil
}

// Discard is the last thing that a successful run does. If it fails, the next run of the command says FinishedNote.
func (f *Finished[T]) Discard(ctx context.Context) {
	if f != nil && f.stored {
		_ = f.store.Delete(ctx)
	}
}
