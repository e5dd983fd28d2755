package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	utilexec "k8s.io/client-go/util/exec"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// ErrRebooted says that the agent refused a request meant for an earlier boot.
var ErrRebooted = errors.New("the node has rebooted")

// Both scripts take the agent's path on the node and its checksum.
const (
	agentAbsent = 96
	runAgent    = `[ -x "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ] || { cat >/dev/null; exit 96; }
exec "$1" apply /`
	receiveAgent = `set -e; umask 077; mkdir -p "${1%/*}"; trap 'rm -f "$1.$$"' EXIT
cat >"$1.$$"
[ "$(sha256sum <"$1.$$")" = "$2  -" ] || { echo "the agent arrived damaged" >&2; exit 1; }
chmod 700 "$1.$$"; mv -f "$1.$$" "$1"`
)

// Apply has mco-agent carry out a request on a node.
func (a *Access) Apply(ctx context.Context, node mco.Node, request ondisk.Request) (response ondisk.Response, err error) {
	request.Version = ondisk.ProtocolVersion
	input, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	err = a.on(ctx, node, true, func(c container) error {
		output, err := a.runAgent(ctx, c, node, input)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(output, &response); err != nil {
			return fmt.Errorf("the agent's answer is malformed: %w", err)
		}
		return nil
	})
	if response.Recovered != "" {
		a.report(fmt.Sprintf("%s: the agent %s an interrupted write", node.Name, response.Recovered))
	}
	switch {
	case err != nil:
		return response, err
	case response.Rebooted:
		return response, ErrRebooted
	case response.Error != "":
		return response, fmt.Errorf("the agent on %s: %s", node.Name, response.Error)
	}
	return response, nil
}

// HaveAgent fails if a write to the node would find no agent to run.
func (a *Access) HaveAgent(node mco.Node) error {
	if a.options.Image != "" {
		return nil
	}
	_, err := findAgent(a.options.AgentBinary, node.Status.NodeInfo.Architecture)
	return err
}

// runAgent streams the agent to /run first, unless it is in the image or there already.
func (a *Access) runAgent(ctx context.Context, c container, node mco.Node, input []byte) ([]byte, error) {
	if c.minimal {
		return c.exec(ctx, input, ondisk.ImageAgentPath, "apply", c.hostRoot)
	}
	agent, err := findAgent(a.options.AgentBinary, node.Status.NodeInfo.Architecture)
	if err != nil {
		return nil, err
	}
	sum := ondisk.Checksum(agent)
	path := ondisk.RunDir + "/mco-agent-" + sum[:12]
	output, err := c.bash(ctx, runAgent, input, path, sum)
	if exit, ok := errors.AsType[utilexec.CodeExitError](err); !ok || exit.Code != agentAbsent {
		return output, err
	}
	if _, err := c.bash(ctx, receiveAgent, agent, path, sum); err != nil {
		return nil, fmt.Errorf("sending the agent: %w", err)
	}
	return c.bash(ctx, runAgent, input, path, sum)
}
