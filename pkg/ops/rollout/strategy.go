package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster/monitoring"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout/internal/decide"
)

const (
	maxNote  = 500
	maxQuery = 4000
)

// gateName cannot start a command or a query.
var gateName = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]{0,39}):(?:\s+|$)`)

func splitGate(gate string) (name, rest string) {
	if match := gateName.FindStringSubmatch(gate); match != nil {
		return match[1], gate[len(match[0]):]
	}
	return "", gate
}

func (s Strategy) stored(gates []string) (state.Strategy, error) {
	stored := state.Strategy{
		Batch: s.Batch, MaxUnavailable: s.MaxUnavailable, Manual: s.Manual, Windows: s.Windows, Alerts: s.Alerts, IgnoredAlerts: s.IgnoredAlerts,
		Soak: metav1.Duration{Duration: s.Soak}, NodeTimeout: metav1.Duration{Duration: cmp.Or(s.NodeTimeout, DefaultNodeTimeout)},
	}
	for _, gate := range gates {
		name, command := splitGate(gate)
		if strings.TrimSpace(command) == "" {
			return stored, errors.New("--gate is empty, and would pass every node")
		}
		stored.Gates = append(stored.Gates, ondisk.Checksum([]byte(command)))
		stored.GateNames = append(stored.GateNames, name)
	}
	for _, gate := range s.Queries {
		name, expression := splitGate(gate)
		if strings.TrimSpace(expression) == "" || len(expression) > maxQuery {
			return stored, fmt.Errorf("--gate-query takes PromQL of 1 to %d bytes", maxQuery)
		}
		stored.Queries = append(stored.Queries, state.Query{Name: name, Expression: expression})
	}
	switch {
	case s.Alerts != "" && !slices.Contains(monitoring.Severities, s.Alerts):
		return stored, fmt.Errorf("--gate-alerts is %q; use warning or critical", s.Alerts)
	case s.Alerts == "" && len(s.IgnoredAlerts) > 0:
		return stored, errors.New("--ignore-alert is for --gate-alerts; add that, or drop it")
	case s.CanaryCount < 0:
		return stored, fmt.Errorf("--canary is %d; use a count from 0, or nodes' names", s.CanaryCount)
	case s.Manual && s.CanaryCount+len(s.Canaries) == 0:
		return stored, errors.New("--manual waits after the canaries, and there are none; drop it or --canary=0")
	}
	return stored, decide.ValidateStrategy(stored)
}

func (s Strategy) order() decide.Order {
	return decide.Order{Canaries: s.Canaries, CanaryCount: s.CanaryCount, First: s.Order, Label: s.OrderBy}
}

// storedNote is on one line, since it is shown among other text.
func storedNote(note string) (string, error) {
	if len([]rune(note)) > maxNote {
		return "", fmt.Errorf("--note is over %d characters; put the rest in a ticket, and name that", maxNote)
	}
	return redact.Text(strings.Join(strings.Fields(note), " ")), nil
}
