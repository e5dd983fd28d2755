package plan

import (
	"cmp"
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

// LeasePermissions are what a plan with Locks needs.
var LeasePermissions = cluster.Leases.Permissions(cluster.OwnNamespace, "get", "create", "update", "delete")

var errLeaseLost = errors.New("another run took over")

// LockFor names the Lease that guards a node: its pool's, or the one that
// masters and arbiters share.
func LockFor(s *mco.Snapshot, node mco.Node) string {
	if pool := s.PoolOf(node); pool != nil && !node.ControlPlane() {
		return PoolLock(pool.Name)
	} else if !node.ControlPlane() {
		// The nodes of no pool go one at a time.
		return "no-pool"
	}
	return "control-plane"
}

// PoolLock is LockFor a pool's nodes.
func PoolLock(pool string) string {
	if pool == mco.MasterPool || pool == mco.ArbiterPool {
		return "control-plane"
	}
	return "pool-" + pool
}

// lease is not client-go's leader election, which gives up when the API is
// away. A single-node cluster takes the API down in the middle of a reset.
type lease struct {
	cluster      *cluster.Cluster
	client       coordinationclient.LeaseInterface
	name, holder string
}

// lock takes the plan's Leases and keeps them until release is called. A plan
// that is run with the returned context shares them.
func (p *Plan) lock(ctx context.Context, lose context.CancelCauseFunc) (_ context.Context, release func(), err error) {
	// The Leases outlast ctx, to cover the tidying up.
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	var holders sync.WaitGroup
	unmark := func() {}
	release = func() {
		stop()
		holders.Wait()
		unmark()
	}
	own := holdingOf(ctx)
	names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(p.Locks))), func(name string) bool { return slices.Contains(own.names, name) })
	if len(names) == 0 {
		return ctx, release, nil
	}
	if err := p.attempt(ctx, Step{Do: func(ctx context.Context) error { return ensureNamespace(ctx, p.cluster) }}); err != nil {
		return ctx, release, err
	}
	if own.holder == "" {
		own.holder = fmt.Sprintf("%s %d on %s (%s)", cmp.Or(p.Role, "process"), os.Getpid(), hostname(), rand.String(5))
		unmark = markAlive(p.cluster, own.holder)
	}
	dead := map[string]bool{}
	for _, name := range names {
		l := lease{p.cluster, p.cluster.Core.CoordinationV1().Leases(cluster.OwnNamespace), name, own.holder}
		if err := p.attempt(ctx, Step{Do: func(ctx context.Context) error { return l.acquire(ctx, dead, p.Report) }}); err != nil {
			return ctx, release, err
		}
		holders.Go(func() { l.hold(holding, lose) })
	}
	own.names = slices.Concat(own.names, names)
	return context.WithValue(ctx, holdingKey{}, own), release, nil
}

// acquire takes a Lease that is free, or whose holder is dead.
func (l lease) acquire(ctx context.Context, dead map[string]bool, report func(string)) error {
	for {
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
		case dead[holderOf(found)] || diedHere(l.cluster, holderOf(found)):
			_, err = l.client.Update(ctx, l.claim(found), metav1.UpdateOptions{FieldManager: cluster.FieldManager})
			return err
		}
		report(fmt.Sprintf("lease %s is held by %s; waiting up to %s to see if that is alive", l.name, holderOf(found), durationOf(found)))
		switch changed, later, err := awaitChange(ctx, l.cluster, found); {
		case err != nil:
			return err
		case !changed:
			dead[holderOf(found)] = true
		case later != nil:
			return fmt.Errorf("%s is at work here and holds lease %s/%s; %s", holderOf(later), cluster.OwnNamespace, l.name, adviceOn(l.cluster.Advice, holderOf(later)))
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
		err := cluster.Briefly(attempt, func() error {
			found, err := l.client.Get(attempt, l.name, metav1.GetOptions{})
			switch {
			case apierrors.IsNotFound(err) || (err == nil && holderOf(found) != l.holder):
				return fmt.Errorf("%w: lease %s/%s is no longer ours", errLeaseLost, cluster.OwnNamespace, l.name)
			case err != nil:
				return err
			case done:
				return l.client.Delete(attempt, l.name, *metav1.NewRVDeletionPrecondition(found.ResourceVersion))
			}
			_, err = l.client.Update(attempt, l.claim(found), metav1.UpdateOptions{FieldManager: cluster.FieldManager})
			return err
		})
		cancel()
		if distrust, distrusted := errors.AsType[*cluster.DistrustError](err); distrusted {
			lose(distrust)
			return
		} else if errors.Is(err, errLeaseLost) {
			lose(err)
			return
		}
	}
}

func deleteLeasesOf(ctx context.Context, c *cluster.Cluster, holder string) error {
	client := c.Core.CoordinationV1().Leases(cluster.OwnNamespace)
	all, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, found := range all.Items {
		if holderOf(&found) == holder {
			err = errors.Join(err, client.Delete(ctx, found.Name, *metav1.NewRVDeletionPrecondition(found.ResourceVersion)))
		}
	}
	return err
}

func (l lease) claim(object *coordinationv1.Lease) *coordinationv1.Lease {
	object.Spec = coordinationv1.LeaseSpec{HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), RenewTime: new(metav1.NewMicroTime(l.cluster.Now()))}
	return object
}

func holderOf(object *coordinationv1.Lease) string {
	return ptr.Deref(object.Spec.HolderIdentity, "nobody")
}

func durationOf(object *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(object.Spec.LeaseDurationSeconds, 0)) * time.Second
}
