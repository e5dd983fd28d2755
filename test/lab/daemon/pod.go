//go:build unix

package daemon

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// RunInPod is the program of the DaemonSet. It returns at a SIGTERM that comes outside an update.
func RunInPod(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	account, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	// The account's files are out of reach after the chroot.
	if err := rest.LoadTLSFiles(account); err != nil {
		return err
	}
	account.CAFile, account.BearerTokenFile = "", ""
	if err := errors.Join(syscall.Chroot("/rootfs"), os.Chdir("/")); err != nil {
		return err
	}
	d := &Daemon{Node: os.Getenv("NODE_NAME"), Machine: host{}}
	d.Prepare()
	d.Machine.Announce("Starting to manage node: " + d.Node)
	logBoots()
	if d.Reader, err = kube.NewClients(account); err != nil {
		return err
	}
	if d.Writer, err = kube.Connect("/var/lib/kubelet/kubeconfig"); err != nil {
		return err
	}
	d.Configs = kube.Watch(ctx, d.Reader.MCO.RESTClient(), "machineconfigs", &mcfgv1.MachineConfig{}, fields.Everything())
	node := kube.Watch(ctx, d.Reader.Core.CoreV1().RESTClient(), "nodes", &corev1.Node{}, fields.OneTermEqualSelector("metadata.name", d.Node))
	node.OnChange(func(string) { d.NodeChanged() })
	d.Pools = kube.Watch(ctx, d.Reader.MCO.RESTClient(), "machineconfigpools", &mcfgv1.MachineConfigPool{}, fields.Everything())
	if rebooting := d.Run(ctx, terminated); rebooting {
		<-terminated
	}
	return nil
}
