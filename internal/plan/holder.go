package plan

import (
	"context"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

// DriverRole is the Role of a plan that may hold its Leases for days.
const DriverRole = "rollout driver"

type holdingKey struct{}

type holding struct {
	holder string
	names  []string
}

func holdingOf(ctx context.Context) holding {
	own, _ := ctx.Value(holdingKey{}).(holding)
	return own
}

// Holder is who holds the Leases of the plan whose step was given ctx.
func Holder(ctx context.Context) string { return holdingOf(ctx).holder }

func adviceOn(client advice.Client, holder string) string {
	if strings.HasPrefix(holder, DriverRole) {
		return "wait for it, or stop it with " + client.MCO("rollout abort").String()
	}
	return "wait for it to finish"
}

// Alive watches for a holder to renew a Lease, which takes up to 15 seconds.
// With byClock, a recent renewal will do, though the holder may just have died.
func Alive(ctx context.Context, c *cluster.Cluster, name, holder string, byClock bool) (alive bool, err error) {
	if diedHere(c, holder) {
		return false, nil
	}
	found, err := readLease(ctx, c, name)
	if found == nil || holderOf(found) != holder {
		return false, err
	} else if byClock && recent(c, found, 2*leaseRenewal) {
		return true, nil
	}
	changed, later, err := awaitChange(ctx, c, found)
	return changed && later != nil && holderOf(later) == holder, err
}

// awaitChange is how a dead holder is told from a live one: it leaves its Lease as it is for the Lease's whole
// duration. The time starts over when the API has been away, since a live one could not renew then.
// The Lease that it returns is nil if that has gone.
func awaitChange(ctx context.Context, c *cluster.Cluster, first *coordinationv1.Lease) (changed bool, now *coordinationv1.Lease, err error) {
	since, answered := time.Now(), time.Now()
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, false, func(ctx context.Context) (done bool, err error) {
		if now, err = readLease(ctx, c, first.Name); err != nil {
			return false, err
		}
		if time.Since(answered) > leaseDuration/2 {
			since = time.Now()
		}
		answered, changed = time.Now(), now == nil || now.ResourceVersion != first.ResourceVersion
		return changed || time.Since(since) > durationOf(first), nil
	})
	return changed, now, err
}

// readLease returns nil for one that does not exist.
func readLease(ctx context.Context, c *cluster.Cluster, name string) (*coordinationv1.Lease, error) {
	found, err := cluster.Get[coordinationv1.Lease](ctx, c, cluster.Leases, cluster.OwnNamespace, name)
	if cluster.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found, nil
}

// Driven reports whether a rollout's driver seems to be at work on a pool.
func Driven(ctx context.Context, c *cluster.Cluster, pool string) bool {
	found, err := cluster.Get[coordinationv1.Lease](ctx, c, cluster.Leases, cluster.OwnNamespace, PoolLock(pool))
	return err == nil && strings.HasPrefix(holderOf(found), DriverRole) && recent(c, found, time.Minute)
}

func recent(c *cluster.Cluster, found *coordinationv1.Lease, within time.Duration) bool {
	return found.Spec.RenewTime != nil && c.Now().Sub(found.Spec.RenewTime.Time).Abs() < within
}

// HeldOn reports whether a Lease is held by a process on one of the hosts, which for a pod is its name.
func HeldOn(lease *coordinationv1.Lease, hosts ...string) bool {
	return slices.ContainsFunc(hosts, func(host string) bool { return runsOn(holderOf(lease), host) })
}

func runsOn(holder, host string) bool { return strings.Contains(holder, " on "+host+" (") }
