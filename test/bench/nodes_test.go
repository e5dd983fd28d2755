//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func BenchmarkRealNodes(b *testing.B) {
	c := harness.Own(b, lab.Options{Masters: 3, Workers: 3})
	names := strings.Fields("master-0 master-1 master-2 worker-0 worker-1 worker-2")
	// One node has a pool, and so a config, of its own.
	c.Create(largeConfig("50-large-master", "master", 0) + "---\n" + largeConfig("50-large-worker", "worker", 0))
	held := c.NewPool("own", lab.FileConfig("50-own", "own", "/etc/nmstate/openshift/own", "first"))
	harness.Must(b, c.Apply(c.Ctx(), []byte(`{apiVersion: v1, kind: Node, metadata: {name: worker-2, labels: {`+kube.NodeRole+`own: ""}}}`)))
	b.Cleanup(func() {
		c.Kubectl("label node worker-2 " + kube.NodeRole + "own-").Succeeds()
		c.Await("worker-2", lab.DoneOn(c.Target("worker")))
	})
	c.Await("worker-2", lab.DoneOn(held))
	c.Settle()
	harness.Must(b, c.Pause(c.Ctx(), "own", true))
	c.Create(lab.FileConfig("50-own", "own", "/etc/nmstate/openshift/own", "second"))
	_, err := c.Rendered(c.Ctx(), "own", held)
	harness.Must(b, err)

	onEachLink(c, func(label, flags string) {
		debug := func(nodes ...string) (total sample) {
			for _, node := range nodes {
				one := measure(b, c.Env(), 0, "oc debug -n apps node/"+node+" --image "+kube.ToolsImage+flags+" -- chroot /host true")
				total = sample{seconds: total.seconds + one.seconds, mebibytes: max(total.mebibytes, one.mebibytes)}
			}
			return total
		}
		compare("`drift --all`, 6 real nodes"+label, 5,
			func() sample { return measure(b, c.Env(harness.Bin()), 0, "oc-mco drift --all"+flags) },
			func() sample { return debug(names...) })
		compare("`restore-rendered`, one holder"+label, 5, func() sample {
			c.Settle()
			c.LoseConfig(held)
			defer c.Settle()
			return measure(b, c.Env(harness.Bin()), 0, "oc-mco restore-rendered --wait=false"+flags)
		}, func() sample { return debug("worker-2") })
	})

	traffic := func(target string) float64 {
		link := c.NewLink()
		c.OC("mco drift " + target + " --server " + link.URL).Succeeds()
		return float64(link.Bytes.Load()) / 1000
	}
	row("`drift`, on the wire", fmt.Sprintf("%.0f KB for each further clean node, and %.0f KB for all 6",
		(traffic("pool/master")-traffic("node/master-0"))/2, traffic("--all")), "", "")
}
