//go:build linux

package nodes

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestAnEditIsAdoptedThoughTheFirstRunIsInterrupted(t *testing.T) {
	c := harness.Use(t, shared)
	hashed := fmt.Sprintf(`verification: {hash: sha256-%x}, source:`, sha256.Sum256([]byte("config\n")))
	_, old := c.ChangePool("worker", false, strings.Replace(lab.FileConfig("70-change", "worker", quietFile, "config\n"), "source:", hashed, 1))
	c.Await("worker-0", lab.DoneOn(old))
	c.Await("worker-1", lab.DoneOn(old))
	c.Settle()
	boots := []int{c.Boots("worker-0"), c.Boots("worker-1")}
	c.On("worker-1", "echo mine >"+quietFile+"; chmod 600 "+quietFile)
	c.OC("mco drift --all --yes --adopt " + quietFile).Fails("not all in one")
	c.Await("worker-1", lab.DegradedBy("mismatch"))

	const adopt = "mco drift pool/worker --yes --via daemon -o json --skip-check secrets --adopt " + quietFile
	c.OC(adopt+" --dry-run=server").Succeeds("Pause pool/worker", "machineconfig/70-change", "Reset node/worker-1", "the edit to worker-0")
	harness.Equal(t, "paused by a dry run", c.Pool("worker").Spec.Paused, false)
	first := c.OC(adopt)
	c.AwaitOutput(first, "Have the daemon rewrite")
	harness.Must(t, first.Process.Signal(os.Interrupt))
	first.Fails("adoption is unfinished")
	harness.Equal(t, "paused meanwhile", c.Pool("worker").Spec.Paused, true)
	adoption := harness.Decode[drift.Adoption](t, c.OC(adopt).Succeeds("carries on").Out())
	t.Cleanup(func() { c.DeleteConfig(adoption.MachineConfigs[0]) })

	rendered := string(c.Config(c.Target("worker")).Spec.Config.Raw)
	harness.Equal(t, "the hash that a new machine checks", strings.Contains(rendered, fmt.Sprintf("%x", sha512.Sum512([]byte("mine\n")))), true)
	harness.Equal(t, "paused at the end", c.Pool("worker").Spec.Paused, false)
	for i, node := range []string{"worker-0", "worker-1"} {
		c.Await(node, lab.DoneOn(c.Target("worker")))
		harness.Equal(t, "the file", c.On(node, "stat -c %a "+quietFile+"; cat "+quietFile), "600\nmine")
		harness.Equal(t, "reboots of "+node, c.Boots(node)-boots[i], i)
	}
	c.NothingLeft()
}

func TestACAThatWasReplacedByHandOnEveryMasterIsKept(t *testing.T) {
	c := harness.Use(t, shared)
	masters := []string{"master-0", "master-1", "master-2"}
	// A bundle has to parse, so the two differ in the text before the certificate.
	certificates, _, err := cert.GenerateSelfSignedCertKey("lab", nil, nil)
	harness.Must(t, err)
	bundle := func(text string) string { return text + "\n" + string(certificates) }
	// The lab has no template controller, so this does what it would when the proxy's bundle changes.
	generate := func(contents string) string {
		before := c.Target("master")
		patch := fmt.Sprintf(`[{"op":"test","path":"/spec/config/storage/files/2/path","value":%q},
			{"op":"replace","path":"/spec/config/storage/files/2/contents/source","value":"data:,%s"}]`, caBundle, url.PathEscape(contents))
		_, err := c.MCO.MachineConfigs().Patch(c.Ctx(), "00-master", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		harness.Must(t, err)
		next, err := c.Rendered(c.Ctx(), "master", before)
		harness.Must(t, err)
		return next
	}
	awaitAll := func(config string) {
		for _, node := range masters {
			c.Await(node, lab.DoneOn(config))
		}
		c.Settle()
	}
	t.Cleanup(func() { awaitAll(generate("")) })
	awaitAll(generate(bundle("expired")))

	boots := map[string]int{}
	for _, node := range masters {
		c.On(node, "printf %s '"+bundle("renewed")+"' >/run/new; chmod 600 /run/new; cp -p /run/new "+caBundle+".new; mv "+caBundle+".new "+caBundle)
		boots[node] = c.Boots(node)
		c.Await(node, lab.DegradedBy(caBundle))
	}
	c.OC("mco drift pool/master").Exits(1, "Drifted: master-0, master-1, master-2 (", "-expired\n+renewed\n")
	c.OC("mco drift pool/master --repair --yes").Fails("credentials", "only working copy", "--adopt")
	c.OC("mco reset pool/master --yes").Fails("credentials", "master-0, master-1, master-2: ")
	c.OC("mco drift pool/master --yes --adopt "+caBundle).Fails("spec.trustedCA of proxy/cluster", "oc mco reset pool/master")

	renewed := generate(bundle("renewed"))
	result := harness.Decode[reset.Result](t, c.OC("mco reset pool/master --yes --via daemon --timeout 10m -o json").Succeeds().Out())
	harness.Equal(t, "nodes reset", len(result.Nodes), 3)
	awaitAll(renewed)
	for _, node := range masters {
		harness.Equal(t, "the bundle of "+node, c.On(node, "cat "+caBundle)+"\n", bundle("renewed"))
		harness.Equal(t, "reboots of "+node, c.Boots(node)-boots[node], 1)
	}
	c.OC("mco drift pool/master").Succeeds("3 clean")
	c.NothingLeft()
}
