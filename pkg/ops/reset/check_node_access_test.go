package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/node"
)

func TestCheckNodeAccess(t *testing.T) {
	expect(t, "node-access", healthy, cases{
		{"a node that answers", nil, passes},
		{"no route", func(f *facts) { f.accessErr = node.ErrUnreachable }, "cannot reach"},
	})
}
