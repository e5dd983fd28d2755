package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

const (
	// commandTimeout keeps one hung node from holding up the rest.
	commandTimeout = 3 * time.Minute
	maxOutput      = 256 << 20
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

// bash runs a script in the host's root. Data goes in as arguments or stdin, never as code.
func (c container) bash(ctx context.Context, script string, stdin []byte, arguments ...string) ([]byte, error) {
	command := []string{"chroot", c.hostRoot, "/bin/bash", "-c", "export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin\n" + script, "oc-mco"}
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
	spdy, err := remotecommand.NewSPDYExecutor(c.cluster.REST, http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stdout, stderr boundedBuffer
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: bytes.NewReader(stdin), Stdout: &stdout, Stderr: &stderr})
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer within %s", commandTimeout)
	case err != nil && stderr.data.Len() > 0:
		return nil, fmt.Errorf("%w: %.500s", err, strings.TrimSpace(stderr.data.String()))
	}
	return stdout.data.Bytes(), err
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxOutput {
		return 0, errors.New("the node's answer is too large")
	}
	return b.data.Write(p)
}
