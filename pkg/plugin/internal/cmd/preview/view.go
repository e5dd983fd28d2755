package preview

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// View is also what a rollout prints before its plan. The verdicts come last, where a long diff cannot push them off the screen.
func View(p *printer.Page, result *preview.Result, stat bool) {
	for _, group := range byChanges(result.Pools) {
		p.Blank()
		p.Styledf(printer.Bold, "Changes to %s:", strings.Join(group.pools, ", "))
		p.Changes(group.changes, stat)
	}
	p.Blank()
	for _, pool := range result.Pools {
		style, outcome := outcomeOf(pool)
		p.Paragraph(style, "pool/"+pool.Name+": ", outcome)
		if pool.Verdict == preview.OK && pool.Rendered != "" {
			p.Paragraph(printer.Plain, "  - ", "renders as "+pool.Rendered)
		}
		for _, failure := range pool.Failures {
			p.Paragraph(printer.Red, "  - ", failure.Message)
		}
		for _, reason := range pool.Reasons {
			p.Paragraph(printer.Plain, "  - ", reason)
		}
	}
	if len(result.Rejected)+len(result.Warnings)+len(result.NotPreviewed) > 0 {
		p.Blank()
	}
	for _, rejection := range result.Rejected {
		p.Paragraph(printer.Red, "rejected: ", rejection.Message)
	}
	for _, warning := range result.Warnings {
		p.Paragraph(printer.Yellow, "warning: ", warning.Message)
	}
	for _, skipped := range result.NotPreviewed {
		p.Paragraph(printer.Yellow, "warning: ", skipped.Message)
	}
	p.Unread(result.Unread)
}

func describeObject(object preview.Object) string {
	text := object.Action + " " + mco.Mention(object.Kind, object.Name)
	if object.File == "" {
		return text
	}
	return text + " (" + object.File + ")"
}

// group is the pools that change in the same way.
type group struct {
	pools   []string
	changes []ops.Change
}

func byChanges(pools []preview.Pool) (groups []group) {
	for _, pool := range pools {
		if i := slices.IndexFunc(groups, func(g group) bool { return reflect.DeepEqual(g.changes, pool.Changes) }); i >= 0 {
			groups[i].pools = append(groups[i].pools, "pool/"+pool.Name)
		} else if len(pool.Changes) > 0 {
			groups = append(groups, group{[]string{"pool/" + pool.Name}, pool.Changes})
		}
	}
	return groups
}

func outcomeOf(pool preview.Pool) (printer.Style, string) {
	switch {
	case pool.Verdict == preview.Invalid:
		return printer.Red, "invalid; the operator would refuse it"
	case pool.Verdict == preview.Irreconcilable:
		return printer.Red, "irreconcilable; running nodes cannot apply it"
	case pool.Verdict == preview.Blocked:
		return printer.Red, "blocked; the operator would render nothing for it"
	case pool.Verdict == preview.Unknown:
		return printer.Yellow, "unknown"
	case len(pool.Failures) > 0:
		return printer.Red, "fails; its nodes would be Degraded"
	case pool.Verdict == preview.Unchanged:
		return printer.Plain, "unchanged"
	}
	outcome := effects.Describe(pool.Actions, pool.Drain)
	if pool.Reboot && pool.Drain {
		outcome = "drain and reboot"
	}
	style := printer.Green
	if pool.Reboot || pool.Drain {
		style = printer.Yellow
	} else if outcome != effects.Describe(nil, false) {
		outcome += ", with no drain or reboot"
	}
	if pool.Build {
		outcome = "build an image, then " + outcome
	}
	outcome += "; " + mco.Count(pool.Nodes, "node")
	if pool.Nodes > 1 {
		outcome += fmt.Sprintf(", %d at a time", min(cmp.Or(pool.MaxUnavailable, 1), pool.Nodes))
	}
	if pool.Paused {
		outcome += ", once the pool is unpaused"
	}
	return style, outcome
}
