package lock

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func take(ctx context.Context, t *testing.T, c *cluster.Cluster, lost context.CancelCauseFunc) (context.Context, func(), error) {
	once := func(ctx context.Context, do func(context.Context) error) error { return do(ctx) }
	return Take(ctx, c, Request{Names: []string{"pool-worker"}, Attempt: once, Report: func(line string) { t.Log(line) }, Lost: lost})
}

const strangers = `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: pool-worker, namespace: oc-mco},
	spec: {holderIdentity: another, leaseDurationSeconds: 15}}`

func TestALiveHolderKeepsOthersOutAndSharesWithItsOwnSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clustertest.New(t).Cluster
		held, release, err := take(t.Context(), t, c, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := take(t.Context(), t, c, nil); err == nil || !strings.Contains(err.Error(), "holds lease oc-mco/pool-worker") {
			t.Errorf("a second run got %v", err)
		}
		inner, releaseInner, err := take(held, t, c, nil)
		releaseInner()
		if alive, _ := Alive(t.Context(), c, "pool-worker", Holder(inner), false); err != nil || !alive {
			t.Errorf("after a nested plan: alive is %t, with %v", alive, err)
		}
		release()
		if alive, err := Alive(t.Context(), c, "pool-worker", Holder(held), true); alive || err != nil {
			t.Errorf("after the release: alive is %t, with %v", alive, err)
		}
	})
}

func TestADeadHolderIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clustertest.New(t, cluster.NewNamespace(cluster.OwnNamespace), strangers).Cluster
		began := time.Now()
		_, release, err := take(t.Context(), t, c, nil)
		defer release()
		if err != nil || time.Since(began) < leaseDuration {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}

func TestALeaseThatIsTakenAwayEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := clustertest.New(t)
		ctx, lost := context.WithCancelCause(t.Context())
		_, release, err := take(ctx, t, server.Cluster, lost)
		if err != nil {
			t.Fatal(err)
		}
		defer release()
		server.Put(strangers)
		<-ctx.Done()
		if !errors.Is(context.Cause(ctx), ErrLost) {
			t.Errorf("got %v", context.Cause(ctx))
		}
	})
}

func TestALeaseIsCertainOnlyWhileItsRenewalsSucceed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := clustertest.New(t)
		held, release, err := take(t.Context(), t, server.Cluster, nil)
		defer release()
		<-time.After(time.Minute)
		if err != nil || !Certain(held) || Certain(t.Context()) {
			t.Errorf("while it is renewed: certain is %t, with %v", Certain(held), err)
		}
		server.Intercept(func(clustertest.Request) error { return errors.New("the network is gone") })
		<-time.After(leaseDuration - leaseRenewal)
		if Certain(held) {
			t.Error("it is certain when another run could take it")
		}
	})
}
