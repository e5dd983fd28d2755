//go:build linux

package nodes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func put(t *testing.T, book *harness.Runbook, name, contents string) {
	harness.Must(t, os.WriteFile(filepath.Join(book.Dir, name), []byte(contents), 0o600))
}

// awaitTarget waits until both workers are Done on a config.
func awaitTarget(c harness.Cluster, config string) {
	c.T.Helper()
	for _, node := range []string{"worker-0", "worker-1"} {
		c.Await(node, lab.DoneOn(config))
	}
}

func TestRunbookSSHKey(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	book := c.Runbook("ssh-key", "worker,master", "worker", "10s", "1ms --self-revert=off", "pool/master", "node/worker-0", "--all", "pool/worker")
	old, reboots := c.Target("worker"), c.CountReboots()
	c.On(victim, "ssh-keygen -q -t ed25519 -N '' -C new -f /run/test-key")
	put(t, book, "new", c.On(victim, "cat /run/test-key")+"\n")
	put(t, book, "new.pub", c.On(victim, "cat /run/test-key.pub"))
	oldKey := c.On(victim, "cat "+keysFile)
	put(t, book, "old.pub", oldKey)
	backup := filepath.Join(book.Dir, "backup.tar.gz")
	c.OC("mco backup " + backup).Succeeds()
	t.Cleanup(func() {
		c.On(victim, "rm /run/test-key*")
		c.OC("mco restore mc/99-worker-ssh --yes --from-file " + backup).Succeeds("The operator now updates worker-0, worker-1")
		awaitTarget(c, old)
		harness.Equal(t, "the keys at the end", c.On(victim, "cat "+keysFile), oldKey)
		harness.Equal(t, "reboots", reboots(), "")
	})
	book.Next("on 2 nodes: 2 running")
	book.Next("2 nodes: worker-0, worker-1", "owner core:core")
	book.Next("2 clean")
	harness.Equal(t, "the keys", c.On(victim, "cat "+keysFile), c.On(victim, "cat /run/test-key.pub"))
	harness.Equal(t, "the new key logs in", c.On(victim, asCore+"echo yes"), "yes")
}

func TestRunbookTimeServers(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	book := c.Runbook("time-servers", "worker,master", "worker", "10s", "1ms --self-revert=off")
	old, reboots := c.Target("worker"), c.CountReboots()
	for _, node := range []string{"worker-0", "worker-1"} {
		// The lab's OS has no chronyd.
		c.On(node, `printf '[Service]\nType=oneshot\nExecStart=/bin/cp /etc/chrony.conf /run/chronyd-read\n' `+
			`>/run/systemd/system/chronyd.service; systemctl daemon-reload`)
		t.Cleanup(func() {
			c.On(node, "rm /run/systemd/system/chronyd.service /run/chronyd-read; systemctl daemon-reload")
		})
	}
	put(t, book, "chrony.conf", "pool ntp.example.com iburst\n")
	book.Next("2 nodes, as in the config")
	book.Next("drain and reboot", "would spare pool/worker the reboot")
	const inForce = "patch machineconfiguration cluster --subresource status --type json -p"
	const firstRule = `"path":"/status/nodeDisruptionPolicyStatus/clusterPolicies/files/0"`
	previewed := harness.Decode[preview.Result](t, c.OC("mco preview -o json -f "+filepath.Join(book.Dir, "chrony.yaml")).Succeeds().Out())
	put(t, book, "policy.yaml", previewed.Sparing.Manifest)
	t.Cleanup(func() {
		c.DeleteConfig("99-worker-chrony-conf")
		awaitTarget(c, old)
		c.Kubectl(inForce, `[{"op":"remove",`+firstRule+`}]`).Succeeds()
		c.Kubectl("patch machineconfiguration cluster --type merge -p", `{"spec":{"nodeDisruptionPolicy":null}}`).Succeeds()
		harness.Equal(t, "reboots", reboots(), "")
	})
	book.Next()
	// No lab has the controller that puts a policy in force.
	rule := c.Kubectl("get machineconfiguration cluster -o jsonpath={.spec.nodeDisruptionPolicy.files[0]}").Succeeds().Out()
	c.Kubectl(inForce, `[{"op":"add",`+firstRule+`,"value":`+rule+`}]`).Succeeds()
	book.Next("on 2 nodes: 2 running", "2 nodes, as in the config")
	harness.Equal(t, "what chronyd has read", c.On(victim, "cat /run/chronyd-read"), "pool ntp.example.com iburst")
}

func TestRunbookAudit(t *testing.T) {
	c := harness.Use(t, shared)
	book := c.Runbook("audit", "--all", "pool/worker")
	book.Next("holds")
	const stray, own = "/etc/sudoers.d/stray", "/etc/crio/crio.conf.d/50-pinned-images"
	c.On(victim, "mkdir -p /etc/crio/crio.conf.d; touch "+own+"; echo '# stray' >"+stray)
	t.Cleanup(func() { c.On(victim, "rm "+stray+" "+own) })
	c.Create(lab.FileConfig("70-audit", "nobody", "/etc/audited", "audited\n"))
	book.Next("machineconfig/70-audit", "+audited", "on 2 nodes: 2 running")
	book.Next("Unmanaged", stray, "2 clean")
	saved, err := os.ReadFile(filepath.Join(book.Dir, "evidence.json"))
	harness.Must(t, err)
	evidence := harness.Decode[drift.Result](t, string(saved))
	for _, node := range evidence.Nodes {
		files := map[string]drift.File{}
		for _, file := range slices.Concat(node.Compared, node.Unmanaged) {
			files[file.Path] = file
		}
		harness.Equal(t, "a checksum", files["/etc/chrony.conf"].Checksum, strings.Fields(c.On(node.Name, "sha256sum /etc/chrony.conf"))[0])
		harness.Equal(t, node.Name+" has the stray file", files[stray].Checksum != "", node.Name == victim)
		harness.Equal(t, "the OS's or the operator's are listed", files["/etc/ssh/sshd_config"].Path+files["/etc/sudoers"].Path+files[own].Path, "")
	}
	c.OC("mco show pool/worker --nodes "+stray).Succeeds("no such file", "| # stray")
}

func TestRestoreBringsBackASourceAndItsRenderedConfigWithoutAReboot(t *testing.T) {
	c := harness.Use(t, shared)
	_, kept := c.Change(false, quietFile, "a: b\n")
	awaitTarget(c, kept)
	c.Settle()
	// The rendered config has to come from a node.
	file := harness.File(t, "source.yaml", c.Kubectl("get mc 70-change -o yaml").Succeeds().Out())
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	c.DeleteConfig("70-change")
	without, err := c.Rendered(c.Ctx(), "worker", kept)
	harness.Must(t, err)
	c.LoseConfig(kept)
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	// The operator sends no node on while one is Degraded, so this stands for one that it had just sent.
	annotate(c, victim, "machineconfiguration.openshift.io/desiredConfig", without)
	reboots := c.CountReboots()
	c.On("worker-0", "touch /run/machine-config-daemon-force")

	c.OC("mco restore mc/70-change --yes --via daemon --from-file "+file).Succeeds("still have it", kept+" was restored with it")
	awaitTarget(c, kept)
	c.Settle()
	harness.Equal(t, "reboots", reboots(), "")
	harness.Equal(t, "the file is there", exists(c, victim, quietFile), true)
	c.OC("mco status mc/70-change").Succeeds("2 running")
	c.NothingHeld()
	c.NothingLeft()
}
