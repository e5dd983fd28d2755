package rollout

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/shell"
)

// gateLines is how much of a failed gate's output is shown.
const gateLines = 20

// runGates keeps the commands and their output out of the error, which is stored.
func (w work) runGates(ctx context.Context) error {
	env := slices.Concat(os.Environ(), w.options.GateEnv, []string{
		"OC_MCO_NODE=" + w.node.Name, "OC_MCO_POOL=" + w.node.Pool, "OC_MCO_CONFIG=" + w.to, "OC_MCO_REVISION=" + strconv.Itoa(w.revision),
	})
	for i, command := range w.options.Gates {
		limited, cancel := context.WithTimeout(ctx, w.timeout)
		output, err := shell.Run(limited, command, env)
		if limited.Err() != nil {
			err = fmt.Errorf("no answer within %s", w.timeout.Round(time.Second))
		}
		if cancel(); err == nil {
			continue
		}
		lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
		for _, line := range lines[max(len(lines)-gateLines, 0):] {
			w.say(fmt.Sprintf("gate %d: %s", i+1, line))
		}
		return fmt.Errorf("gate %d: %w", i+1, err)
	}
	return nil
}
