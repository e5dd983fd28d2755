package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func storeOf(c *cluster.Cluster, revision int) record.Store[state.Rollout] {
	return record.Of(c, state.Rollouts, strconv.Itoa(revision))
}

func loadHistory(ctx context.Context, c *cluster.Cluster) (state.History, error) {
	records, err := record.All(ctx, c, state.Rollouts)
	if errors.Is(err, cluster.ErrNotCaptured) {
		return nil, fmt.Errorf("the rollouts' records are %w; add the output of %s", cluster.ErrNotCaptured, c.Advice.Kube("get configmaps -n {name} -o yaml", cluster.OwnNamespace))
	} else if err != nil && !cluster.Absent(err) {
		return nil, fmt.Errorf("reading the rollouts' records: %w", err)
	}
	for _, record := range records {
		if err := usable(c, record); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(records, func(a, b state.Rollout) int { return cmp.Compare(a.Revision, b.Revision) })
	return records, nil
}

func load(ctx context.Context, c *cluster.Cluster, revision int) (state.Rollout, string, error) {
	record, version, err := storeOf(c, revision).LoadVersion(ctx)
	if record == nil {
		return state.Rollout{}, "", cmp.Or(err, fmt.Errorf("the record of revision %d was deleted", revision))
	}
	return *record, version, usable(c, *record)
}

func usable(c *cluster.Cluster, record state.Rollout) error {
	if err := record.Validate(); err != nil {
		return fmt.Errorf("the record of revision %d is damaged: %w; repair or delete it, in %s",
			record.Revision, err, c.Advice.Kube("get configmaps -n {name} -l oc-mco/record=rollout", cluster.OwnNamespace))
	}
	return nil
}

// amend changes a stored record, whoever else is writing it.
func amend(ctx context.Context, c *cluster.Cluster, revision int, change func(*state.Rollout) error) (state.Rollout, string, error) {
	for {
		record, version, err := load(ctx, c, revision)
		if err == nil {
			err = change(&record)
		}
		if err == nil {
			version, err = storeOf(c, revision).Swap(ctx, version, record)
		}
		if !apierrors.IsConflict(err) {
			return record, version, err
		}
	}
}

func (r *run) amend(ctx context.Context, change func(*state.Rollout) error) error {
	record, version, err := amend(ctx, r.cluster, r.record.Revision, func(stored *state.Rollout) error {
		if err := r.mustOwn(*stored); err != nil {
			return err
		}
		return change(stored)
	})
	if err == nil {
		r.record, r.version = record, version
	}
	return err
}

func (r *run) reload(ctx context.Context) error {
	record, version, err := load(ctx, r.cluster, r.record.Revision)
	if err == nil {
		err = r.mustOwn(record)
	}
	if err == nil {
		r.record, r.version = record, version
	}
	return err
}

var errReplaced = errors.New("another run took over")

// mustOwn stops a driver that was away for so long that it was replaced, before its Lease would.
func (r *run) mustOwn(stored state.Rollout) error {
	if r.version != "" && stored.Driver != r.record.Driver {
		return fmt.Errorf("%w: %s", errReplaced, stored.Driver)
	}
	return nil
}

// create stores the objects first, so that no record refers to one that is missing.
func (r *run) create(ctx context.Context) (err error) {
	for _, object := range r.blobs {
		if err := record.SaveBlob(ctx, r.cluster, object); err != nil {
			return err
		}
	}
	r.record.User, r.record.Driver, r.record.Lease = r.cluster.User(ctx), lock.Holder(ctx), r.Locks[0]
	for r.version == "" {
		r.version, err = storeOf(r.cluster, r.record.Revision).Swap(ctx, "", r.record)
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		// It is a rollout of other pools, or our own write whose answer was lost.
		if found, version, err := load(ctx, r.cluster, r.record.Revision); err != nil {
			return err
		} else if found.Driver == r.record.Driver && found.Verb == r.record.Verb {
			r.version = version
		} else {
			r.record.Revision++
		}
	}
	return nil
}

// prune is best effort, since the next rollout tries again.
func (r *run) prune(ctx context.Context) {
	history, err := loadHistory(ctx, r.cluster)
	for _, expired := range history.Expired() {
		history = history.Where(func(other state.Rollout) bool { return other.Revision != expired.Revision })
		for _, secret := range secretsOf(expired) {
			if !slices.ContainsFunc(history, func(other state.Rollout) bool { return slices.Contains(secretsOf(other), secret) }) {
				err = errors.Join(err, record.DeleteBlob(ctx, r.cluster, secret))
			}
		}
		if err == nil {
			err = storeOf(r.cluster, expired.Revision).Delete(ctx)
		}
	}
	if err != nil {
		r.Report("old revisions were not deleted: " + err.Error())
	}
}

func secretsOf(record state.Rollout) (names []string) {
	for _, source := range record.Sources {
		names = append(names, source.Before.Secret, source.After.Secret)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *run) blob(ctx context.Context, name string) (object []byte, err error) {
	if object = r.blobs[name]; object == nil {
		if object, err = record.LoadBlob(ctx, r.cluster, name); err != nil {
			return nil, fmt.Errorf("reading a saved MachineConfig: %w", err)
		}
		r.blobs[name] = object
	}
	return object, nil
}

var (
	recordPermissions = record.Permissions
	blobPermissions   = record.BlobPermissions
)
