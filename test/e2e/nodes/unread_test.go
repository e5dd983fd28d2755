//go:build linux

package nodes

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestDriftFailsForWhatItDidNotCompare(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(`{apiVersion: v1, kind: Node, metadata: {name: busy, annotations: {` + kube.State + `: Working}}}`)
	c.OC("mco drift node/busy").Fails("1 working", "busy")
	c.OC("mco drift node/busy node/worker-0 -o json").Fails(`"working"`, `"clean"`)

	for tool, unread := range harness.InOrder(map[string]string{"rpm-ostree": "booted image", "systemctl": "kubelet.service"}) {
		c.On("worker-0", "mount --bind /bin/false /usr/bin/"+tool)
		whole, oneFile := c.OC("mco drift node/worker-0 --via ssh"), c.OC("mco drift node/worker-0 --via ssh --path /etc/chrony.conf")
		_, _ = whole.Wait(), oneFile.Wait()
		c.On("worker-0", "umount /usr/bin/"+tool)
		whole.Fails(tool+" did not answer", unread, "1 not read")
		oneFile.Succeeds("1 clean")
	}
}

func TestNodesAreReadWhereOnlyFIPSAlgorithmsAreAllowed(t *testing.T) {
	c := harness.Use(t, shared)
	for _, line := range [][]string{{"drift", "node/worker-0", "--via", "daemon"}, {"reset", "node/worker-0", "--dry-run", "--via", "daemon"}} {
		harness.Start(t, append(c.Env(harness.Bin()), "GODEBUG=fips140=only"), append([]string{"oc-mco"}, line...)...).Succeeds()
	}
}
