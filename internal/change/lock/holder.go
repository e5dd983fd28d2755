package lock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

// DriverRole is the Role of a run that may hold its Leases for days.
const DriverRole = "rollout driver"

type heldKey struct{}

type held struct {
	holder string
	names  []string
	leases []lease
}

func heldBy(ctx context.Context) held {
	own, _ := ctx.Value(heldKey{}).(held)
	return own
}

// Holder is who holds the Leases, given the context that Take returned.
func Holder(ctx context.Context) string { return heldBy(ctx).holder }

// Certain reports whether nobody can have taken the Leases of the context that Take returned. After a laptop's sleep, Lost comes only with the next renewal.
func Certain(ctx context.Context) bool {
	leases := heldBy(ctx).leases
	return len(leases) > 0 && !slices.ContainsFunc(leases, func(l lease) bool { return time.Since(time.Unix(0, l.renewed.Load())) > leaseDuration/2 })
}

func heldError(client advice.Client, found *coordinationv1.Lease) error {
	next := "wait for it to finish"
	if strings.HasPrefix(holderOf(found), DriverRole) {
		next = "wait for it, or stop it with " + client.MCO("rollout abort").String()
	}
	return fmt.Errorf("%s is at work here and holds lease %s/%s; %s", holderOf(found), cluster.OwnNamespace, found.Name, next)
}

// Alive reports whether a Lease has a live holder whose name starts with the given text, such as a whole name or a Role.
// It watches for a renewal, which takes up to 15 seconds. With byClock, a recent renewal
// will do, though the holder may just have died; that suits a report, and not a decision to take over.
func Alive(ctx context.Context, c *cluster.Cluster, name, holder string, byClock bool) (bool, error) {
	l := lease{cluster: c, name: name}
	found, err := l.read(ctx)
	if found == nil || !strings.HasPrefix(holderOf(found), holder) {
		return false, err
	}
	if c.Offline() {
		// A capture takes a while, so its newest time may be well after the Lease was read.
		return renewedWithin(found, c.Now(), time.Minute), nil
	}
	if byClock && renewedWithin(found, c.Now(), 2*leaseRenewal) {
		return true, nil
	}
	changed, later, err := l.awaitChange(ctx, found)
	return changed && later != nil && strings.HasPrefix(holderOf(later), holder), err
}

// awaitChange is how a dead holder is told from a live one: it leaves its Lease as it is for the Lease's whole
// duration. The time starts over when the API has been away, since a live one could not renew then.
// The Lease that it returns is nil if that has gone.
func (l lease) awaitChange(ctx context.Context, first *coordinationv1.Lease) (changed bool, now *coordinationv1.Lease, err error) {
	since, answered := time.Now(), time.Now()
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (done bool, err error) {
		if now, err = l.read(ctx); err != nil {
			return false, err
		}
		if time.Since(answered) > leaseDuration/2 {
			since = time.Now()
		}
		answered = time.Now()
		changed = now == nil || now.ResourceVersion != first.ResourceVersion
		return changed || time.Since(since) > durationOf(first), nil
	})
	return changed, now, err
}

// read returns nil for a Lease that does not exist.
func (l lease) read(ctx context.Context) (*coordinationv1.Lease, error) {
	found, err := cluster.Get[coordinationv1.Lease](ctx, l.cluster, cluster.Leases, cluster.OwnNamespace, l.name)
	if cluster.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found, nil
}

// HeldOn reports whether a Lease is held by a process on one of the hosts, which for a pod is its name.
func HeldOn(lease *coordinationv1.Lease, hosts ...string) bool {
	return slices.ContainsFunc(hosts, func(host string) bool { return strings.Contains(holderOf(lease), " on "+host+" (") })
}

func renewedWithin(found *coordinationv1.Lease, now time.Time, limit time.Duration) bool {
	return found.Spec.RenewTime != nil && now.Sub(found.Spec.RenewTime.Time).Abs() < limit
}

func holderOf(object *coordinationv1.Lease) string {
	return ptr.Deref(object.Spec.HolderIdentity, "nobody")
}

func durationOf(object *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(object.Spec.LeaseDurationSeconds, 0)) * time.Second
}

// Holders gives, by Lease, each holder that has renewed it in the last minute. That suits a report, which must not wait.
func Holders(leases []*coordinationv1.Lease, now time.Time) map[string]string {
	holders := map[string]string{}
	for _, found := range leases {
		if renewedWithin(found, now, time.Minute) {
			holders[found.Name] = holderOf(found)
		}
	}
	return holders
}
