//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func BenchmarkRollout(b *testing.B) {
	b.Run("five at a time", func(b *testing.B) { measureGaps(b, 100, 5) })
	b.Run("one at a time", func(b *testing.B) { measureGaps(b, 12, 1) })
}

func measureGaps(b *testing.B, nodes, slots int) {
	c := harness.Own(b, lab.Options{Masters: 1, Workers: nodes, Simulated: true})
	onEachLink(c, func(label, flags string) {
		gaps := watchSlots(c, slots)
		change := harness.File(b, "change.yaml", lab.FileConfig("70-bench", "worker", "/etc/bench", label))
		c.OC(fmt.Sprintf("mco rollout start --yes --canary 0 --max-unavailable %d -f %s%s", slots, change, flags)).Succeeds()
		sorted := slices.Sorted(slices.Values(gaps()))
		harness.Equal(b, "nodes that waited for a slot", len(sorted), nodes-slots)
		peer, ratio := "", ""
		if label != "" {
			trips := fiveRoundTrips(c, flags)
			peer, ratio = fmt.Sprintf("%.0f ms", trips), fmt.Sprintf("%.2f", median(sorted)/trips)
		}
		row(fmt.Sprintf("Rollout of %d nodes, %d at a time, from a free slot to the next cordon%s", nodes, slots, label),
			fmt.Sprintf("median %.0f ms, 95%% within %.0f ms, most %.0f ms", median(sorted), sorted[len(sorted)*95/100], slices.Max(sorted)), peer, ratio)
	})
}

// fiveRoundTrips is the milliseconds that five reads of a node take, on an open connection to the server in the flags.
func fiveRoundTrips(c harness.Cluster, flags string) float64 {
	config := rest.CopyConfig(c.Clients.Config)
	config.Host = strings.TrimPrefix(flags, " --server ")
	nodes := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes()
	var trips []float64
	for range rounds {
		began := time.Now()
		_, err := nodes.Get(c.Ctx(), "master-0", metav1.GetOptions{})
		harness.Must(c.T, err)
		trips = append(trips, time.Since(began).Seconds()*1000)
	}
	return 5 * median(trips)
}

// watchSlots pairs each node that is back in service with the next that goes out, and gives the milliseconds between.
func watchSlots(c harness.Cluster, slots int) func() []float64 {
	before, err := c.Core.CoreV1().Nodes().List(c.Ctx(), metav1.ListOptions{Limit: 1})
	harness.Must(c.T, err)
	stream, err := c.Core.CoreV1().Nodes().Watch(c.T.Context(), metav1.ListOptions{ResourceVersion: before.ResourceVersion})
	harness.Must(c.T, err)
	var started, freed []time.Time
	var watching sync.WaitGroup
	watching.Go(func() {
		out := map[string]bool{}
		for event := range stream.ResultChan() {
			node, isNode := event.Object.(*corev1.Node)
			if !isNode {
				return
			}
			serves := !node.Spec.Unschedulable && lab.DoneOn(node.Annotations[kube.DesiredConfig])(node)
			if serves && out[node.Name] {
				freed = append(freed, time.Now())
			} else if !serves && !out[node.Name] {
				started = append(started, time.Now())
			}
			out[node.Name] = !serves
		}
	})
	return func() (gaps []float64) {
		stream.Stop()
		watching.Wait()
		for i, when := range started[slots:] {
			gaps = append(gaps, when.Sub(freed[i]).Seconds()*1000)
		}
		return gaps
	}
}
