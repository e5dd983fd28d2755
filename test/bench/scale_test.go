//go:build linux

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// BenchmarkScale grows one cluster. Its nodes are only objects, each with a daemon pod, a kube-rbac-proxy-crio and eight others.
func BenchmarkScale(b *testing.B) {
	c := scaleLab(b)
	inParallel(b, 0, 200, func(i int) error { return c.Apply(b.Context(), []byte(oldRendered(i))) })
	daemon, err := json.Marshal(largePod(0, "").Spec.Containers[0].Env)
	harness.Must(b, err)
	c.Kubectl("patch daemonset machine-config-daemon -n "+kube.OperatorNamespace+" -p",
		`{"spec":{"template":{"spec":{"containers":[{"name":"machine-config-daemon","env":`+string(daemon)+`}]}}}}`).Succeeds()

	have, sizes := 0, map[string][]sample{}
	for _, count := range []int{200, 2000} {
		grow(b, c, have, count)
		have = count
		run := func(label, flags string) {
			for _, command := range []string{"status", "doctor"} {
				ours := compare(fmt.Sprintf("`%s`, %d nodes%s", command, count, label), rounds,
					func() sample { return measure(b, c.Env(harness.Bin()), 0, "oc-mco "+command+flags) },
					func() sample { return measure(b, c.Env(), 0, "oc get mcp,nodes"+flags) })
				sizes[command+label] = append(sizes[command+label], ours)
			}
		}
		onEachLink(c, run)
		run(", not compressed", " --disable-compression")
		for _, command := range []string{"status", "doctor"} {
			proxy := c.NewProxy(nil)
			c.Through(proxy, command).Succeeds()
			calls := proxy.Calls()
			bodies := slices.DeleteFunc(slices.Clone(calls), func(call harness.Call) bool { return call.Resource != "machineconfigs" || !call.Whole })
			row(fmt.Sprintf("Requests of `%s`, %d nodes", command, count), fmt.Sprintf("%d, and %d for configs' bodies", len(calls), len(bodies)), "", "")
		}
	}
	for _, command := range []string{"status", "doctor"} {
		small, large := sizes[command][0], sizes[command][1]
		row("`"+command+"`, ten times the nodes",
			fmt.Sprintf("%.1f times the time, %.1f times the memory", large.seconds/small.seconds, large.mebibytes/small.mebibytes), "", "")
	}
}

// scaleLab fills the lab in $OC_MCO_BENCH_LAB if that is set, so that it can be profiled afterwards.
func scaleLab(b *testing.B) harness.Cluster {
	if dir := os.Getenv("OC_MCO_BENCH_LAB"); dir != "" {
		attached, err := lab.Attach(dir)
		harness.Must(b, err)
		return harness.Cluster{Lab: attached, T: b}
	}
	return harness.Own(b, lab.Options{Masters: 3, Simulated: true})
}

func inParallel(b *testing.B, from, to int, create func(int) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := from; i < to; i++ {
		group.Go(func() error {
			if err := create(i); !apierrors.IsAlreadyExists(err) {
				return err
			}
			return nil
		})
	}
	harness.Must(b, group.Wait())
}

func grow(b *testing.B, c harness.Cluster, from, to int) {
	ctx, cancel := context.WithTimeout(b.Context(), 30*time.Minute)
	defer cancel()
	core, config := c.Core.CoreV1(), c.Target("worker")
	inParallel(b, from, to, func(i int) error {
		_, err := core.Nodes().Create(ctx, largeNode(i, config), metav1.CreateOptions{})
		return err
	})
	inParallel(b, 9*from, 9*to, func(i int) error {
		pod := largePod(i, nodeName(i/9))
		pod.Spec.Containers[0].Env = nil
		pod.Namespace = "apps"
		if i%9 == 0 {
			pod.Namespace, pod.Name = kube.OperatorNamespace, "kube-rbac-proxy-crio-"+pod.Spec.NodeName
		}
		_, err := core.Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	awaitPods(b, c, to)
}

// awaitPods waits until all of them run, with a daemon's on each of so many workers.
func awaitPods(b *testing.B, c harness.Cluster, workers int) {
	harness.Must(b, wait.PollUntilContextTimeout(b.Context(), 3*time.Second, 30*time.Minute, true, func(ctx context.Context) (bool, error) {
		daemons, err := c.Core.AppsV1().DaemonSets(kube.OperatorNamespace).Get(ctx, "machine-config-daemon", metav1.GetOptions{})
		if err != nil || int(daemons.Status.NumberReady) < workers+c.Masters {
			return false, err
		}
		pending, err := c.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Running", Limit: 1})
		return err == nil && len(pending.Items) == 0, err
	}))
}
