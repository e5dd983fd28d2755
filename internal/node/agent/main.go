//go:build linux

// Package agent is what mco-agent does on a node.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"syscall"
	"time"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const usage = `mco-agent does the node-side work of oc mco, which runs it for you.

  mco-agent apply ROOT             carry out the JSON request on stdin, in the host at ROOT
  mco-agent chroot ROOT COMMAND... run a command of the host
  mco-agent sleep DURATION         keep a debug pod alive
  mco-agent firstboot              arm Ignition and reboot, as a unit that apply has started
  mco-agent self-revert            watch an update and revert it, as a unit that apply has started
  mco-agent version                print the version

Under the name openshift-node-reset it is a command for the node's console.
`

const (
	hostPath       = "/usr/sbin:/usr/bin:/sbin:/bin"
	maxRequestSize = 256 << 20
)

// Main runs a command line, program name first, and returns the exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	program, args := path.Base(args[0]), args[1:]
	var err error
	switch {
	case program == path.Base(ondisk.ConsoleCommandPath):
		if err = os.Setenv("PATH", hostPath); err == nil {
			err = (&console{host: host{"/"}, in: stdin, out: stdout}).run(args)
		}
	case len(args) == 1 && args[0] == "firstboot":
		err = host{"/"}.firstBoot()
	case len(args) == 1 && args[0] == "self-revert":
		err = host{"/"}.runTimer()
	case len(args) == 1 && args[0] == "version":
		_, err = fmt.Fprintln(stdout, build.Version())
	case len(args) == 2 && args[0] == "apply":
		if err = enter(args[1]); err == nil {
			err = json.NewEncoder(stdout).Encode(serve("/", stdin))
		}
	case len(args) > 2 && args[0] == "chroot":
		if err = enter(args[1]); err == nil {
			err = become(args[2:])
		}
	case len(args) == 2 && args[0] == "sleep":
		err = sleep(args[1])
	default:
		fmt.Fprint(stderr, usage)
		return 2
	}
	if err != nil {
		fmt.Fprintln(stderr, program+":", withoutControls(err.Error()))
		return 2
	}
	return 0
}

// serve answers one request against the host at root.
func serve(root string, input io.Reader) ondisk.Response {
	response := ondisk.Response{Version: ondisk.ProtocolVersion}
	request, err := readRequest(input)
	if err == nil {
		err = host{root}.apply(request, &response)
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w; free some space on the node, and run the command again", err)
	}
	if err != nil {
		response.Error = err.Error()
	}
	return response
}

func readRequest(input io.Reader) (ondisk.Request, error) {
	var request ondisk.Request
	decoder := json.NewDecoder(io.LimitReader(input, maxRequestSize))
	// A newer plugin's request must not be half obeyed.
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&request)
	switch {
	case request.Version != ondisk.ProtocolVersion && (err == nil || request.Version != 0):
		return request, fmt.Errorf("this agent speaks protocol %d and the request is in %d; use the agent built with the plugin",
			ondisk.ProtocolVersion, request.Version)
	case err != nil:
		return request, fmt.Errorf("reading the request: %w", err)
	}
	return request, nil
}

// enter makes the host the root, so that no link or .. can lead out of it.
func enter(root string) error {
	if err := syscall.Chroot(root); err != nil {
		return fmt.Errorf("entering %s: %w", root, err)
	}
	return errors.Join(os.Chdir("/"), os.Setenv("PATH", hostPath), os.Setenv("SYSTEMD_IGNORE_CHROOT", "1"))
}

func become(command []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}

func sleep(length string) error {
	duration, err := time.ParseDuration(length)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return nil
}
