// Package preview is the command oc mco preview.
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
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "preview -f FILE [--delete NAME]"
	c.Short = "Show what a change to MachineConfigs would do, without making it"
	c.Long = `Every pool is rendered as the operator would render it after the change. The
files may hold MachineConfigs and pools. KubeletConfig, ContainerRuntimeConfig
and Butane files are not previewed.

It exits with 1 if the operator would refuse the change, if nodes would fail on
it, if a part of it cannot be judged, or if --fail-on applies.`
	c.Example = `
# Find out whether a change reboots the workers
oc mco preview -f chrony.yaml

# Do the same for the deletion of a config
oc mco preview --delete 99-worker-chrony

# Check a pull request against a dump of the cluster
oc mco preview -f manifests/ --offline cluster.yaml --fail-on=reboot`
	options := preview.Options{Stdin: c.In}
	flags.Sources(c, &options.Files, &options.Delete)
	flags.ShowSecrets(c, &options.ShowSecrets)
	failOn := c.Flags.StringSlice("fail-on", nil, "Exit with 1 unless the change is known to cause none of these: reboot, drain, warning")
	stat := c.Flags.Bool("stat", false, "List what would change, without the diffs")
	c.Args = func(args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("each file needs its own -f, as in -f %s", args[0])
		}
		unknown := slices.ContainsFunc(*failOn, func(what string) bool { return what != "reboot" && what != "drain" && what != "warning" })
		why := fmt.Sprintf("is %q; use reboot or drain, and add warning if you like", strings.Join(*failOn, ","))
		return flags.Refuse(c, unknown || len(*failOn) == 0, why, "fail-on")
	}
	c.Run = func() error {
		return cli.Run(c, preview.Run, options, output(*failOn, len(c.Connection.Offline) > 0, *stat))
	}
}

func output(failOn []string, offline, stat bool) cli.Output[preview.Result] {
	return cli.Output[preview.Result]{
		Found: func(result *preview.Result) bool { return whyFails(result, failOn, offline) != "" },
		View: func(p *printer.Page, result *preview.Result) {
			View(p, result, stat)
			if why := whyFails(result, failOn, offline); why != "" {
				p.Blank()
				p.Styledf(printer.Red, "%s", why)
			}
		},
	}
}

// whyFails is "" for a change that passes.
func whyFails(result *preview.Result, failOn []string, offline bool) string {
	first := func(is func(preview.Pool) bool) string {
		if i := slices.IndexFunc(result.Pools, is); i >= 0 {
			return "pool/" + result.Pools[i].Name
		}
		return ""
	}
	refused := first(func(p preview.Pool) bool { return p.Verdict == preview.Invalid || p.Verdict == preview.Irreconcilable })
	failing := first(func(p preview.Pool) bool { return len(p.Failures) > 0 })
	unknown := first(func(p preview.Pool) bool { return p.Verdict == preview.Unknown })
	rebooting := first(func(p preview.Pool) bool { return p.Reboot })
	draining := first(func(p preview.Pool) bool { return p.Drain })
	// To override is what most configs are for.
	warns := slices.ContainsFunc(result.Warnings, func(w preview.Warning) bool { return w.ID != "overrides" })
	switch fails := "The change fails --fail-on=" + strings.Join(failOn, ",") + ": "; {
	case refused != "":
		return "The operator would refuse this change."
	case failing != "":
		return "The operator would accept this change, but the nodes of " + failing + " would fail on it."
	case rebooting != "" && (slices.Contains(failOn, "reboot") || slices.Contains(failOn, "drain")):
		return fails + rebooting + " would reboot."
	case draining != "" && slices.Contains(failOn, "drain"):
		return fails + draining + " would drain."
	case warns && slices.Contains(failOn, "warning"):
		return fails + "there is a warning."
	case unknown != "":
		return "The preview is incomplete: the effect on " + unknown + " is not known."
	case len(result.NotPreviewed) > 0:
		return "The preview is incomplete: the effect of the " + result.NotPreviewed[0].Kind + " is not known."
	case len(failOn) > 0 && !offline && len(result.Unread) > 0:
		// Offline files are often partial on purpose, and a cluster is not.
		return "--fail-on cannot pass, because the " + result.Unread[0].What + " could not be read."
	}
	return ""
}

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
	if len(result.Warnings)+len(result.NotPreviewed) > 0 {
		p.Blank()
	}
	for _, warning := range result.Warnings {
		p.Paragraph(printer.Yellow, "warning: ", warning.Message)
	}
	for _, skipped := range result.NotPreviewed {
		p.Paragraph(printer.Yellow, "warning: ", skipped.Message)
	}
	p.Unread(result.Unread)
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
	outcome += "; " + mco.Count(pool.Nodes, "node")
	if pool.Nodes > 1 {
		outcome += fmt.Sprintf(", %d at a time", min(cmp.Or(pool.MaxUnavailable, 1), pool.Nodes))
	}
	if pool.Paused {
		outcome += ", once the pool is unpaused"
	}
	return style, outcome
}
