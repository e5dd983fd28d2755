package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/change"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/planning"
)

// maxLastApplied is half of what an object's annotations may hold.
const maxLastApplied = 128 << 10

// sources reads and writes the MachineConfigs that a rollout changes.
type sources struct {
	cluster *cluster.Cluster
	// blobs holds their saved versions, by Secret, as far as those have been read.
	blobs map[string][]byte
}

// live is nil if there is none.
func (s sources) live(ctx context.Context, name string) (*mco.Config, error) {
	config, err := cluster.Get[mco.Config](ctx, s.cluster, cluster.Configs, "", name)
	if cluster.Absent(err) {
		return nil, nil
	}
	return config, err
}

func (s sources) saved(ctx context.Context, secret string) (config *mco.Config, object []byte, err error) {
	if object = s.blobs[secret]; object == nil {
		if object, err = record.LoadBlob(ctx, s.cluster, secret); err != nil {
			return nil, nil, fmt.Errorf("reading a saved MachineConfig: %w", err)
		}
		s.blobs[secret] = object
	}
	config = new(mco.Config)
	err = json.Unmarshal(object, config)
	return config, object, err
}

func (s sources) editsOf(ctx context.Context, files *change.Change) (edits planning.Edits, err error) {
	for _, name := range sets.List(sets.KeySet(files.Configs).Insert(files.Deletes...)) {
		edit := planning.Edit{Name: name}
		if edit.Live, err = s.live(ctx, name); err != nil {
			return nil, err
		} else if !slices.Contains(files.Deletes, name) {
			edit.Wanted = asApplied(files.Configs[name], edit.Live)
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// asApplied keeps the live annotations, and the one that a later `oc apply` compares with up to date.
func asApplied(wanted effects.Proposed, live *mco.Config) *mco.Config {
	config := *wanted.Config
	config.Annotations = labels.Merge(nil, wanted.Annotations)
	if live != nil {
		config.Annotations = labels.Merge(live.Annotations, wanted.Annotations)
	}
	delete(config.Annotations, corev1.LastAppliedConfigAnnotation)
	if len(wanted.Document) < maxLastApplied {
		config.Annotations[corev1.LastAppliedConfigAnnotation] = string(wanted.Document)
	}
	return &config
}

// restoring is the change that brings the sources back to saved versions.
func (s sources) restoring(ctx context.Context, versions map[string]state.Version) (files *change.Change, edits planning.Edits, err error) {
	files = &change.Change{Proposal: effects.Proposal{Configs: map[string]effects.Proposed{}}}
	for name, version := range versions {
		edit := planning.Edit{Name: name}
		if edit.Live, err = s.live(ctx, name); err != nil {
			return nil, nil, err
		}
		if version != (state.Version{}) {
			var document []byte
			if edit.Wanted, document, err = s.saved(ctx, version.Secret); err != nil {
				return nil, nil, err
			}
			files.Configs[name] = effects.Proposed{Config: edit.Wanted, Document: document, Where: func(string) string { return "the saved copy" }}
		} else if edit.Live != nil {
			files.Deletes = append(files.Deletes, name)
		}
		edits = append(edits, edit)
	}
	return files, edits, edits.Validate(s.cluster.Advice)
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
	selected := map[string]int{}
	for _, secret := range source.Secrets() {
		version, _, err := s.saved(ctx, secret)
		if err != nil {
			return err
		}
		for _, pool := range pools {
			if !mco.Selects(pool.Spec.MachineConfigSelector, version.Labels) {
				continue
			} else if !pool.Spec.Paused {
				return fmt.Errorf("pool/%s selects machineconfig/%s, and is not paused; pause it first", pool.Name, source.Name)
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
	live, err := s.live(ctx, source.Name)
	switch digest := mco.Digest(live); {
	case err != nil || digest == source.After.Digest:
		return err
	case digest != source.Before.Digest:
		return fmt.Errorf("someone has changed machineconfig/%s since the plan was made, so it is left alone", source.Name)
	case source.After == state.Version{}:
		return writer.Delete(ctx, cluster.Configs, live)
	}
	wanted, object, err := s.saved(ctx, source.After.Secret)
	if err != nil {
		return err
	} else if live == nil {
		if err = writer.Create(ctx, cluster.Configs, object); apierrors.IsAlreadyExists(err) {
			return s.write(ctx, writer, source)
		}
		return err
	}
	live.Labels, live.Annotations, live.RawSpec = wanted.Labels, wanted.Annotations, wanted.RawSpec
	if object, err = json.Marshal(live); err != nil {
		return err
	}
	return writer.Update(ctx, cluster.Configs, object)
}
