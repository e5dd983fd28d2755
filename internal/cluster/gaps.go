package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/advice"
)

// Gap is something that a report had to do without.
type Gap struct {
	// What could not be read, such as nodes.
	What string `json:"what"`
	Why  string `json:"why"` // The cause, in words.
}

const forbidden = "you may not read them"

// Forbidden reports that the user lacks the right to read it.
func (g Gap) Forbidden() bool { return g.Why == forbidden }

// NotCaptured reports that the offline files lack it.
func (g Gap) NotCaptured() bool { return g.Why == ErrNotCaptured.Error() }

// Gaps collects what could not be read. It is safe for concurrent use.
type Gaps struct {
	mutex sync.Mutex
	list  []Gap
}

// Note records a failed read, and reports whether the answer is known. That an
// object does not exist is an answer.
func (g *Gaps) Note(what string, err error) (known bool) {
	var why string
	var network *net.OpError
	switch {
	case err == nil || apierrors.IsNotFound(err):
		return true
	case errors.Is(err, ErrNotCaptured):
		why = ErrNotCaptured.Error()
	case apierrors.IsForbidden(err):
		why = forbidden
	case apierrors.IsUnauthorized(err):
		why = "the server refused your credentials; log in again"
	case errors.As(err, &network):
		why = network.Error() + "; check your connection"
	default:
		why = err.Error()
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if gap := (Gap{what, why}); !slices.Contains(g.list, gap) {
		g.list = append(g.list, gap)
	}
	return false
}

// List is sorted, and never nil.
func (g *Gaps) List() []Gap {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	list := append([]Gap{}, g.list...)
	slices.SortFunc(list, func(a, b Gap) int { return cmp.Or(cmp.Compare(a.Why, b.Why), cmp.Compare(a.What, b.What)) })
	return list
}

// Why explains the gap in one thing.
func (g *Gaps) Why(what string) string {
	for _, gap := range g.List() {
		if gap.What == what {
			return what + ": " + gap.Why
		}
	}
	return ""
}

// Advice says how to close the gaps: with rights, or with a dump of the operator's objects.
func (g *Gaps) Advice(client advice.Client) string {
	if slices.ContainsFunc(g.List(), func(gap Gap) bool { return gap.Why == forbidden }) {
		return fmt.Sprintf("ask a cluster administrator for the role %s, which %s prints", LookRole, client.MCO("roles"))
	}
	return fmt.Sprintf("it needs what %s prints", client.Kube("get mcp,mc,nodes -o yaml"))
}
