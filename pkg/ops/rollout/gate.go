package rollout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/shell"
)

// gateLines is how much of a failed gate's output is shown.
const gateLines = 20

// pass is all that is left for a node that has soaked.
func (w work) pass(ctx context.Context) error {
	if err := w.runGates(ctx); err != nil {
		return err
	}
	if err := w.askMonitoring(ctx); err != nil || !w.node.Armed {
		return err
	}
	return w.awaitDisarm(ctx)
}

// runGates keeps the commands and their output out of the error, which is stored.
func (w work) runGates(ctx context.Context) error {
	// In a restart, the name comes from the node itself.
	if !advice.IsName(w.to.Config) {
		return fmt.Errorf("its gates, which were not run: %.80q is not the name of a config", w.to.Config)
	}
	for i, gate := range w.options.Gates {
		_, command := splitGate(gate)
		output, err := w.runGate(ctx, command)
		if err == nil {
			continue
		}
		// A key has many lines, so it is masked before any are cut off.
		lines := strings.FieldsFunc(redact.Text(output), func(r rune) bool { return r == '\n' || r == '\r' })
		for _, line := range lines[max(len(lines)-gateLines, 0):] {
			w.say(w.strategy.GateName(i) + ": " + line)
		}
		return fmt.Errorf("%s: %w", w.strategy.GateName(i), err)
	}
	return nil
}

// runGate writes a kubeconfig each time, so that a gate has the newest login and cannot redirect the next.
func (w work) runGate(ctx context.Context, command string) (output string, err error) {
	kubeconfig, err := w.cluster.Kubeconfig()
	if err != nil {
		return "", fmt.Errorf("making its kubeconfig: %w", err)
	}
	folder, remove, err := shell.PrivateFolder()
	if err != nil {
		return "", fmt.Errorf("making a folder for its kubeconfig: %w", err)
	}
	defer func() { err = errors.Join(err, remove()) }()
	file := filepath.Join(folder, "kubeconfig")
	if err := clientcmd.WriteToFile(kubeconfig, file); err != nil {
		return "", fmt.Errorf("writing its kubeconfig: %w", err)
	}
	env := slices.Concat(os.Environ(), []string{"KUBECONFIG=" + file, "OC_MCO_CONTEXT=" + kubeconfig.CurrentContext}, w.options.GateEnv, []string{
		"OC_MCO_NODE=" + w.node.Name, "OC_MCO_POOL=" + w.node.Pool, "OC_MCO_CONFIG=" + w.to.Config, "OC_MCO_REVISION=" + strconv.Itoa(w.revision),
	})
	if mco.IsImage(w.to.Image) {
		env = append(env, "OC_MCO_IMAGE="+w.to.Image)
	}
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	if output, err = shell.Run(ctx, command, env); ctx.Err() != nil {
		err = fmt.Errorf("no answer within %s", w.timeout.Round(time.Second))
	}
	return output, err
}
