// Package lock keeps two runs off the same nodes, with a Lease for each pool.
package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	leaseDuration = 15 * time.Second
	leaseRenewal  = 3 * time.Second
)

// Permissions are what Take needs.
var Permissions = cluster.Leases.Permissions(cluster.OwnNamespace, "get", "create", "update", "delete")

// ErrLost says that another run has taken a Lease that was ours.
var ErrLost = errors.New("another run took over")

// ForNode names the Lease that guards a node.
func ForNode(s *mco.Snapshot, node mco.Node) string {
	if node.ControlPlane() {
		return ForPool(mco.MasterPool)
	}
	if pool := s.PoolOf(node); pool != nil {
		return ForPool(pool.Name)
	}
	// The nodes of no pool go one at a time.
	return "no-pool"
}

// ForPool names the Lease that guards a pool's nodes. Masters and arbiters share one.
func ForPool(pool string) string {
	if pool == mco.MasterPool || pool == mco.ArbiterPool {
		return "control-plane"
	}
	return "pool-" + pool
}

// Request says which Leases to take.
type Request struct {
	Names []string
	// Role starts the holder's name. It is "process" if empty.
	Role string
	// Attempt runs one request with the caller's deadline and retries.
	Attempt func(context.Context, func(context.Context) error) error
	Report  func(string)
	// Lost is called if a Lease is taken away.
	Lost context.CancelCauseFunc
}

// lease is not client-go's leader election, which gives up when the API is
// away. A single-node cluster takes the API down in the middle of a reset.
type lease struct {
	cluster      *cluster.Cluster
	name, holder string
	// renewed is when the last renewal that succeeded was begun, in Unix nanoseconds. The monotonic clock stops while a laptop sleeps.
	renewed *atomic.Int64
}

// Take keeps the Leases until release is called, which is also needed after an error.
// A Take with the returned context shares them.
func Take(ctx context.Context, c *cluster.Cluster, request Request) (_ context.Context, release func(), err error) {
	// The Leases outlast ctx, to cover the clean-up.
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	var holders sync.WaitGroup
	release = func() {
		stop()
		holders.Wait()
	}
	own := heldBy(ctx)
	names := sets.List(sets.New(request.Names...).Delete(own.names...))
	if len(names) == 0 {
		return ctx, release, nil
	}
	if err := request.Attempt(ctx, c.EnsureOwnNamespace); err != nil {
		return ctx, release, err
	}
	if own.holder == "" {
		host, _ := os.Hostname()
		own.holder = fmt.Sprintf("%s %d on %s (%s)", cmp.Or(request.Role, "process"), os.Getpid(), host, rand.String(5))
	}
	dead := sets.New[string]()
	for _, name := range names {
		l := lease{c, name, own.holder, new(atomic.Int64)}
		if err := request.Attempt(ctx, func(ctx context.Context) error { return l.acquire(ctx, dead, request.Report) }); err != nil {
			return ctx, release, err
		}
		holders.Go(func() { l.hold(holding, request.Lost) })
		own.leases = append(slices.Clip(own.leases), l)
	}
	own.names = slices.Concat(own.names, names)
	return context.WithValue(ctx, heldKey{}, own), release, nil
}

func (l lease) client() coordinationclient.LeaseInterface {
	return l.cluster.Core.CoordinationV1().Leases(cluster.OwnNamespace)
}

// acquire takes a Lease that is free, or whose holder is dead.
func (l lease) acquire(ctx context.Context, dead sets.Set[string], report func(string)) error {
	for {
		found, err := l.client().Get(ctx, l.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			fresh := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}}
			_, err = l.client().Create(ctx, l.claim(fresh), metav1.CreateOptions{FieldManager: cluster.FieldManager})
			if apierrors.IsAlreadyExists(err) {
				continue
			}
			return err
		case err != nil || holderOf(found) == l.holder:
			return err
		case dead.Has(holderOf(found)):
			return l.renew(ctx, found)
		}
		report(fmt.Sprintf("lease %s is held by %s; waiting up to %s to see if that is alive", l.name, holderOf(found), durationOf(found)))
		switch changed, later, err := l.awaitChange(ctx, found); {
		case err != nil:
			return err
		case !changed:
			dead.Insert(holderOf(found))
		case later != nil:
			return heldError(l.cluster.Advice, later)
		}
	}
}

// hold renews until ctx ends, then deletes the Lease. A failed request is only
// tried again: while the API is away nobody else can take the Lease either.
func (l lease) hold(ctx context.Context, lost context.CancelCauseFunc) {
	for done := false; !done; {
		done = !retry.Sleep(ctx, leaseRenewal)
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseDuration/2)
		err := retry.Briefly.Do(attempt, func(attempt context.Context) error {
			found, err := l.client().Get(attempt, l.name, metav1.GetOptions{})
			switch {
			case apierrors.IsNotFound(err) || (err == nil && holderOf(found) != l.holder):
				return fmt.Errorf("%w: lease %s/%s is no longer ours", ErrLost, cluster.OwnNamespace, l.name)
			case err != nil:
				return err
			case done:
				return l.client().Delete(attempt, l.name, *metav1.NewRVDeletionPrecondition(found.ResourceVersion))
			}
			return l.renew(attempt, found)
		})
		cancel()
		if distrust, distrusted := errors.AsType[*cluster.DistrustError](err); distrusted {
			lost(distrust)
			return
		} else if errors.Is(err, ErrLost) {
			lost(err)
			return
		}
	}
}

func (l lease) renew(ctx context.Context, found *coordinationv1.Lease) error {
	began := time.Now()
	_, err := l.client().Update(ctx, l.claim(found), metav1.UpdateOptions{FieldManager: cluster.FieldManager})
	if err == nil {
		l.renewed.Store(began.UnixNano())
	}
	return err
}

func (l lease) claim(object *coordinationv1.Lease) *coordinationv1.Lease {
	object.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &l.holder,
		LeaseDurationSeconds: new(int32(leaseDuration.Seconds())),
		RenewTime:            new(metav1.NewMicroTime(l.cluster.Now())),
	}
	return object
}
