package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/await"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
)

// sources reads and writes the objects that a rollout changes.
type sources struct {
	cluster *cluster.Cluster
	// blobs holds their saved versions, by Secret, as far as those have been read.
	blobs map[string][]byte
}

// live is nil if there is none.
func (s sources) live(ctx context.Context, ref string) (*mco.Object, error) {
	kind, name := mco.SplitRef(ref)
	object, err := cluster.Get[mco.Object](ctx, s.cluster, cluster.ChangeKind(kind), "", name)
	if cluster.Absent(err) {
		return nil, nil
	}
	return object, err
}

func (s sources) saved(ctx context.Context, secret string) (object *mco.Object, err error) {
	if s.blobs[secret] == nil {
		if s.blobs[secret], err = record.LoadBlob(ctx, s.cluster, secret); err != nil {
			return nil, fmt.Errorf("reading a saved source: %w", err)
		}
	}
	return mco.As[mco.Object](json.RawMessage(s.blobs[secret]))
}

// restoring is the change that brings the sources back to saved versions.
func (s sources) restoring(ctx context.Context, versions map[string]state.Version) (*change.Change, error) {
	files := &change.Change{}
	for _, ref := range slices.Sorted(maps.Keys(versions)) {
		if versions[ref] == (state.Version{}) {
			files.Delete(ref)
		} else if object, err := s.saved(ctx, versions[ref].Secret); err != nil {
			return nil, err
		} else {
			files.Add(object, "the saved copy")
		}
	}
	return files, nil
}

// writeSource waits for the operator, since the next source may take over the names of this one's configs.
// An undo may put back an object that was rejected, and knows the render to wait for.
func (r *run) writeSource(ctx context.Context, writer cluster.Writer, source state.Source) error {
	kind, name := mco.SplitRef(source.Name)
	deleted := source.After == state.Version{}
	if err := r.sources.writeWhilePaused(ctx, writer, source, r.stillRunning); err != nil || writer.DryRun() || (len(r.record.Undoes) > 0 && !deleted) {
		return err
	}
	return await.Controller(ctx, r.cluster, kind, name, deleted)
}

// writeWhilePaused looks once more, since a source that reaches an unpaused pool goes to all its nodes.
func (s sources) writeWhilePaused(ctx context.Context, writer cluster.Writer, source state.Source, stillRunning func(context.Context) error) error {
	if writer.DryRun() {
		return s.write(ctx, writer, source)
	}
	pools, err := cluster.List[mco.Pool](ctx, s.cluster, cluster.Pools, "")
	if err = errors.Join(err, stillRunning(ctx)); err != nil {
		return err
	}
	kind, name := mco.SplitRef(source.Name)
	selected := map[string]int{}
	for _, secret := range source.Secrets() {
		version, err := s.saved(ctx, secret)
		if err != nil {
			return err
		}
		for _, pool := range pools {
			if !generated.Reaches(version, pool, pools) {
				continue
			} else if !pool.Spec.Paused {
				return fmt.Errorf("pool/%s selects %s, and is not paused; pause it first", pool.Name, mco.Mention(kind, name))
			}
			selected[pool.Name]++
		}
	}
	if err := s.write(ctx, writer, source); err != nil {
		return err
	}
	for pool, versions := range selected {
		// The source enters or leaves this pool by its labels, which the render controller does not notice.
		if versions < len(source.Secrets()) {
			if err := writer.Sync(ctx, pool); err != nil {
				return err
			}
		}
	}
	return nil
}

// write brings a source to its After, unless someone else has changed it.
func (s sources) write(ctx context.Context, writer cluster.Writer, source state.Source) error {
	kindName, name := mco.SplitRef(source.Name)
	kind := cluster.ChangeKind(kindName)
	live, err := s.live(ctx, source.Name)
	switch digest := live.Digest(); {
	case err != nil || digest == source.After.Digest:
		return err
	case digest != source.Before.Digest:
		return fmt.Errorf("someone has changed %s since the plan was made, so it is left alone", mco.Mention(kindName, name))
	case source.After == state.Version{}:
		return writer.Delete(ctx, kind, live)
	}
	wanted, err := s.saved(ctx, source.After.Secret)
	if err != nil {
		return err
	} else if live == nil {
		// The operator names its configs there as it makes them.
		wanted.Finalizers = nil
		if err = withDocument(ctx, writer.Create, kind, wanted); apierrors.IsAlreadyExists(err) {
			return s.write(ctx, writer, source)
		}
		return err
	}
	if suffix, found := live.Annotations[generated.SuffixKey]; found {
		wanted.Annotations = labels.Merge(labels.Set{generated.SuffixKey: suffix}, wanted.Annotations)
	}
	if kindName == mco.KindOSConfig {
		// The builder keeps its place there, and a saved copy would send it back or have it build again.
		wanted.Annotations = maps.Clone(wanted.Annotations)
		for _, key := range []string{mco.CurrentBuildKey, mco.RebuildKey, mco.PreBuiltImageKey} {
			delete(wanted.Annotations, key)
			if value, found := live.Annotations[key]; found {
				wanted.Annotations = labels.Merge(wanted.Annotations, labels.Set{key: value})
			}
		}
	}
	live.Labels, live.Annotations, live.Spec = wanted.Labels, wanted.Annotations, wanted.Spec
	return withDocument(ctx, writer.Update, kind, live)
}

func withDocument(ctx context.Context, write func(context.Context, cluster.Kind, json.RawMessage) error, kind cluster.Kind, object *mco.Object) error {
	document, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return write(ctx, kind, document)
}
