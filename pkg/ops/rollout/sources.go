package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// maxLastApplied is half of what an object's annotations may hold.
const maxLastApplied = 128 << 10

// liveSource is nil if there is none.
func (r *run) liveSource(ctx context.Context, name string) (*mco.Config, error) {
	config, err := cluster.Get[mco.Config](ctx, r.cluster, cluster.Configs, "", name)
	if cluster.Absent(err) {
		return nil, nil
	}
	return config, err
}

// asApplied keeps the live annotations, and the one that a later `oc apply` compares with up to date.
func asApplied(wanted, live *mco.Config, document []byte) *mco.Config {
	config := *wanted
	if config.Annotations = labels.Merge(nil, wanted.Annotations); live != nil {
		config.Annotations = labels.Merge(live.Annotations, wanted.Annotations)
	}
	if delete(config.Annotations, corev1.LastAppliedConfigAnnotation); len(document) < maxLastApplied {
		config.Annotations[corev1.LastAppliedConfigAnnotation] = string(document)
	}
	return &config
}

// keep gives the Version of a config, which may be nil, without what the server adds.
func (r *run) keep(config *mco.Config) (state.Version, error) {
	if config == nil {
		return state.Version{}, nil
	}
	object, err := json.Marshal(&mco.Config{ObjectMeta: metav1.ObjectMeta{Name: config.Name, Labels: config.Labels, Annotations: config.Annotations}, RawSpec: config.RawSpec})
	r.blobs[record.BlobName(object)] = object
	return state.Version{Digest: mco.Digest(config), Secret: record.BlobName(object)}, err
}

// sourceChange is a source before and after. Either may be nil.
type sourceChange struct{ live, wanted *mco.Config }

// planSources records the sources that differ, and returns the labels by which pools select them.
func (r *run) planSources(changes map[string]sourceChange) (labelSets []map[string]string, err error) {
	var owned, generated []error
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		change := changes[name]
		if _, _, rendered := ondisk.SplitRenderedName(name); rendered {
			return nil, fmt.Errorf("machineconfig/%s is a rendered config; change its sources, which %s names", name, r.Advice().MCO("blame pool/NAME"))
		} else if mco.Digest(change.live) == mco.Digest(change.wanted) {
			continue
		}
		before, beforeErr := r.keep(change.live)
		after, afterErr := r.keep(change.wanted)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return nil, err
		}
		r.record.Sources = append(r.record.Sources, state.Source{Name: name, Before: before, After: after})
		if change.wanted != nil {
			labelSets = append(labelSets, change.wanted.Labels)
		}
		if change.live == nil {
			continue
		}
		labelSets = append(labelSets, change.live.Labels)
		owned = append(owned, plan.GitOps("machineconfig", change.live, "pause the pool there, merge the change, and run "+r.Advice().MCO("rollout start pool/NAME").String()))
		if change.live.Generated() {
			generated = append(generated, fmt.Errorf("the operator generates machineconfig/%s, and would put it back; override it with a MachineConfig of your own", name))
		}
	}
	r.Check("generated", errors.Join(generated...))
	r.owned = errors.Join(owned...)
	return labelSets, nil
}

// labelsOf gives the labels of a source before and after.
func (r *run) labelsOf(ctx context.Context, source state.Source) (labelSets []map[string]string, err error) {
	for _, secret := range secretsOf(state.Rollout{Sources: []state.Source{source}}) {
		object, err := r.blob(ctx, secret)
		var header metav1.PartialObjectMetadata
		if err = cmp.Or(err, json.Unmarshal(object, &header)); err != nil {
			return nil, err
		}
		labelSets = append(labelSets, header.Labels)
	}
	return labelSets, nil
}

func selectsAny(pool *mco.Pool, labelSets []map[string]string) bool {
	return slices.ContainsFunc(labelSets, func(set map[string]string) bool { return mco.Selects(pool.Spec.MachineConfigSelector, set) })
}

// write brings a source to its After, unless someone else has changed it.
func (r *run) write(ctx context.Context, writer cluster.Writer, source state.Source) error {
	live, err := r.liveSource(ctx, source.Name)
	switch digest := mco.Digest(live); {
	case err != nil || digest == source.After.Digest:
		return err
	case digest != source.Before.Digest:
		return fmt.Errorf("someone has changed machineconfig/%s since the plan was made, so it is left alone", source.Name)
	case source.After == state.Version{}:
		return writer.Delete(ctx, cluster.Configs, live)
	}
	object, err := r.blob(ctx, source.After.Secret)
	if err != nil {
		return err
	} else if live == nil {
		if err = writer.Create(ctx, cluster.Configs, object); apierrors.IsAlreadyExists(err) {
			return r.write(ctx, writer, source)
		}
		return err
	}
	var wanted mco.Config
	if err := json.Unmarshal(object, &wanted); err != nil {
		return err
	}
	live.Labels, live.Annotations, live.RawSpec = wanted.Labels, wanted.Annotations, wanted.RawSpec
	if object, err = json.Marshal(live); err != nil {
		return err
	}
	return writer.Update(ctx, cluster.Configs, object)
}
