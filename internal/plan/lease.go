package plan

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	leaseDuration = 15 * time.Second
	leaseRenewal  = 3 * time.Second
)

var errLeaseLost = errors.New("another run took over")

// ErrLeaseHeld says that another run is alive.
var ErrLeaseHeld = errors.New("wait for it to finish")

// LockFor names the Lease that guards a node: its pool's, or the one that
// masters and arbiters share.
func LockFor(s *mco.Snapshot, node mco.Node) string {
	if pool := s.PoolOf(node); pool != nil && !node.ControlPlane() {
		return PoolLock(pool.Name)
	} else if !node.ControlPlane() {
		return "node-" + node.Name
	}
	return "control-plane"
}

// PoolLock is LockFor a pool of workers.
func PoolLock(pool string) string { return "pool-" + pool }

// lease is not client-go's leader election, which gives up when the API is
// away. A single-node cluster takes the API down in the middle of a reset.
type lease struct {
	client       coordinationclient.LeaseInterface
	name, holder string
}

// lock takes the plan's Leases and keeps them until release is called.
func (p *Plan) lock(ctx context.Context, lose context.CancelCauseFunc) (release func(), err error) {
	// The Leases outlast ctx, to cover the tidying up.
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	var holders sync.WaitGroup
	release = func() {
		stop()
		holders.Wait()
	}
	if len(p.Locks) == 0 {
		return release, nil
	}
	if err := p.Retry(ctx, func(ctx context.Context) error { return ensureNamespace(ctx, p.cluster) }); err != nil {
		return release, err
	}
	workstation, _ := os.Hostname()
	holder := fmt.Sprintf("process %d on %s (%s)", os.Getpid(), workstation, rand.String(5))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(p.Locks))) {
		l := lease{p.cluster.Core.CoordinationV1().Leases(cluster.OwnNamespace), name, holder}
		if err := p.Retry(ctx, func(ctx context.Context) error { return l.acquire(ctx, p.Report) }); err != nil {
			return release, err
		}
		holders.Go(func() { l.hold(holding, lose) })
	}
	return release, nil
}

// acquire tells a dead holder from a live one by watching for a renewal, since
// workstations' clocks cannot be compared.
func (l lease) acquire(ctx context.Context, report func(string)) error {
	var first *coordinationv1.Lease
	for began := time.Now(); ; {
		found, err := l.client.Get(ctx, l.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			_, err = l.client.Create(ctx, l.claim(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}}), metav1.CreateOptions{FieldManager: cluster.FieldManager})
			if apierrors.IsAlreadyExists(err) {
				continue
			}
			return err
		case err != nil || holderOf(found) == l.holder:
			return err
		case first == nil:
			first = found
			report(fmt.Sprintf("lease %s is held by %s; waiting up to %s to see if that is alive", l.name, holderOf(found), durationOf(found)))
		case found.ResourceVersion != first.ResourceVersion:
			return fmt.Errorf("%s is at work here and holds lease %s/%s; %w", holderOf(found), cluster.OwnNamespace, l.name, ErrLeaseHeld)
		case time.Since(began) > durationOf(found):
			_, err = l.client.Update(ctx, l.claim(found), metav1.UpdateOptions{FieldManager: cluster.FieldManager})
			return err
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// hold renews until ctx ends, then deletes the Lease. A failed request is only
// tried again: while the API is away nobody else can take the Lease either.
func (l lease) hold(ctx context.Context, lose context.CancelCauseFunc) {
	for done := false; !done; {
		select {
		case <-time.After(leaseRenewal):
		case <-ctx.Done():
			done = true
		}
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseDuration/2)
		found, err := l.client.Get(attempt, l.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err) || (err == nil && holderOf(found) != l.holder):
			lose(fmt.Errorf("%w: lease %s/%s is no longer ours", errLeaseLost, cluster.OwnNamespace, l.name))
			done = true
		case err != nil:
		case done:
			_ = l.client.Delete(attempt, l.name, *metav1.NewRVDeletionPrecondition(found.ResourceVersion))
		default:
			_, _ = l.client.Update(attempt, l.claim(found), metav1.UpdateOptions{FieldManager: cluster.FieldManager})
		}
		cancel()
	}
}

func (l lease) claim(object *coordinationv1.Lease) *coordinationv1.Lease {
	object.Spec = coordinationv1.LeaseSpec{HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), RenewTime: new(metav1.NowMicro())}
	return object
}

func holderOf(object *coordinationv1.Lease) string {
	return ptr.Deref(object.Spec.HolderIdentity, "nobody")
}

func durationOf(object *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(object.Spec.LeaseDurationSeconds, 0)) * time.Second
}
