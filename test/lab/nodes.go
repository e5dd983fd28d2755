//go:build unix

package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

// AddNode boots one more machine, and does not wait for it.
func (l *Lab) AddNode(ctx context.Context, order supervisor.Order) error {
	body, err := json.Marshal(order)
	if err != nil {
		return err
	}
	return l.control(ctx, "/", body)
}

// RestartAPI kills the API server and starts it again.
func (l *Lab) RestartAPI(ctx context.Context) error {
	return errors.Join(l.StopAPI(ctx), l.StartAPI(ctx))
}

// StopAPI kills the API server and the controller manager, which stay down until StartAPI.
func (l *Lab) StopAPI(ctx context.Context) error { return l.control(ctx, supervisor.StopAPIPath, nil) }

// StartAPI returns when the API server is ready.
func (l *Lab) StartAPI(ctx context.Context) error {
	return l.control(ctx, supervisor.StartAPIPath, nil)
}

func (l *Lab) control(ctx context.Context, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://lab"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", l.Path(supervisor.ControlSocket))
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if problem, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("the lab refused: %s", bytes.TrimSpace(problem))
	}
	return nil
}

// Console makes a command that runs as root on a real node, out of band.
func (l *Lab) Console(ctx context.Context, node string, command ...string) (*exec.Cmd, error) {
	pid, err := os.ReadFile(l.Path(supervisor.NodesDir, node, "pid"))
	if err != nil {
		return nil, fmt.Errorf("%s is not a running real node", node)
	}
	// A shell waits in place of nsenter, which would stop itself for good when a shutdown stops its child, and so hold the reboot up.
	enter := []string{"nsenter", "--target", string(pid), "--all", "--no-fork", "/bin/sh", "-c", `"$@"; exit`, "console", "env", "-i",
		"TERM=" + os.Getenv("TERM"), "PATH=/usr/local/bin:/usr/sbin:/usr/bin"}
	return l.inSandbox(ctx, append(enter, command...)...)
}

func (l *Lab) inSandbox(ctx context.Context, command ...string) (*exec.Cmd, error) {
	pid, err := os.ReadFile(l.Path(supervisor.SandboxPIDFile))
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, "nsenter", append([]string{"--target", string(pid), "--mount", "--pid"}, command...)...), nil
}

// Shell runs a script on a real node's console and returns its output.
func (l *Lab) Shell(ctx context.Context, node, script string) (string, error) {
	cmd, err := l.Console(ctx, node, "bash", "-ec", script)
	if err != nil {
		return "", err
	}
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("on %s: %s: %w: %s", node, script, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// PowerOff cuts a real node's power, and it stays down until PowerOn.
func (l *Lab) PowerOff(ctx context.Context, node string) error {
	pidFile := l.Path(supervisor.NodesDir, node, "pid")
	pid, err := os.ReadFile(pidFile)
	if err != nil {
		return fmt.Errorf("%s is not a running real node", node)
	}
	kill, err := l.inSandbox(ctx, "sh", "-c", "kill -KILL "+string(pid))
	if err != nil {
		return err
	}
	if err := kill.Run(); err != nil {
		return err
	}
	return kube.Until(ctx, func() error {
		if _, err := os.Stat(pidFile); err == nil {
			return errors.New(node + " is still running")
		}
		return nil
	})
}

// PowerOn boots a node that is down.
func (l *Lab) PowerOn(node string) error { return os.Remove(l.Path(supervisor.NodesDir, node, "off")) }
