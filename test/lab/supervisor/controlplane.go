package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/pki"
)

const admissionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: restricted, enforce-version: latest}
`

// LazyGC trades memory for processor time, which several labs on two cores are short of.
const LazyGC = "GOGC=400"

// addresses says where the control plane listens.
type addresses struct {
	host                                        string
	apiPort, etcdPort, etcdPeerPort, serverPort string
	// forClients is the API server's address as seen from outside the lab.
	forClients string
}

// controlPlane is the real Kubernetes part of the lab.
type controlPlane struct {
	spec Spec
	addresses
	ca, server pki.Pair
	*kube.Clients
	// env is set for every program.
	env []string
	// fail ends the lab when a program dies.
	fail     context.CancelCauseFunc
	programs sync.WaitGroup
	// The switches of the API server and of the programs that would lose their leader Lease without it, which switching keeps in step.
	apiRuns    chan bool
	leadersRun []chan bool
	switching  sync.Mutex
}

func (c *controlPlane) apiURL() string { return "https://" + net.JoinHostPort(c.host, c.apiPort) }

func (c *controlPlane) writeCredentials() error {
	var err error
	if c.ca, err = pki.NewAuthority(); err != nil {
		return err
	}
	if c.server, err = c.ca.Server(c.host, "127.0.0.1", kube.APIService); err != nil {
		return err
	}
	admin, err := c.ca.Client("admin", "system:masters")
	if err != nil {
		return err
	}
	problems := []error{
		c.ca.Save(c.spec.Path("ca")), c.server.Save(c.spec.Path("server")), admin.Save(c.spec.Path("admin")),
		os.WriteFile(c.spec.Path("admission.yaml"), []byte(admissionConfig), 0o600),
	}
	for file, server := range map[string]string{"inside.kubeconfig": c.apiURL(), KubeconfigFile: "https://" + c.forClients} {
		kubeconfig, err := c.ca.Kubeconfig(server, admin)
		problems = append(problems, err, os.WriteFile(c.spec.Path(file), kubeconfig, 0o600))
	}
	c.Clients, err = kube.Connect(c.spec.Path("inside.kubeconfig"))
	return errors.Join(append(problems, err)...)
}

func (c *controlPlane) startAPI(ctx context.Context) error {
	if err := c.writeCredentials(); err != nil {
		return err
	}
	etcd, peer := "http://127.0.0.1:"+c.etcdPort, "http://127.0.0.1:"+c.etcdPeerPort
	c.start(ctx, c.spec.Tools.Etcd, "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	c.apiRuns = make(chan bool)
	c.keepRunning(ctx, c.apiRuns, filepath.Join(c.spec.Tools.Kubernetes, "kube-apiserver"), "--etcd-servers="+etcd,
		"--bind-address="+c.host, "--advertise-address="+c.host, "--secure-port="+c.apiPort, "--endpoint-reconciler-type=none",
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--admission-control-config-file=admission.yaml",
		"--allow-privileged", "--enable-priority-and-fairness=false", "--service-cluster-ip-range="+kube.APIService+"/24",
		"--service-account-issuer=https://lab.invalid",
		"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key",
		"--kubelet-client-certificate=admin.crt", "--kubelet-client-key=admin.key", "--kubelet-preferred-address-types=InternalIP")
	return c.awaitAPI(ctx)
}

func (c *controlPlane) awaitAPI(ctx context.Context) error {
	return kube.Until(ctx, func() error { return c.Core.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() })
}

// switchAPI takes the controller manager along, as the loss of its leader Lease does in a real cluster.
// One that ran on would miss heartbeats until its watches were back, and call healthy nodes NotReady.
func (c *controlPlane) switchAPI(ctx context.Context, on bool) error {
	c.switching.Lock()
	defer c.switching.Unlock()
	c.apiRuns <- on
	if on {
		if err := c.awaitAPI(ctx); err != nil {
			return err
		}
	}
	for _, runs := range c.leadersRun {
		runs <- on
	}
	return nil
}

// startControllers comes after the CRDs, so that the garbage collector knows them at once.
func (c *controlPlane) startControllers(ctx context.Context) {
	// Simulated nodes send no heartbeats.
	grace := "--node-monitor-grace-period=15s"
	if c.spec.Simulated {
		grace = "--node-monitor-grace-period=8760h"
	}
	common := []string{"--kubeconfig=inside.kubeconfig", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"}
	c.start(ctx, filepath.Join(c.spec.Tools.Kubernetes, "kube-scheduler"), common...)
	c.startLeader(ctx, filepath.Join(c.spec.Tools.Kubernetes, "kube-controller-manager"),
		append(common, grace, "--node-monitor-period=1s", "--root-ca-file=ca.crt", "--service-account-private-key-file=server.key")...)
}

// start runs a program until ctx ends.
func (c *controlPlane) start(ctx context.Context, program string, arguments ...string) {
	c.keepRunning(ctx, nil, program, arguments...)
}

// startLeader runs a program while the API server runs.
func (c *controlPlane) startLeader(ctx context.Context, program string, arguments ...string) {
	runs := make(chan bool)
	c.leadersRun = append(c.leadersRun, runs)
	c.keepRunning(ctx, runs, program, arguments...)
}

// keepRunning also kills the program when told that it is not to run, until told that it is.
func (c *controlPlane) keepRunning(ctx context.Context, runs <-chan bool, program string, arguments ...string) {
	c.programs.Go(func() {
		log, err := os.Create(c.spec.Path(filepath.Base(program) + ".log"))
		if err != nil {
			c.fail(err)
			return
		}
		defer log.Close()
		for {
			run, kill := context.WithCancel(ctx)
			cmd := exec.CommandContext(run, program, arguments...)
			cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = c.spec.Dir, log, log, append([]string{LazyGC}, c.env...)
			ended := make(chan error)
			go func() { ended <- cmd.Run() }()
			for wanted := true; wanted; {
				select {
				case wanted = <-runs:
				case err := <-ended:
					kill()
					if ctx.Err() == nil {
						// A lab that fails to start is removed, logs and all, and only the end of its own is shown.
						said, _ := os.ReadFile(log.Name())
						fmt.Printf("%s ended, saying:\n%s\n", program, said[max(0, len(said)-2000):])
					}
					c.fail(errors.Join(fmt.Errorf("%s ended; see %s", program, log.Name()), err))
					return
				}
			}
			kill()
			fmt.Fprintln(log, "lab: killed on request:", <-ended)
			for wanted := false; !wanted; {
				select {
				case wanted = <-runs:
				case <-ctx.Done():
					return
				}
			}
		}
	})
}
