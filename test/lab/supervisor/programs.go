package supervisor

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/operator"
)

// startRealController runs the operator's controller as a user of its own, whose rights decide which of its parts start.
func (c *controlPlane) startRealController(ctx context.Context) error {
	identity, err := c.ca.Client(operator.ControllerProgram, "lab")
	if err != nil {
		return err
	}
	kubeconfig, err := c.ca.Kubeconfig(c.apiURL(), identity)
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.spec.Path("controller.kubeconfig"), kubeconfig, 0o600); err != nil {
		return err
	} else if err := operator.WriteTemplates(c.spec.Path("templates")); err != nil {
		return err
	}
	c.startLeader(ctx, filepath.Join(c.spec.Operator, operator.ControllerProgram), "start", "--kubeconfig=controller.kubeconfig",
		"--payload-version="+operator.ProgramsRelease,
		"--templates="+c.spec.Path("templates"), "--streams-cache=", "--metrics-listen-address=127.0.0.1:0")
	return nil
}

// withBootstrapToken runs a program with an /etc that holds nothing but what the config server reads there.
const withBootstrapToken = `mount -t tmpfs tmpfs /etc
mkdir -p /etc/mcs/bootstrap-token
cp ca.crt /etc/mcs/bootstrap-token/
printf unused > /etc/mcs/bootstrap-token/token
exec "$@"`

// startConfigServer returns once it listens. The operator's own listens on every address,
// so it runs only in the network of a lab with real nodes.
func (c *controlPlane) startConfigServer(ctx context.Context, o *operator.Operator) error {
	address := net.JoinHostPort(c.host, c.serverPort)
	if c.spec.Operator != "" && !c.spec.Simulated {
		c.start(ctx, "unshare", "--mount", "sh", "-ec", withBootstrapToken, "sh", filepath.Join(c.spec.Operator, operator.ServerProgram), "start",
			"--kubeconfig=inside.kubeconfig", "--apiserver-url="+c.apiURL(), "--cert=server.crt", "--key=server.key",
			"--payload-version="+operator.ProgramsRelease)
		return kube.Until(ctx, func() error {
			connection, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			return connection.Close()
		})
	}
	certificate, err := tls.X509KeyPair(c.server.Cert, c.server.Key)
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return err
	}
	go func() { c.fail(http.Serve(listener, o.ConfigServer())) }()
	return nil
}
