package lab

import (
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

// Listen opens a port in a real lab's own network, for a server that its pods have to reach.
func (l *Lab) Listen() (listener net.Listener, err error) {
	pid, err := os.ReadFile(l.Path(supervisor.SandboxPIDFile))
	if err != nil {
		return nil, err
	}
	network, err := os.Open("/proc/" + string(pid) + "/ns/net")
	if err != nil {
		return nil, err
	}
	defer network.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread stays locked, so it ends with the goroutine and runs nothing else in that network.
		runtime.LockOSThread()
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			listener, err = net.Listen("tcp", kube.APIService+":0")
		}
	}()
	<-done
	return listener, err
}
