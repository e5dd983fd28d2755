package doctor

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestView(t *testing.T) {
	golden.Assert(t, "view", clitest.Print(t, output,
		"healthy", `{}`,
		"partly read", `{notes: [pool/a is empty.], unread: [{what: pods, why: forbidden}, {what: events, why: forbidden}, {what: nodes, why: away}]}`,
		"findings", `findings:
- {id: drift, severity: error, subjects: [node/a, node/b], summary: A file was edited., evidence: ["one\nline"], advice: Repair it., remedy: [repair a]}
- {id: many, severity: warning, subjects: [pool/a], summary: Much is wrong., advice: Run these.,
   evidence: [a, b, c, d, e, f, g, h, i, j], remedy: [a, b, c, d, e, f, g, h, i]}`))
}
