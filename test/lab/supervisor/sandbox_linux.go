package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/node"
	"github.com/oc-mco/oc-mco/test/lab/operator"
)

const cgroupFile = "cgroup.json"

// runSandbox puts the whole lab under one PID 1 with its own network and
// mounts. Killing that process ends everything, and only cgroups are left to remove.
func runSandbox(ctx context.Context, spec Spec) (err error) {
	cgroup, err := node.NewCgroup(fmt.Sprintf("oc-mco-lab-%d", os.Getpid()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cgroup.Remove()) }()
	if err := errors.Join(cgroup.Create(), daemon.WriteJSON(spec.Path(cgroupFile), cgroup),
		os.WriteFile(spec.Path(TierFile), []byte("real nodes, "+cgroup.Layout()), 0o644)); err != nil {
		return err
	}
	// A socket keeps the network it was made in. So clients get in through the
	// host's loopback, while the lab has no way out.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	door, err := listener.File()
	if err != nil {
		return err
	}
	defer door.Close()
	// Pdeathsig follows the thread that starts the child.
	runtime.LockOSThread()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "sandbox", spec.Dir)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.Env = os.Stdout, os.Stderr, []*os.File{door}, []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL, Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making the lab's namespaces: %w", err)
	}
	if err := errors.Join(os.WriteFile(spec.Path(SandboxPIDFile), []byte(strconv.Itoa(cmd.Process.Pid)), 0o644), cmd.Wait()); ctx.Err() == nil {
		return err
	}
	return nil
}

// Sandbox is PID 1 of a real lab.
func Sandbox(ctx context.Context, dir string) error {
	if os.Getpid() != 1 {
		return errors.New("sandbox is run by the lab, not by hand")
	}
	spec, err := ReadSpec(dir)
	if err != nil {
		return err
	}
	cgroup, err := daemon.ReadJSON[node.Cgroup](spec.Path(cgroupFile))
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := isolate(); err != nil {
		return err
	}
	nodeOS := node.OS{Rootfs: spec.Tools.Rootfs, Layer: spec.Path("layer"), Programs: map[string]string{
		"/usr/bin/kubelet": filepath.Join(spec.Tools.Kubernetes, "kubelet"), "/usr/bin/ignition": spec.Tools.Ignition,
		"/usr/libexec/machine-config-daemon": self, "/usr/bin/rpm-ostree": self,
	}}
	if spec.Operator != "" {
		nodeOS.Programs["/usr/libexec/machine-config-daemon"] = filepath.Join(spec.Operator, operator.DaemonProgram)
	}
	if err := nodeOS.BuildLayer(spec.Images); err != nil {
		return err
	}
	inherited := os.NewFile(3, "door")
	door, err := net.FileListener(inherited)
	if err := errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	where := addresses{host: node.Gateway, apiPort: "6443", etcdPort: "2379", etcdPeerPort: "2380", serverPort: "22623", forClients: door.Addr().String()}
	go forward(door, net.JoinHostPort(where.host, where.apiPort))
	service, err := net.Listen("tcp", kube.APIService+":443")
	if err != nil {
		return err
	}
	go forward(service, net.JoinHostPort(where.host, where.apiPort))
	var count atomic.Int32
	return runCluster(ctx, spec, where, func(_ context.Context, c *controlPlane, _ *operator.Operator) bootFunc {
		return func(ctx context.Context, order Order, userData []byte) error {
			identity, err := c.ca.Client("system:node:"+order.Name, "system:nodes")
			if err != nil {
				return err
			}
			kubeconfig, err := c.ca.Kubeconfig(c.apiURL(), identity)
			if err != nil {
				return err
			}
			machine := &node.Machine{Name: order.Name, Index: int(count.Add(1)), Dir: spec.Path(NodesDir, order.Name), OS: nodeOS, Cgroup: *cgroup}
			if err := machine.Install(userData, kubeconfig); err != nil {
				return err
			}
			if err := machine.AttachEphemeralDisks(ctx, order.EphemeralDisks); err != nil {
				return err
			}
			go machine.Run(ctx)
			return nil
		}
	})
}

// Boot is PID 1 of a node.
func Boot(description string) error { return node.Boot(description) }

func isolate() error {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// A private /run keeps the nodes' network namespaces off the host.
	if err := errors.Join(unix.Mount("proc", "/proc", "proc", 0, ""), unix.Mount("tmpfs", "/run", "tmpfs", 0, "")); err != nil {
		return err
	}
	return node.CreateNetwork()
}

func forward(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}
