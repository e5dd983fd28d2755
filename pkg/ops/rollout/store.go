package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/change/lock"
	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

func storeOf(c *cluster.Cluster, number int) record.Store[state.Rollout] {
	return record.Of(c, state.Rollouts, strconv.Itoa(number))
}

func loadHistory(ctx context.Context, c *cluster.Cluster) (state.History, error) {
	records, err := record.All(ctx, c, state.Rollouts)
	if errors.Is(err, cluster.ErrNotCaptured) {
		return nil, fmt.Errorf("the rollouts' records are %w; add the output of %s",
			cluster.ErrNotCaptured, c.Advice.Kube("get configmaps -n {name} -o yaml", cluster.OwnNamespace))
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

func load(ctx context.Context, c *cluster.Cluster, number int) (state.Rollout, string, error) {
	record, version, err := storeOf(c, number).LoadVersion(ctx)
	if record == nil {
		return state.Rollout{}, "", cmp.Or(err, fmt.Errorf("the record of revision %d was deleted", number))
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
func amend(ctx context.Context, c *cluster.Cluster, number int, change func(*state.Rollout) error) (r state.Rollout, version string, err error) {
	err = retry.Policy{If: apierrors.IsConflict, Delay: 10 * time.Millisecond, MaxDelay: 200 * time.Millisecond}.Do(ctx, func(ctx context.Context) error {
		if r, version, err = load(ctx, c, number); err == nil {
			err = change(&r)
		}
		if err == nil {
			version, err = storeOf(c, number).Swap(ctx, version, r)
		}
		return err
	})
	return r, version, err
}

// prune is best effort, since the next rollout tries again.
func prune(ctx context.Context, c *cluster.Cluster, report func(string)) {
	history, err := loadHistory(ctx, c)
	for _, expired := range history.Expired() {
		history = history.Where(func(other state.Rollout) bool { return other.Revision != expired.Revision })
		for _, secret := range secretsOf(expired) {
			if !slices.Contains(secretsOf(history...), secret) {
				err = errors.Join(err, record.DeleteBlob(ctx, c, secret))
			}
		}
		if err == nil {
			err = storeOf(c, expired.Revision).Delete(ctx)
		}
	}
	if err != nil {
		report("old revisions were not deleted: " + err.Error())
	}
}

func secretsOf(revisions ...state.Rollout) (names []string) {
	for _, r := range revisions {
		if r.Webhook != "" {
			names = append(names, r.Webhook)
		}
		for _, source := range r.Sources {
			names = append(names, source.Secrets()...)
		}
	}
	return names
}

var errReplaced = errors.New("another run took over")

// revision is a record that this process drives, as it last read or wrote it.
type revision struct {
	*env
	record state.Rollout
	// version is that of the stored record, and "" until there is one.
	version string
}

// create stores the objects first, so that no record refers to one that is missing.
func (v *revision) create(ctx context.Context, blobs map[string][]byte) (err error) {
	for _, object := range blobs {
		if err := record.SaveBlob(ctx, v.cluster, object); err != nil {
			return err
		}
	}
	v.record.User = v.cluster.User(ctx)
	v.record.Driver, v.record.Lease = lock.Holder(ctx), v.Locks[0]
	for v.version == "" {
		v.version, err = storeOf(v.cluster, v.record.Revision).Swap(ctx, "", v.record)
		if err == nil {
			break
		} else if !apierrors.IsAlreadyExists(err) {
			return err
		}
		// It is a rollout of other pools, or our own write whose answer was lost.
		if found, version, err := load(ctx, v.cluster, v.record.Revision); err != nil {
			return err
		} else if found.Driver == v.record.Driver && found.Verb == v.record.Verb {
			v.version = version
		} else {
			v.record.Revision++
		}
	}
	v.tellOfStart()
	return nil
}

func (v *revision) amend(ctx context.Context, change func(*state.Rollout) error) error {
	return v.adopt(amend(ctx, v.cluster, v.record.Revision, func(stored *state.Rollout) error {
		if err := v.mustOwn(*stored); err != nil {
			return err
		}
		return change(stored)
	}))
}

func (v *revision) reload(ctx context.Context) error {
	stored, version, err := load(ctx, v.cluster, v.record.Revision)
	return v.adopt(stored, version, cmp.Or(err, v.mustOwn(stored)))
}

func (v *revision) adopt(stored state.Rollout, version string, err error) error {
	if err == nil {
		v.record, v.version = stored, version
	}
	return err
}

// mustOwn stops a driver that was away for so long that it was replaced, before its Lease would.
func (v *revision) mustOwn(stored state.Rollout) error {
	if v.version != "" && stored.Driver != v.record.Driver {
		return fmt.Errorf("%w: %s", errReplaced, stored.Driver)
	}
	return nil
}

func (v *revision) stillRunning(ctx context.Context) error {
	if err := v.reload(ctx); err != nil || v.record.Phase == state.Running {
		return err
	}
	return outcomeOf(v.record)
}

func (v *revision) release(ctx context.Context) error {
	return v.amend(ctx, func(r *state.Rollout) error { return release(ctx, v.cluster, r) })
}
