//go:build unix

// Package lab starts a Kubernetes cluster that behaves like OpenShift's machine
// layer, for tests and for people. docs/dev/lab.md says what is real in it.
package lab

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
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/operator"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
	"github.com/oc-mco/oc-mco/test/lab/tools"
)

// Options describes the lab to start.
type Options struct {
	// Program is the built test/lab/cmd/lab, which must be static.
	Program          string
	Masters, Workers int
	// Simulated nodes have no kubelet and no disk, and need no root.
	Simulated bool
	// Images are archives that every real node imports.
	Images []string
	// Dir makes a lab that outlives this process. Without it the lab gets a
	// temporary folder, and goes when this process does, however that ends.
	Dir string
	Log io.Writer
}

// Lab is a running lab.
type Lab struct {
	supervisor.Spec
	*kube.Clients
	// lifeline must stay open, and so referenced.
	lifeline io.Closer
}

// RealNodesUnavailable says why this process cannot run real nodes, or "".
func RealNodesUnavailable() string {
	switch {
	case runtime.GOOS != "linux":
		return "real nodes need Linux"
	case os.Geteuid() != 0:
		return "real nodes need root"
	}
	return ""
}

// Start returns once every node is Ready and Done.
func Start(ctx context.Context, options Options) (*Lab, error) {
	if reason := RealNodesUnavailable(); reason != "" && !options.Simulated {
		return nil, errors.New(reason)
	}
	fetched, err := tools.Fetch(ctx, !options.Simulated, options.Log)
	if err != nil {
		return nil, err
	}
	l := &Lab{Spec: supervisor.Spec{Dir: options.Dir, Simulated: options.Simulated, Masters: options.Masters, Tools: fetched, Images: options.Images}}
	if l.Operator, err = operatorFolder(); err != nil {
		return nil, err
	}
	if err := l.makeDir(); err != nil {
		return nil, err
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	ctx, died := context.WithCancelCause(ctx)
	defer died(nil)
	if err := l.spawn(options, died); err != nil {
		return nil, err
	}
	if err := l.populate(ctx, options); err != nil {
		log, _ := os.ReadFile(l.Path(supervisor.LogFile))
		return nil, errors.Join(fmt.Errorf("starting the lab: %w\n%s", err, log[max(0, len(log)-3000):]), context.Cause(ctx), l.Stop())
	}
	fmt.Fprintf(options.Log, "lab: %d masters and %d workers are up in %.0f s (%s)\n", options.Masters, options.Workers, time.Since(began).Seconds(), l.Tier())
	return l, nil
}

// RealOperator reports whether labs run the operator's own programs.
func RealOperator() bool { return os.Getenv(operatorVariable) != "" }

const operatorVariable = "OC_MCO_OPERATOR"

func operatorFolder() (string, error) {
	folder := os.Getenv(operatorVariable)
	if folder == "" {
		return "", nil
	}
	if !filepath.IsAbs(folder) {
		return "", fmt.Errorf("%s must be an absolute path, since each test runs in a folder of its own", operatorVariable)
	}
	for _, program := range []string{operator.DaemonProgram, operator.ControllerProgram, operator.ServerProgram} {
		if _, err := exec.LookPath(filepath.Join(folder, program)); err != nil {
			return "", fmt.Errorf("%s must name a folder of the operator's built programs (see docs/dev/lab.md): %w", operatorVariable, err)
		}
	}
	return folder, nil
}

func (l *Lab) makeDir() (err error) {
	if l.Dir == "" {
		// Socket paths are short, so the folder's must be.
		l.Dir, err = os.MkdirTemp("/tmp", "oc-mco-lab-")
		return err
	}
	if _, err := supervisor.ReadSpec(l.Dir); err == nil {
		return fmt.Errorf("a lab is already in %s; run make lab-down first", l.Dir)
	}
	if err := os.MkdirAll(filepath.Dir(l.Dir), 0o755); err != nil {
		return err
	}
	// It must be new, because it is removed with the lab.
	return os.Mkdir(l.Dir, 0o700)
}

// spawn starts the supervisor in its own session, out of reach of Ctrl-C, so
// that it lives to clean up.
func (l *Lab) spawn(options Options, died context.CancelCauseFunc) error {
	if err := daemon.WriteJSON(l.Path(supervisor.SpecFile), l.Spec); err != nil {
		return err
	}
	log, err := os.Create(l.Path(supervisor.LogFile))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(options.Program, "supervise", l.Dir)
	cmd.Env = append(os.Environ(), supervisor.LazyGC)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if options.Dir == "" {
		cmd.Args = append(cmd.Args, "--until-stdin-closes")
		if l.lifeline, err = cmd.StdinPipe(); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { died(errors.Join(errors.New("the lab's supervisor ended"), cmd.Wait())) }()
	return nil
}

func (l *Lab) populate(ctx context.Context, options Options) error {
	err := kube.Until(ctx, func() error {
		_, err := os.Stat(l.Path(supervisor.ControlSocket))
		return err
	})
	if err != nil {
		return err
	}
	if l.Clients, err = kube.Connect(l.Kubeconfig()); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for role, count := range map[string]int{"master": options.Masters, "worker": options.Workers} {
		for i := range count {
			order := supervisor.Order{Name: fmt.Sprintf("%s-%d", role, i), Labels: map[string]string{kube.NodeRole + role: ""}, UserData: role + "-user-data"}
			group.Go(func() error { return l.AddNode(ctx, order) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return kube.Until(ctx, func() error { return l.Settled(ctx) })
}

// Attach finds the lab that was started with this Dir.
func Attach(dir string) (*Lab, error) {
	spec, err := supervisor.ReadSpec(dir)
	if err != nil {
		return nil, err
	}
	l := &Lab{Spec: spec}
	l.Clients, err = kube.Connect(l.Kubeconfig())
	return l, err
}

// Kubeconfig is the path of an administrator's kubeconfig, which works from the host.
func (l *Lab) Kubeconfig() string { return l.Path(supervisor.KubeconfigFile) }

// Tier says in words what the nodes are.
func (l *Lab) Tier() string {
	tier, _ := os.ReadFile(l.Path(supervisor.TierFile))
	if l.Operator != "" {
		return string(tier) + ", the real operator"
	}
	return string(tier)
}

// Env is this process's environment, set up for clients of the lab. It has
// the given folders, ssh, kubectl and oc (if there is one) first on PATH.
func (l *Lab) Env(folders ...string) []string {
	path := ""
	if folders = append(folders, l.Path(supervisor.SSHDir), l.Tools.Kubernetes); l.Tools.OC != "" {
		folders = append(folders, filepath.Dir(l.Tools.OC))
	}
	for _, folder := range folders {
		path += folder + string(os.PathListSeparator)
	}
	return append(os.Environ(), "PATH="+path+os.Getenv("PATH"), "KUBECONFIG="+l.Kubeconfig(), "KUBECACHEDIR="+l.Path("client-cache"), supervisor.LazyGC)
}

// Stop returns once the lab and all that it made are gone.
func (l *Lab) Stop() error {
	connection, err := net.Dial("unix", l.Path(supervisor.StopSocket))
	if err != nil {
		// The supervisor has ended already, and left its logs.
		return os.RemoveAll(l.Dir)
	}
	defer connection.Close()
	_, _ = io.Copy(io.Discard, connection)
	if log, err := os.ReadFile(l.Path(supervisor.LogFile)); err == nil {
		return fmt.Errorf("the lab did not end cleanly: %s", log[max(0, len(log)-1000):])
	}
	return nil
}
