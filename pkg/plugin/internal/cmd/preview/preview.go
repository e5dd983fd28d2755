// Package preview is the command oc mco preview.
package preview

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// softMemoryLimit leaves room for the program itself within 300 MiB.
const softMemoryLimit = 200 << 20

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "preview (-f FILE | -k DIR | --delete KIND/NAME)"
	c.Short = "Show what a change would do to the nodes, without making it"
	c.Long = `Every pool is rendered as the operator would render it after the change. It
understands MachineConfigs, pools, KubeletConfigs, ContainerRuntimeConfigs,
mirror sets, Image/cluster, MachineOSConfigs, the roles of Nodes and the node
disruption policy, also in Butane, kustomizations, ACM policies and Templates.

It exits with 1 if the operator would refuse the change, if nodes would fail on
it, if a part of it cannot be judged, or if --fail-on applies.`
	c.Example = `
# Find out whether a change reboots the workers
oc mco preview -f chrony.yaml

# Do the same for a deletion
oc mco preview --delete kubeletconfig/max-pods

# Check a pull request against a backup, and write a comment for it
oc mco preview -k overlays/prod --base ../main --offline backup.tar.gz --fail-on=reboot -o markdown`
	c.Formats = []string{printer.Markdown}
	options := preview.Options{Stdin: c.In}
	flags.Manifests(c, &options.Files, &options.Kustomizations, &options.FilesDir)
	flags.Deletions(c, &options.Delete, &options.Base)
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
	c.Read(func() error {
		return flags.Refuse(c, c.ShowSecrets && c.Format == printer.Markdown, "cannot go with -o markdown, which is for others to read", "show-secrets")
	})
	clusters := fleet.Flags(c)
	c.Run = func() error {
		if clusters.Several() {
			return onSeveral(c.In, *failOn, c.Flags.Changed("captures")).Run(c, clusters, options)
		}
		// The limits on a change bound what is in use, and this keeps the garbage from doubling that. A lower GOMEMLIMIT stays.
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), softMemoryLimit))
		return cli.Run(c, preview.Run, options, output(*failOn, len(c.Connection.Offline) > 0, *stat))
	}
}

func output(failOn []string, offline, stat bool) cli.Output[preview.Result] {
	return cli.Output[preview.Result]{
		Found: func(result *preview.Result) bool { return whyFails(result, failOn, offline) != "" },
		Markdown: func(c *printer.Comment, result *preview.Result) {
			comment(c, result, whyFails(result, failOn, offline), stat)
		},
		View: func(p *printer.Page, result *preview.Result) {
			for _, object := range result.Objects {
				p.Linef("%s", describeObject(object))
			}
			View(p, result, stat)
			writeSparing(p, result.Sparing)
			if why := whyFails(result, failOn, offline); why != "" {
				p.Blank()
				p.Styledf(printer.Red, "%s", why)
			}
		},
	}
}
