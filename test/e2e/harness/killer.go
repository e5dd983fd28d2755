//go:build unix

package harness

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

// killer sends SIGKILL once a step has taken effect, and before any later request does.
type killer struct {
	fatal  int
	victim chan *Process
	// dead is closed once the victim has ended.
	dead chan struct{}

	mutex sync.Mutex
	steps int
	after string
}

// count says where a request stands. Renewals of a Lease come by the clock, so they are no steps.
func (k *killer) count(what string, isStep bool) (fatal, late bool) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	select {
	case <-k.dead:
		return false, false
	default:
	}
	if late = k.after != ""; isStep && !late {
		if k.steps++; k.steps == k.fatal {
			k.after, fatal = what, true
		}
	}
	return fatal, late
}

func (k *killer) kill() {
	_ = (<-k.victim).Process.Kill()
	<-k.dead
}

func (k *killer) meddle(call Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
	switch fatal, late := k.count(call.String(), call.Exec() || (call.Writes() && call.Verb+call.Resource != "updateleases")); {
	case late:
		<-k.dead
	case fatal && call.Exec():
		defer k.kill()
		forward(w)
	case fatal:
		defer k.kill()
		forward(httptest.NewRecorder())
	default:
		forward(w)
	}
}

// end says which step was fatal, or "".
func (k *killer) end() string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	close(k.dead)
	return k.after
}

// wrapSSH returns a folder with an ssh that reports each command here before it returns.
func (k *killer) wrapSSH(c Cluster) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if fatal, _ := k.count("ssh", true); fatal {
			k.kill()
		}
	}))
	c.T.Cleanup(server.Close)
	ssh := File(c.T, "ssh", fmt.Sprintf(`#!/bin/bash
%s "$@"; code=$?
exec 3<>/dev/tcp/%s; printf 'GET / HTTP/1.0\r\n\r\n' >&3; read -r <&3
exit $code
`, c.Path(supervisor.SSHDir, "ssh"), strings.Replace(server.Listener.Addr().String(), ":", "/", 1)))
	Must(c.T, os.Chmod(ssh, 0o700))
	return filepath.Dir(ssh)
}

// killedLease is the duration in seconds that ExpireLeases gives.
const killedLease = 1

// ExpireLeases stands for the 15 seconds that the next run would wait for a process that was killed.
func (c Cluster) ExpireLeases(killed *Process) {
	c.T.Helper()
	client := c.Core.CoordinationV1().Leases("oc-mco")
	leases, err := client.List(c.Ctx(), metav1.ListOptions{})
	Must(c.T, err)
	for _, lease := range leases.Items {
		if strings.Contains(*lease.Spec.HolderIdentity, fmt.Sprintf(" %d on ", killed.Process.Pid)) {
			patch := fmt.Appendf(nil, `{"spec":{"leaseDurationSeconds":%d}}`, killedLease)
			_, err := client.Patch(c.Ctx(), lease.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			Must(c.T, err)
		}
	}
}

// Kill ends a run with SIGKILL, and expires its Leases.
func (c Cluster) Kill(p *Process) {
	c.T.Helper()
	Must(c.T, p.Process.Kill())
	c.ExpireLeases(p.Exits(-1))
}
