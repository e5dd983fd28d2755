package plugin

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/fatih/color"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// layOutPreview puts the verdicts last, where a long diff cannot push them off the screen.
func layOutPreview(p *page, result *preview.Result, stat bool, failure string) *page {
	for _, pools := range byChanges(result.Pools) {
		p.blank()
		if p.line(color.Bold, "Changes to %s:", poolNames(pools)); stat {
			p.changeStat(pools[0].Changes)
		} else {
			p.changes(pools[0].Changes)
		}
	}
	p.blank()
	for _, pool := range result.Pools {
		style, outcome := outcomeOf(pool)
		p.paragraph(style, p.oneLine("pool/"+pool.Name+": "), outcome)
		if pool.Verdict == preview.OK && pool.Rendered != "" {
			p.paragraph(plain, "  - ", "renders as "+pool.Rendered)
		}
		for _, failure := range pool.Failures {
			p.paragraph(color.FgRed, "  - ", failure.Message)
		}
		for _, reason := range pool.Reasons {
			p.paragraph(plain, "  - ", reason)
		}
	}
	if len(result.Warnings)+len(result.NotPreviewed) > 0 {
		p.blank()
	}
	for _, warning := range result.Warnings {
		p.paragraph(color.FgYellow, "warning: ", warning.Message)
	}
	for _, skipped := range result.NotPreviewed {
		p.paragraph(color.FgYellow, "warning: ", skipped.Message)
	}
	if p.unread(result.Unread); failure != "" {
		p.blank()
		p.line(color.FgRed, "%s", failure)
	}
	return p
}

func byChanges(pools []preview.Pool) (groups [][]preview.Pool) {
	for _, pool := range pools {
		if i := slices.IndexFunc(groups, func(group []preview.Pool) bool { return reflect.DeepEqual(group[0].Changes, pool.Changes) }); i >= 0 {
			groups[i] = append(groups[i], pool)
		} else if len(pool.Changes) > 0 {
			groups = append(groups, []preview.Pool{pool})
		}
	}
	return groups
}

func poolNames(pools []preview.Pool) string {
	var names []string
	for _, pool := range pools {
		names = append(names, "pool/"+pool.Name)
	}
	return strings.Join(names, ", ")
}

func outcomeOf(pool preview.Pool) (color.Attribute, string) {
	if len(pool.Failures) > 0 && (pool.Verdict == preview.OK || pool.Verdict == preview.Unchanged) {
		return color.FgRed, "fails; its nodes would be Degraded"
	}
	switch pool.Verdict {
	case preview.Unchanged:
		return plain, "unchanged"
	case preview.Invalid:
		return color.FgRed, "invalid; the operator would refuse it"
	case preview.Irreconcilable:
		return color.FgRed, "irreconcilable; running nodes cannot take it"
	case preview.Unknown:
		return color.FgYellow, "unknown"
	}
	style, effect := color.FgGreen, effects.Describe(pool.Actions, pool.Drain)
	if pool.Reboot && pool.Drain {
		effect = "drain and reboot"
	}
	if pool.Reboot || pool.Drain {
		style = color.FgYellow
	} else if effect != effects.Describe(nil, false) {
		effect += ", with no drain or reboot"
	}
	outcome := fmt.Sprintf("%s; %s", effect, mco.Count(pool.Nodes, "node"))
	if pool.Nodes > 1 {
		outcome += fmt.Sprintf(", %d at a time", min(cmp.Or(pool.MaxUnavailable, 1), pool.Nodes))
	}
	if pool.Paused {
		outcome += ", once the pool is unpaused"
	}
	return style, outcome
}
