package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/machines"
	"github.com/oc-mco/oc-mco/test/lab/operator"
)

// Where the control socket takes orders to kill the API server, and to start it again.
const (
	StopAPIPath  = "/stop-api"
	StartAPIPath = "/start-api"
)

// bootFunc starts a machine, whose Node exists, from a pointer config. It runs until ctx ends.
type bootFunc func(ctx context.Context, order Order, userData []byte) error

// tier starts what runs the nodes.
type tier func(context.Context, *controlPlane, *operator.Operator) bootFunc

// runCluster runs the control plane and the operator, and fills orders for
// machines, until ctx ends or a program dies.
func runCluster(parent context.Context, spec Spec, where addresses, nodes tier) error {
	ctx, fail := context.WithCancelCause(parent)
	c := &controlPlane{spec: spec, addresses: where, fail: fail, env: []string{"PATH=" + os.Getenv("PATH"), "RELEASE_VERSION=" + operator.ProgramsRelease}}
	if err := c.bringUp(ctx, nodes); err != nil {
		fail(err)
	}
	<-ctx.Done()
	c.programs.Wait()
	if parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func (c *controlPlane) bringUp(ctx context.Context, nodes tier) error {
	starting, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := c.startAPI(ctx); err != nil {
		return err
	}
	sshKey, err := prepareSSH(c.spec)
	if err != nil {
		return err
	}
	serverAddress := net.JoinHostPort(c.host, c.serverPort)
	cluster := operator.Cluster{Masters: c.spec.Masters, APIHost: c.host, APIPort: c.apiPort, ServerURL: "https://" + serverAddress, CA: c.ca.Cert,
		SSHKey: sshKey}
	if err := cluster.ChooseRelease(ctx, c.spec.Operator); err != nil {
		return err
	}
	if err := operator.Install(starting, c.Clients, c.spec.Tools.CRDs, cluster); err != nil {
		return err
	}
	c.startControllers(ctx)
	o := operator.Start(ctx, c.Clients, cluster)
	if cluster.Programs != nil {
		if err := c.startRealController(ctx); err != nil {
			return err
		}
	}
	if err := kube.Until(starting, func() error {
		_, masterErr := o.Served("master")
		_, workerErr := o.Served("worker")
		return errors.Join(masterErr, workerErr)
	}); err != nil {
		return err
	}
	if err := c.startConfigServer(ctx, o); err != nil {
		return err
	}
	boot := nodes(ctx, c, o)
	machines.Start(ctx, c.Clients, o.Nodes(), func(ctx context.Context, instance machines.Instance) error {
		return c.fill(ctx, Order{instance.Name, instance.Labels, instance.UserDataSecret, instance.EphemeralDisks}, boot)
	})
	control, err := net.Listen("unix", c.spec.Path(ControlSocket))
	if err != nil {
		return err
	}
	go func() {
		c.fail(http.Serve(control, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var order Order
			var err error
			switch r.URL.Path {
			case StopAPIPath, StartAPIPath:
				err = c.switchAPI(r.Context(), r.URL.Path == StartAPIPath)
			default:
				if err = json.NewDecoder(r.Body).Decode(&order); err == nil {
					err = c.fill(ctx, order, boot)
				}
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})))
	}()
	return nil
}

// fill plays the cloud. It creates the Node itself, because an upstream kubelet may not claim a role.
func (c *controlPlane) fill(ctx context.Context, order Order, boot bootFunc) error {
	secret, err := c.Core.CoreV1().Secrets(kube.MachineNamespace).Get(ctx, order.UserData, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: order.Name,
		Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelHostname: order.Name}}}
	for key, value := range order.Labels {
		node.Labels[key] = value
	}
	if _, isMaster := node.Labels[kube.NodeRole+"master"]; isMaster && c.spec.Masters > 1 {
		node.Spec.Taints = []corev1.Taint{{Key: kube.NodeRole + "master", Effect: corev1.TaintEffectNoSchedule}}
	}
	if _, err := c.Core.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	return boot(ctx, order, secret.Data["userData"])
}
