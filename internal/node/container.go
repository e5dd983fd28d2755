package node

import (
	"bytes"
	"context"
	"crypto/fips140"
	"errors"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// container is a privileged container with the node's root mounted in it.
type container struct {
	cluster  *cluster.Cluster
	pod      *corev1.Pod
	name     string
	hostRoot string
	// minimal is set for the image that holds the agent and nothing else.
	minimal bool
}

func (c container) bash(ctx context.Context, script string, stdin []byte, arguments ...string) ([]byte, error) {
	command := []string{"chroot", c.hostRoot, "/bin/bash", "-c", scriptPrelude + script, "oc-mco"}
	if c.minimal {
		command = append([]string{ondisk.ImageAgentPath}, command...)
	}
	return c.exec(ctx, stdin, append(command, arguments...)...)
}

func (c container) exec(ctx context.Context, stdin []byte, command ...string) ([]byte, error) {
	url := c.cluster.Core.CoreV1().RESTClient().Post().Namespace(c.pod.Namespace).Resource("pods").Name(c.pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: c.name, Command: command, Stdin: true, Stdout: true, Stderr: true}, scheme.ParameterCodec).URL()
	websocket, err := remotecommand.NewWebSocketExecutor(c.cluster.REST, http.MethodGet, url.String())
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.cluster.REST)
	if err != nil {
		return nil, err
	}
	upgrade := &spdyUpgrade{RoundTripper: transport}
	fallback, err := remotecommand.NewSPDYExecutorForTransports(upgrade, upgrader, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, fallback, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return nil, err
	}
	return collect(ctx, func(ctx context.Context, stdout, stderr io.Writer) error {
		var err error
		// The WebSocket handshake takes a SHA-1, which protects nothing.
		fips140.WithoutEnforcement(func() {
			err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: bytes.NewReader(stdin), Stdout: stdout, Stderr: stderr})
		})
		if _, exited := errors.AsType[utilexec.ExitError](err); err == nil || exited || apierrors.IsForbidden(err) {
			return err
		}
		return brokenStream{err, upgrade.done || strings.HasPrefix(err.Error(), "error reading from error stream")}
	})
}

// spdyUpgrade notes that the kubelet has accepted the connection. One that breaks
// while its streams are set up shows only as a timeout, half a minute later.
type spdyUpgrade struct {
	http.RoundTripper
	done bool
}

func (u *spdyUpgrade) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := u.RoundTripper.RoundTrip(request)
	u.done = err == nil && response.StatusCode == http.StatusSwitchingProtocols
	return response, err
}
