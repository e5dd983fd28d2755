package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// ErrRebooted says that the agent refused a request meant for an earlier boot.
var ErrRebooted = errors.New("the node has rebooted")

// ErrRebooting is the ErrRebooted of a node whose daemon has asked for a reboot that is yet to come.
var ErrRebooting = fmt.Errorf("%w, or its daemon is about to reboot it for an update; %s", ErrRebooted, ondisk.LostReboot)

// ErrOvertaken says that the agent refused a request that was made before the daemon's last update.
var ErrOvertaken = errors.New("the daemon has updated the node meanwhile")

// Both scripts take the agent's path on the node and its checksum.
const (
	agentAbsent = "absent"
	runAgent    = `[ -x "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ] || { cat >/dev/null; printf absent; exit; }
exec "$1" apply /`
	receiveAgent = `set -e; umask 077; mkdir -p "${1%/*}"; trap 'rm -f "$1.$$"' EXIT
cat >"$1.$$"
[ "$(sha256sum <"$1.$$")" = "$2  -" ] || { echo "the agent arrived damaged" >&2; exit 1; }
chmod 700 "$1.$$"; mv -f "$1.$$" "$1"`
)

// Apply has mco-agent carry out a request on a node. If the daemon is updating, it waits for that to end.
func (a *Access) Apply(ctx context.Context, node mco.Node, request ondisk.Request) (ondisk.Response, error) {
	for awaited := ondisk.DaemonAbsent; ; {
		// The agent has waited some seconds before it answers that the daemon is busy.
		response, err := a.Send(ctx, node, request)
		if response.Recovered != "" {
			a.report(fmt.Sprintf("%s: the agent %s an interrupted write", node.Name, response.Recovered))
		}
		err = cmp.Or(err, refusal(node.Name, request, response))
		switch {
		case response.Busy == ondisk.DaemonRebooting:
			return response, ErrRebooting
		case awaited.InUpdate() && err != nil && ctx.Err() != nil:
			return response, fmt.Errorf("the daemon on %s %s, and the write was still waiting for that: %w", node.Name, awaited, err)
		case !response.Busy.InUpdate():
			return response, err
		case response.Busy != awaited:
			awaited = response.Busy
			a.report(fmt.Sprintf("%s: the daemon %s; the write waits for that to end", node.Name, awaited))
		}
	}
}

func refusal(node string, request ondisk.Request, response ondisk.Response) error {
	switch {
	case response.Rebooted:
		return ErrRebooted
	case response.Overtaken:
		return fmt.Errorf("%w: %s is no longer on %s, so nothing was written; run the command again", ErrOvertaken, node, request.OnConfig)
	case response.Error != "":
		return fmt.Errorf("the agent on %s: %s", node, response.Error)
	}
	return nil
}

func (r *router) Send(ctx context.Context, node mco.Node, request ondisk.Request) (response ondisk.Response, err error) {
	request.Version = ondisk.ProtocolVersion
	input, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	err = r.on(ctx, node, true, func(s shell) error {
		output, err := r.runAgent(ctx, s, node, input)
		if err == nil {
			response, err = parseResponse(output)
		}
		return err
	})
	return response, err
}

func parseResponse(output []byte) (response ondisk.Response, err error) {
	if !bytes.HasSuffix(output, []byte("\n")) {
		return response, errCutShort
	} else if err := json.Unmarshal(output, &response); err != nil || response.Version == 0 {
		return ondisk.Response{}, fmt.Errorf("the agent's answer is malformed: %w", cmp.Or(err, errors.New("it has no version")))
	}
	return response, nil
}

// HaveAgent fails if a write to the node would find no agent to run.
func (a *Access) HaveAgent(node mco.Node) error {
	if a.options.Image != "" && node.Ready() {
		return nil
	}
	_, err := a.AgentChecksum(node)
	return err
}

type agentBinary struct {
	program  []byte
	checksum string
}

func (r *router) AgentChecksum(node mco.Node) (string, error) {
	agent, err := r.agentFor(node)
	return agent.checksum, err
}

func (r *router) agentFor(node mco.Node) (agentBinary, error) {
	arch := node.Status.NodeInfo.Architecture
	find, _ := r.agents.LoadOrStore(arch, sync.OnceValues(func() (agentBinary, error) {
		program, err := findAgent(r.options.AgentBinary, arch)
		if err != nil {
			return agentBinary{}, err
		}
		return agentBinary{program, ondisk.Checksum(program)}, nil
	}))
	return find.(func() (agentBinary, error))()
}

// runAgent streams the agent to /run first, unless it is in the image or there already.
func (r *router) runAgent(ctx context.Context, s shell, node mco.Node, input []byte) ([]byte, error) {
	if c, inPod := s.(container); inPod && c.minimal {
		return c.exec(ctx, input, ondisk.ImageAgentPath, "apply", c.hostRoot)
	}
	agent, err := r.agentFor(node)
	if err != nil {
		return nil, err
	}
	path := ondisk.RunDir + "/mco-agent-" + agent.checksum[:12]
	output, err := s.bash(ctx, runAgent, input, path, agent.checksum)
	if err != nil || string(output) != agentAbsent {
		return output, err
	}
	if _, err := s.bash(ctx, receiveAgent, agent.program, path, agent.checksum); err != nil {
		return nil, fmt.Errorf("sending the agent: %w", err)
	}
	if output, err = s.bash(ctx, runAgent, input, path, agent.checksum); err != nil && needsLibc(agent.program) {
		err = fmt.Errorf("%w; this mco-agent needs your workstation's C library, so install it again with CGO_ENABLED=0", err)
	}
	return output, err
}
