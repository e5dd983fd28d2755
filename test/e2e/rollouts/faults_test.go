//go:build unix

package rollouts

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestARolloutOutlivesItsTokenIfTheUserLogsInAgain(t *testing.T) {
	c := use(t)
	// The API server refuses a token once the secret that it is bound to has gone.
	session := func(name string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `, namespace: apps}}`
	}
	c.Create(session("first") + "\n---\n" + session("second") + `
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: user},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
 subjects: [{kind: ServiceAccount, name: default, namespace: apps}]}`)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	logIn := func(server, session string) (token string) {
		token = strings.TrimSpace(c.Kubectl("create token default -n apps --bound-object-kind Secret --bound-object-name " + session).Succeeds().Out())
		harness.WriteKubeconfig(t, kubeconfig, server, c.Clients.Config.CAData, token)
		return token
	}
	first := logIn(c.Clients.Config.Host, "first")
	reboots := c.CountReboots()
	driver, unblock := midway(c, "-v=1", "--kubeconfig", kubeconfig, "--gate", "kubectl get node $OC_MCO_NODE")

	harness.Must(t, c.Delete(c.Ctx(), []byte(session("first"))))
	c.AwaitOutput(driver, "no longer takes your credentials; log in again")
	c.OC("mco status --kubeconfig " + kubeconfig).Fails("refused your credentials; log in again")
	second := logIn(c.Clients.Config.Host, "second")
	unblock()
	said := driver.Succeeds("succeeded; 4 of 4", "PATCH /api/v1/nodes/worker-3").Said()
	harness.Equal(t, "a token is in the log", strings.Contains(said, first) || strings.Contains(said, second), false)
	harness.Equal(t, "reboots", reboots(), workers)
	c.NothingLeft()
}

func TestARolloutOutlastsAMinuteWithoutTheAPI(t *testing.T) {
	c := use(t)
	link, reboots := c.NewLink(), c.CountReboots()
	driver, unblock := midway(c, "--timeout", "5m", "--server", link.URL)
	watcher := c.OC("mco rollout status -w --server " + link.URL)
	c.AwaitOutput(watcher, "Revision 1: running")
	link.CutFor(time.Minute)
	unblock()
	driver.Succeeds("lost the API server", "succeeded; 4 of 4")
	watcher.Succeeds("succeeded; 4 of 4")
	harness.Equal(t, "reboots", reboots(), workers)
	c.NothingLeft()
}

func TestCtrlCCleansUpBehindADeadPipeAndPrintsWhatResumes(t *testing.T) {
	c := use(t)
	hurry(c)
	driver, unblock := midway(c, "--batch", "1", "--token", "unused", "--gate", "test -n 'two words'")
	harness.Must(t, driver.Process.Signal(os.Interrupt))
	_, command, _ := strings.Cut(driver.Fails("interrupted", "--token xxxxx").Said(), "To continue, run:\n")
	harness.Equal(t, "cordoned", c.Node("worker-1").Spec.Unschedulable, false)
	c.NothingLeft()

	// As with a pipe to tee, whatever read the output is gone after Ctrl-C.
	read, write, err := os.Pipe()
	harness.Must(t, err)
	piped := exec.Command("sh", "-c", "exec "+strings.Replace(strings.TrimSpace(command), "oc mco", "oc-mco", 1))
	piped.Env, piped.Stderr = c.Env(harness.Bin()), write
	harness.Must(t, errors.Join(piped.Start(), write.Close()))
	for lines := bufio.NewScanner(read); lines.Scan() && !strings.Contains(lines.Text(), "held by disruption budget"); {
		t.Log(lines.Text())
	}
	harness.Must(t, errors.Join(read.Close(), piped.Process.Signal(os.Interrupt)))
	harness.Equal(t, "how it ended", fmt.Sprint(piped.Wait()), "exit status 2")
	harness.Equal(t, "cordoned", c.Node("worker-1").Spec.Unschedulable, false)

	unblock()
	c.Typed(command).Succeeds("takes over", "succeeded; 4 of 4")
}

func TestAWaitingRolloutSendsNothingButHeartbeats(t *testing.T) {
	c := use(t)
	proxy := c.NewProxy(nil)
	driver := c.Through(proxy, "rollout start --yes --manual -f "+change(c, "master", "a"))
	c.AwaitOutput(driver, "rollout promote")
	// The Event and the end of the canary's holds follow that line.
	c.Eventually(func() error {
		if !slices.ContainsFunc(proxy.Calls(), func(call harness.Call) bool { return bytes.Contains(call.Body, []byte("RolloutWaiting")) }) {
			return errors.New("the wait has no Event")
		} else if strings.Contains(c.Kubectl("get nodes -o jsonpath={..annotations}").Succeeds().Out(), "oc-mco/spared") {
			return errors.New("the canary is still held")
		}
		return nil
	})
	waiting := len(proxy.Calls())
	var calls []string
	c.Eventually(func() error {
		calls = nil
		for _, call := range proxy.Calls()[waiting:] {
			// Who controls the namespace is asked again every few renewals.
			if call.Resource != "namespaces" && call.Resource != "rolebindings" {
				calls = append(calls, call.String())
			}
		}
		if strings.Count(fmt.Sprint(calls), "update leases") < 2 {
			return errors.New("the Lease has not been renewed twice")
		}
		return nil
	})
	harness.Equal(t, "requests", fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(calls)))),
		"[get /version get leases oc-mco/control-plane update leases oc-mco/control-plane]")
	c.OC("mco rollout abort").Succeeds()
	driver.Fails("aborted")
}
