//go:build linux

package nodes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const (
	oddFile  = "/etc/nmstate/openshift/a b'\"\n$(touch ran)`touch ran`"
	caBundle = "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt"
	dropin   = "/etc/systemd/system/crio.service.d/10-mco-default-env.conf"
)

// found lists a node's differences as "kind path", with a ! after those that degrade.
func found(differences []drift.Difference) string {
	var lines []string
	for _, d := range differences {
		line := string(d.Kind) + " " + d.Path
		if d.Degrades {
			line += "!"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func drifted(c harness.Cluster, node string) string {
	c.T.Helper()
	p := c.OC("mco drift -o json node/" + node)
	_ = p.Wait()
	report := harness.Decode[drift.Result](c.T, p.Out()).Nodes[0]
	p.Exits(min(len(report.Differences), 1))
	return found(report.Differences)
}

// quietChange waits until the worker pool has taken a change that needs no reboot.
func quietChange(c harness.Cluster, pathsAndContents ...string) string {
	c.T.Helper()
	_, next := c.Change(false, pathsAndContents...)
	c.Await("worker-0", lab.DoneOn(next))
	c.Await("worker-1", lab.DoneOn(next))
	c.Settle()
	return next
}

func TestDriftReadsACleanNodeWithOneCommandAndWritesNothing(t *testing.T) {
	c := harness.Use(t, shared)
	const written = "find /etc /var/lib/oc-mco /run/oc-mco -newer /run/mark 2>/dev/null || true"
	c.On("master-0", "touch /run/mark")
	c.OC("mco drift --all").Succeeds("5 nodes: 5 clean")
	logins := harness.File(t, "logins", "")
	c.OC("mco drift --all --via ssh --ssh-option PermitLocalCommand=yes --ssh-option", "LocalCommand=echo >>"+logins).Succeeds("5 nodes: 5 clean")
	count, err := os.ReadFile(logins)
	harness.Must(t, err)
	harness.Equal(t, "commands", len(count), 5)
	harness.Equal(t, "written", c.On("master-0", written), "")

	c.OC("mco drift node/worker-0 --via ssh --ssh-jump core@" + address(c, "master-0")).Succeeds("1 clean")
	c.OC("mco drift pool/worker --via ssh --ssh-option UserKnownHostsFile=/dev/null").Fails("Host key verification failed", "2 not read")
	c.OC("mco drift node/worker-0 --via ssh --ssh-option HostName=" + address(c, "worker-1")).Fails("another machine, worker-1")
	c.OC("mco drift node/worker-0 --via ssh --ssh-user nobody").Fails("Permission denied", "--ssh-key")
	c.NothingLeft()
}

func TestDriftIsReportedRepairedAndReverted(t *testing.T) {
	c := harness.Use(t, shared)
	quietChange(c, oddFile, "odd\n")
	runApp(c, "worker-1", false)
	boots, odd := c.Boots("worker-1"), shellescape.Quote(oddFile)
	for _, node := range []string{"worker-0", "worker-1"} {
		c.On(node, `echo mine >/etc/chrony.conf; chown 1000 /etc/chrony.conf; chmod 4700 /usr/local/bin/node-setup.sh; rm `+dropin+`
			systemctl disable node-setup.service; echo '# rotated' >>/etc/kubernetes/kubelet-ca.crt; ln -sf /etc/hostname `+odd)
		c.Await(node, lab.DegradedBy("mismatch"))
	}
	all := "content /etc/chrony.conf!, enablement /etc/systemd/system/node-setup.service, missing " + dropin +
		"!, mode " + oddFile + "!, mode /usr/local/bin/node-setup.sh!, owner /etc/chrony.conf"
	harness.Equal(t, "drift", drifted(c, "worker-1"), all)
	c.OC("mco drift --all").Exits(1, "Drifted: worker-0, worker-1 (", "-"+chrony+"\n+mine\n",
		"never repaired: worker-0, worker-1", "kubelet-ca.crt", "3 clean, 2 drifted")

	c.OC("mco drift pool/worker --repair --dry-run").Succeeds("No node drains or reboots", "chronyd.service, crio.service, node-setup.service")
	c.OC("mco drift pool/worker --repair").Fails("--yes")
	c.OC("mco drift node/worker-1 --repair --yes --path /etc/kubernetes/kubelet-ca.crt").Fails("left alone")
	c.OC("mco drift node/worker-0 --repair --yes --via ssh --path /etc/chrony.conf").Succeeds("will be Degraded")
	harness.Equal(t, "drift after one path", drifted(c, "worker-0"),
		strings.TrimSuffix(strings.TrimPrefix(all, "content /etc/chrony.conf!, "), ", owner /etc/chrony.conf"))

	c.Kubectl("cordon worker-0").Succeeds()
	repaired := harness.Decode[drift.Change](t, c.OC("mco drift pool/worker --repair --yes -o json").Succeeds().Out()).Nodes[1]
	for _, node := range []string{"worker-0", "worker-1"} {
		harness.Equal(t, "the state on return", c.Node(node).Annotations[kube.State], "Done")
		harness.Equal(t, "drift", drifted(c, node), "")
	}
	harness.Equal(t, "the admin's cordon", c.Node("worker-0").Spec.Unschedulable, true)
	c.Kubectl("uncordon worker-0").Succeeds()
	harness.Equal(t, "the disk", c.On("worker-1",
		"cat "+odd+" /etc/hostname "+repaired.SavedTo+"/files/etc/chrony.conf; tail -n1 /etc/kubernetes/kubelet-ca.crt"),
		"odd\nworker-1\nmine\n# rotated")

	c.OC("mco drift node/worker-1 --revert --yes --via daemon").Succeeds("will be Degraded")
	harness.Equal(t, "drift after the revert", drifted(c, "worker-1"), all)
	harness.Equal(t, "owner and mode", c.On("worker-1", "stat -c %u /etc/chrony.conf; stat -c %a /usr/local/bin/node-setup.sh"), "1000\n4700")
	c.OC("mco drift node/worker-1 --revert --yes").Succeeds("nothing to put back")
	c.OC("mco drift node/worker-1 --revert=absent --yes").Fails("does not exist")
	c.Await("worker-1", lab.DegradedBy("mismatch"))
	c.OC("mco drift node/worker-1 --repair --yes --image " + agentImage).Succeeds()

	harness.Equal(t, "reboots", c.Boots("worker-1"), boots)
	harness.Equal(t, "the app runs", appRuns(c), true)
	harness.Equal(t, "a name was run", c.On("worker-1", "find / -xdev -name ran; find /var/home -name ran"), "")
	c.NothingLeft()
}

func TestDriftBeyondFiles(t *testing.T) {
	c := harness.Use(t, shared)
	const node, current = "worker-0", kube.CurrentConfigFile
	boots := c.Boots(node)
	for _, k := range []struct{ edit, want string }{
		{"touch " + kube.ForceFile, "force-file " + kube.ForceFile},
		{"rm " + current, "currentconfig " + current},
		{"truncate -s 200 " + current, "currentconfig " + current + "!"},
		{"sed -i s/madvdontneed/other/ " + current, "currentconfig " + current + "!"},
		{"ln -sf /dev/null /etc/systemd/system/node-setup.service",
			"enablement /etc/systemd/system/node-setup.service, mask /etc/systemd/system/node-setup.service!"},
	} {
		if c.On(node, k.edit); strings.Contains(k.edit, "node-setup.service") {
			// The daemon watches only this one. A repair that has not seen it Degraded does not wait for it.
			c.Await(node, lab.DegradedBy("node-setup.service"))
		}
		harness.Equal(t, k.edit, drifted(c, node), k.want)
		c.OC("mco drift --repair --yes --via daemon node/" + node).Succeeds()
		harness.Equal(t, "after the repair", drifted(c, node), "")
		c.Settle()
	}
	harness.Equal(t, "reboots", c.Boots(node), boots)

	const deployments = " " + daemon.BootedDeploymentFile + " " + daemon.NextDeploymentFile
	c.On(node, "sed -i 's/os@/other@/; s/lab.role/lab.lost/'"+deployments)
	harness.Equal(t, "the OS", drifted(c, node), "image osImageURL!, kernel-arguments /proc/cmdline!")
	c.OC("mco drift --repair --yes node/"+node).Exits(1, "nothing to repair", "osImageURL")
	c.On(node, "sed -i 's/other@/os@/; s/lab.lost/lab.role/'"+deployments)

	c.On(node, `cp /var/lib/kubelet/config.json /run/secret; echo '{"auths":{"a":{"auth":"bmV3LXNlY3JldA=="}}}' >/var/lib/kubelet/config.json`)
	c.Await(node, lab.DegradedBy("config.json"))
	harness.Equal(t, "the secret is shown", strings.Contains(c.OC("mco drift node/"+node).Exits(1, "xxxxx").Said(), "bmV3"), false)
	c.OC("mco drift --repair --yes node/"+node).Fails("only working copy", "--skip-check=credentials")
	c.OC("mco drift --repair --yes --via daemon --skip-check credentials node/" + node).Succeeds()
	c.On(node, "cmp /var/lib/kubelet/config.json /run/secret")
}

func TestARepairThatReleasesAnUpdateDrainsFirst(t *testing.T) {
	c := harness.Use(t, shared)
	_, next := c.Change(true, "/etc/extra.conf", "extra\n")
	c.On("worker-1", "echo mine >/etc/chrony.conf")
	c.Await("worker-1", lab.DegradedBy("content mismatch"))
	annotate(c, "worker-1", kube.DesiredConfig, next)
	boots := c.Boots("worker-1")
	harness.Equal(t, "drift with an update pending", drifted(c, "worker-1"), "content /etc/chrony.conf!")

	signalDaemon(c, "worker-0", "STOP")
	annotate(c, "worker-0", kube.State, "Working")
	c.OC("mco drift node/worker-0").Fails("1 working")
	c.OC("mco drift node/worker-1 --repair --yes").Fails("availability", "worker-0 is updating")
	signalDaemon(c, "worker-0", "CONT")
	c.Await("worker-0", func(node *corev1.Node) bool { return node.Annotations[kube.State] == "Done" })

	runApp(c, "worker-1", true)
	blocked := c.OC("mco drift node/worker-1 --repair --yes --via daemon")
	c.AwaitOutput(blocked, "held by disruption budget keep-app")
	harness.Must(t, blocked.Process.Signal(os.Interrupt))
	blocked.Fails("with a drain and a reboot", "keep-app")
	harness.Equal(t, "cordoned", c.Node("worker-1").Spec.Unschedulable, false)
	harness.Equal(t, "the edit", c.On("worker-1", "cat /etc/chrony.conf"), "mine")

	harness.Must(t, c.Delete(c.Ctx(), []byte(appBudget)))
	c.OC("mco drift node/worker-1 --repair --yes --via daemon").Succeeds("evicted pod apps/app")
	harness.Equal(t, "Done on return", lab.DoneOn(next)(c.Node("worker-1")), true)
	harness.Equal(t, "reboots", c.Boots("worker-1")-boots, 1)
}

// Each case is a Node without a kubelet, whose ssh is a script that shows it a folder as /etc.
func TestDriftGivesTheDaemonsVerdicts(t *testing.T) {
	c := harness.Use(t, shared)
	data, err := os.ReadFile(fixtures.Vector("on-disk.json"))
	harness.Must(t, err)
	vectors := harness.Decode[struct {
		Config *mco.Config
		Cases  []struct {
			Name     string
			Edits    [][]string
			Degrades bool
		}
	}](t, string(data))
	config, err := json.Marshal(vectors.Config.Restorable(vectors.Config.Name, nil))
	harness.Must(t, err)
	entries, err := vectors.Config.Entries()
	harness.Must(t, err)
	disks, manifests, degrades := t.TempDir(), []string{string(config)}, map[string]bool{}
	for _, k := range vectors.Cases {
		script := fmt.Sprintf(`root=%s/%s; write() { mkdir -p "$root${1%%/*}"; printf %%s "$2" >"$root$1"; }; chmod() { command chmod $2 $root$1; }
			chown() { command chown $2 $root$1; }; remove() { rm $root$1; }; symlink() { ln -s $2 $root$1; }`, disks, k.Name)
		edits := [][]string{{"write", kube.CurrentConfigFile, string(config)}}
		for _, entry := range entries {
			if entry.Masked {
				edits = append(edits, []string{"symlink", entry.Path, "/dev/null"})
			} else if !entry.Optional {
				edits = append(edits, []string{"write", entry.Path, string(entry.Contents)}, []string{"chmod", entry.Path, fmt.Sprintf("%o", entry.Mode)})
			}
		}
		for _, words := range append(edits, k.Edits...) {
			script += "\n" + shellescape.QuoteCommand(words)
		}
		harness.Start(t, os.Environ(), "bash", "-ec", script).Succeeds()
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {vector: ""}, annotations: {%s: %s, %s: %[3]s}}}`,
			k.Name, kube.CurrentConfig, vectors.Config.Name, kube.DesiredConfig))
		degrades[k.Name] = k.Degrades
	}
	c.Create(strings.Join(append(manifests, `{apiVersion: v1, kind: Node, metadata: {name: unreachable, labels: {vector: ""}}}`), "\n---\n"))
	ssh := harness.File(t, "ssh", "#!/bin/bash\n"+
		`exec unshare --mount bash -c 'mount --bind "$0" /etc && eval "${1#sudo -n }"' "`+disks+`/${@: -2:1}/etc" "${@: -1}"`)
	harness.Must(t, os.Chmod(ssh, 0o700))

	report := harness.Start(t, c.Env(filepath.Dir(ssh), harness.Bin()), "oc-mco", "drift", "-l", "vector", "-o",
		"json").Fails("the command failed on unreachable")
	nodes := harness.Decode[drift.Result](t, report.Out()).Nodes
	harness.Equal(t, "nodes", len(nodes), len(degrades)+1)
	for _, node := range nodes {
		harness.Equal(t, node.Name+" has an error", node.Error != "", node.Name == "unreachable")
		harness.Equal(t, node.Name+" degrades", strings.Contains(found(append(node.Differences, node.Skipped...)), "!"), degrades[node.Name])
	}
}
