//go:build unix

package pools

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const neverAllows = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep, namespace: apps},
  spec: {minAvailable: 1, selector: {matchLabels: {app: held}}}}`

func TestEveryWayOfEndingCleansUp(t *testing.T) {
	c := harness.Use(t, shared)
	node := twoSets(c, 1)[0]
	c.Create(`{apiVersion: v1, kind: Pod, metadata: {name: held, namespace: apps, labels: {app: held}},
  spec: {nodeName: ` + node + `, containers: [{name: a, image: a}]}}
---
` + neverAllows)
	const blocked = "held by disruption budget keep"
	line := strings.TrimPrefix(forth, "mco ")
	cleanedUp := func(how string) {
		t.Helper()
		harness.Equal(t, "cordoned after "+how, c.Node(node).Spec.Unschedulable, false)
		harness.Equal(t, "Leases after "+how, c.Kubectl("get leases -n oc-mco -o name").Succeeds().Out(), "")
	}

	// Each write of the clean-up sets off the signal once more, before it is answered.
	var driver atomic.Pointer[os.Process]
	var again atomic.Value
	proxy := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if process := driver.Load(); process != nil && call.Writes() {
			_ = process.Signal(again.Load().(syscall.Signal))
		}
		forward(w)
	})
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		p := c.Through(proxy, line)
		c.AwaitOutput(p, blocked)
		again.Store(signal)
		driver.Store(p.Process)
		harness.Must(t, p.Process.Signal(signal))
		p.Fails("interrupted")
		driver.Store(nil)
		cleanedUp(signal.String())
	}

	read, write, err := os.Pipe()
	harness.Must(t, err)
	piped := exec.Command(harness.Bin("oc-mco"), strings.Fields(line)...)
	piped.Env, piped.Stdout, piped.Stderr = c.Env(harness.Bin()), write, write
	harness.Must(t, errors.Join(piped.Start(), write.Close()))
	for lines := bufio.NewScanner(read); lines.Scan() && !strings.Contains(lines.Text(), blocked); {
		t.Log(lines.Text())
	}
	// The drain then ends, and the line that says so finds the pipe closed.
	harness.Must(t, errors.Join(read.Close(), c.Delete(c.Ctx(), []byte(neverAllows))))
	harness.Equal(t, "how it ended", fmt.Sprint(piped.Wait()), "exit status 2")
	cleanedUp("a closed pipe")
	c.OC(back).Succeeds()
	c.NothingLeft()
}

func TestASecondCtrlCSkipsTheCleanUp(t *testing.T) {
	c := harness.Use(t, shared)
	twoSets(c, 1)
	// The server never answers the first step, nor the clean-up after it.
	var stalled atomic.Bool
	over := t.Context().Done()
	proxy := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if stalled.Load() || (call.Writes() && call.Resource == "configmaps") {
			stalled.Store(true)
			<-over
			return
		}
		forward(w)
	})
	p := c.Through(proxy, strings.TrimPrefix(forth, "mco "))
	c.Eventually(func() error {
		if !stalled.Load() {
			return errors.New("it has written nothing yet")
		}
		return nil
	})
	ended := make(chan error, 1)
	go func() { ended <- p.Wait() }()
	c.Eventually(func() error {
		if err := p.Process.Signal(os.Interrupt); !errors.Is(err, os.ErrProcessDone) {
			return errors.New("it still runs")
		}
		return nil
	})
	harness.Equal(t, "how it ended", fmt.Sprint(<-ended), "signal: interrupt")
}
