//go:build linux

package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/history"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestHistoryTellsAnUpdateAResetARebootAndAPowerCutApart(t *testing.T) {
	const node = "worker-1"
	c := harness.Use(t, shared)
	bootID := func() string { return c.Node(node).Status.NodeInfo.BootID }
	// boot gives the present one as history shows it.
	boot := func(flags string) (history.Event, history.Result) {
		result := harness.Decode[history.Result](t, c.OC("mco history -o json node/"+node+flags).Succeeds().Out())
		id := bootID()
		i := slices.IndexFunc(result.Events, func(e history.Event) bool { return e.BootID == id })
		if i < 0 {
			t.Fatalf("boot %s is not in %+v", id, result)
		}
		return result.Events[i], result
	}
	reboots := func(act func()) {
		before := bootID()
		act()
		c.Await(node, func(n *corev1.Node) bool { return n.Status.NodeInfo.BootID != before && kube.Ready(n) })
		c.Settle()
	}
	look := c.As("look")

	// The pause keeps the other worker out of it, and the reset below is the way back.
	old, next := c.Change(true, "/etc/history", "a")
	reboots(func() { annotate(c, node, kube.DesiredConfig, next) })
	c.Await(node, lab.DoneOn(next))
	for _, flags := range []string{"", look} {
		updated, _ := boot(flags)
		harness.Equal(t, "the cause with"+flags, updated.Cause, history.CauseUpdate)
		harness.Equal(t, "the update", fmt.Sprintln(updated.Update.From, updated.Update.To, updated.Update.Changes),
			fmt.Sprintln(old, next, "[{file /etc/history added}]"))
		harness.Equal(t, "its source", fmt.Sprint(updated.Update.Sources), "[70-change (written by "+c.Config("70-change").ManagedFields[0].Manager+")]")
	}

	c.Revert(old)
	reboots(func() { c.OC("mco reset --yes node/" + node + " --to-config " + old).Succeeds() })
	reboots(func() { c.On(node, "systemd-run --on-active=0.1s --timer-property=AccuracySec=1ms systemctl reboot") })
	reboots(func() {
		harness.Must(t, c.PowerOff(c.Ctx(), node))
		harness.Must(t, c.PowerOn(node))
	})
	cut, _ := boot(look)
	harness.Equal(t, "a power cut without the journal", cut.Cause, history.CauseUnknown)

	c.On(node, "chmod 600 /etc/chrony.conf")
	c.OC("mco drift --repair --yes node/" + node).Succeeds()
	proxy := c.NewProxy(nil)
	t.Log(c.Through(proxy, "history node/"+node).Succeeds("drift --repair changed /etc/chrony.conf", "asked for a cordon and drain", "Done on "+next).Out())
	harness.Equal(t, "it wrote", slices.ContainsFunc(proxy.Calls(), func(call harness.Call) bool { return call.Writes() && !call.Exec() }), false)
	_, result := boot("")
	var causes []string
	for _, event := range result.Events {
		if event.Kind == history.KindBoot {
			causes = append(causes, event.Cause)
		}
	}
	harness.Equal(t, "the causes", strings.Join(causes[max(0, len(causes)-4):], " "), "update reset clean unclean")
	harness.Equal(t, "unread", fmt.Sprint(result.Unread), "[]")
	c.OC("mco history pool/worker" + look).Succeeds("Not read: the nodes' journals")
}
