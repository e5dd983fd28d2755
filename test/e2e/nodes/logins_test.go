//go:build linux

package nodes

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	sshFolder = "/home/core/.ssh"
	keysFile  = sshFolder + "/authorized_keys.d/ignition"
	// asCore runs a command over SSH with the key that a test has made.
	asCore = "ssh -q -i /run/test-key -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null core@127.0.0.1 "
)

func TestARevokedKeyIsReportedAndRemoved(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "worker-0"
	logsIn := func() bool { return c.On(node, asCore+"echo yes || true") == "yes" }
	keys := c.On(node, "cat "+keysFile)
	fingerprint := strings.Fields(c.On(node, "ssh-keygen -q -t ed25519 -N '' -C revoked -f /run/test-key; ssh-keygen -lf /run/test-key"))[1]
	t.Cleanup(func() { c.On(node, "rm -f /run/test-key*") })
	c.On(node, "cat /run/test-key.pub >>"+keysFile+"; cp /run/test-key.pub "+sshFolder+"/authorized_keys; "+
		"cp /run/test-key.pub "+sshFolder+"/authorized_keys.d/more")
	harness.Equal(t, "the key logs in", logsIn(), true)
	c.OC("mco drift pool/worker").Exits(1, fingerprint, "1 clean, 1 drifted")
	all := "ssh-keys " + sshFolder + "/authorized_keys, ssh-keys " + keysFile + ", ssh-keys " + sshFolder + "/authorized_keys.d/more"
	harness.Equal(t, "drift", drifted(c, node), all)
	c.OC("mco drift --yes node/" + node + " --adopt " + keysFile).Fails("sshAuthorizedKeys")

	const repair = "mco drift --repair --yes --via daemon node/" + node
	c.OC(repair+" --path "+keysFile).Succeeds(fingerprint, "differs from its config in "+sshFolder+"/authorized_keys")
	c.OC(repair).Succeeds("remove " + sshFolder + "/authorized_keys")
	harness.Equal(t, "the key logs in after the repair", logsIn(), false)
	c.OC("mco drift --revert --yes --via ssh node/" + node).Succeeds()
	harness.Equal(t, "the key logs in after the revert", logsIn(), true)

	c.On(node, "rm "+keysFile)
	c.OC("mco drift node/"+node).Exits(1, "lacks")
	c.OC(repair).Succeeds()
	harness.Equal(t, "the keys", c.On(node, "stat -c '%U %a' "+keysFile+"; cat "+keysFile), "core 600\n"+keys)
	c.OC("mco drift --via ssh node/" + node).Succeeds("1 clean")

	c.On(node, "cat /run/test-key.pub >>"+keysFile)
	c.OC("mco reset --yes --via daemon node/" + node).Succeeds(fingerprint)
	harness.Equal(t, "drift after a reset", drifted(c, node), "")
}

func TestAPasswordAndAnOwnerThatTheConfigLacksAreDrift(t *testing.T) {
	c := harness.Use(t, shared)
	const node, script = "worker-1", "/usr/local/bin/node-setup.sh"
	c.On(node, "usermod -p '$6$salt$guessable' core; chown core "+script)
	harness.Equal(t, "drift", drifted(c, node), "owner "+script+", password /etc/shadow")
	said := c.OC("mco drift --repair --yes --via daemon node/"+node).Exits(1, "write "+script, "differs from its config in /etc/shadow").Said()
	harness.Equal(t, "the hash is shown", strings.Contains(said+c.OC("mco drift node/"+node).Exits(1, "usermod").Said(), "guessable"), false)
	c.On(node, "usermod -p '*' core")
	harness.Equal(t, "drift afterwards", drifted(c, node), "")
}

func TestTheConsoleCommandIsAdvisedAsSudoFindsIt(t *testing.T) {
	c := harness.Use(t, shared)
	const node = "worker-0"
	t.Cleanup(func() { c.OC("mco agent uninstall --yes --via daemon node/" + node).Succeeds() })
	installed := c.OC("mco agent install --via daemon node/" + node).Succeeds().Said()
	asUser := func(line string) string { return c.On(node, "runuser -u core -- sh -c '"+line+"' 2>&1 || true") }
	harness.Equal(t, "sudo finds the bare name", !strings.Contains(asUser("sudo openshift-node-reset"), "command not found"), false)
	for what, text := range map[string]string{"install": installed, "a run without sudo": asUser("/usr/local/bin/openshift-node-reset")} {
		_, advised, _ := strings.Cut(text, "`")
		advised, _, _ = strings.Cut(advised, "`")
		list := asUser(advised)
		harness.Equal(t, "the advice of "+what+" works", strings.Contains(list, "This node holds"), true)
		harness.Equal(t, "the list gives the full path", strings.Contains(list, "sudo /usr/local/bin/openshift-node-reset NUMBER"), true)
	}

	c.On(node, "truncate -s -100 /var/lib/oc-mco/healthy-config.json")
	c.OC("mco agent status node/"+node).Exits(1, "outdated", "damaged")
	c.OC("mco agent install --via daemon node/" + node).Succeeds("installed")
	c.OC("mco agent status --agent-binary /dev/null node/" + node).Fails()
}
