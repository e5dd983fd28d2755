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

// Alive watches for a holder to renew a Lease, which takes a few seconds.
// With byClock, a recent renewal will do, though the holder may just have died.
func Alive(ctx context.Context, c *cluster.Cluster, name, holder string, byClock bool) (alive bool, err error) {
	if diedHere(c, holder) {
		return false, nil
	}
	first := ""
	err = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 2*leaseRenewal+time.Second, true, func(context.Context) (bool, error) {
		found, err := cluster.Get[coordinationv1.Lease](ctx, c, cluster.Leases, cluster.OwnNamespace, name)
		if cluster.Absent(err) {
			return true, nil
		} else if err != nil || holderOf(found) != holder {
			return true, err
		}
		if alive = (first != "" && first != found.ResourceVersion) || (byClock && recent(c, found, 2*leaseRenewal)); first == "" {
			first = found.ResourceVersion
		}
		return alive, nil
	})
	if wait.Interrupted(err) {
		return false, ctx.Err()
	}
	return alive, err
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
