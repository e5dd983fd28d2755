// Package flags has the flags and arguments that several commands take, and their completion. One thing has one flag everywhere.
package flags

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/prompt"
)

// Global adds the flags of every command to a finished tree, and completes the flags in it.
func Global(c *cli.Command) {
	set := c.Cobra.PersistentFlags()
	set.AddFlagSet(c.Connection.Flags)
	set.BoolVar(&c.ShowSecrets, "show-secrets", false, "Print pull secrets, keys and passwords without masking them")
	set.FuncP("output", "o", "Print this `format` in place of text: json, yaml or jsonpath=TEMPLATE. Some commands have more, which their help names",
		c.SetOutput)
	c.Cobra.SetUsageTemplate(c.Cobra.UsageTemplate() + "\nkubectl's other connection flags, such as --server, --token and --as, work too.\n")
	completeFlags(c.Env, c.Cobra)
}

// List adds the formats and the flag of a command that prints a table. With printer.Name, its Output needs Names.
func List(c *cli.Command, formats ...string) {
	c.Formats = append(append(c.Formats, printer.Wide), formats...)
	c.Flags.BoolVar(&c.NoHeaders, "no-headers", false,
		"Print only the rows of the tables, and all else on stderr. See also -o "+strings.Join(c.Formats, ", -o "))
	c.Read(func() error {
		return Refuse(c, c.Format != "" && c.Format != printer.Name, "works only with text and -o wide", "no-headers")
	})
}

// ShowSecrets passes --show-secrets on to a workflow that masks its own result.
func ShowSecrets(c *cli.Command, show *bool) {
	c.Read(func() error {
		*show = c.ShowSecrets
		return nil
	})
}

// Change adds the flags of a command that changes something.
func Change(c *cli.Command, options *ops.ChangeOptions) {
	dryRun := c.Flags.String("dry-run", "none", "Show the plan and change nothing. With =server, the API server also checks the writes")
	c.Flags.Lookup("dry-run").NoOptDefVal = string(ops.DryRunClient)
	yes := c.Flags.BoolP("yes", "y", false, "Do not ask for confirmation")
	c.Flags.StringSliceVar(&options.SkipChecks, "skip-check", nil, "Skip this safety check (repeatable)")
	c.Flags.DurationVar(&options.Timeout, "timeout", plan.DefaultTimeout, "How long the steps may take")
	options.Progress = c.Progress
	options.Show = func(planned ops.Plan) {
		c.Planned = true
		if name := c.Connection.Name(); name != "" && len(planned.Steps)+len(planned.Checks) > 0 {
			planned.Notes = append([]string{"Cluster: " + name}, planned.Notes...)
		}
		c.Aside(c.PlanOut(), func(p *printer.Page) { p.Plan(planned, c.DryRun) })
	}
	c.Read(func() error {
		c.DryRun = *dryRun != "none"
		if c.DryRun {
			options.DryRun = cmp.Or(ops.DryRun(*dryRun), ops.DryRunClient)
		}
		prompt.Attach(c.Printer, options, *yes, c.Connection.Name)
		return nil
	})
}

// ReadNodes adds the flags of a command that reads the disks of nodes.
func ReadNodes(c *cli.Command, options *ops.NodeOptions) {
	c.Flags.StringVar((*string)(&options.Via), "via", string(ops.RouteAuto), "How to reach nodes: auto, debug (a privileged pod), daemon (its pod) or ssh")
	c.Flags.StringVar(&options.Image, "image", "", "The mco-agent image for debug pods (default: the daemon's image, to which the agent is sent)")
	c.Flags.IntVar(&options.Parallelism, "parallelism", node.DefaultParallelism, "How many nodes to read at once")
	c.Flags.StringVar(&options.SSH.User, "ssh-user", "core", "The SSH user, who needs sudo without a password")
	c.Flags.StringVar(&options.SSH.Key, "ssh-key", "", "The file of a private SSH key (default: what your SSH config says)")
	c.Flags.StringVar(&options.SSH.Jump, "ssh-jump", "", "A jump host, as for ssh -J")
	c.Flags.StringArrayVar(&options.SSH.Options, "ssh-option", nil, "An option NAME=VALUE, as for ssh -o (repeatable)")
	if prompt.Possible(c.Printer) {
		options.SSH.BeforePrompt = c.StopProgress
	}
}

// WriteNodes adds the flags of a command that also writes to the disks of nodes.
func WriteNodes(c *cli.Command, options *ops.NodeOptions) {
	ReadNodes(c, options)
	c.Flags.StringVar(&options.AgentBinary, "agent-binary", "", "The Linux mco-agent to send to nodes (default: the one inside the plugin)")
}

// Manifests adds the flags that say where objects are.
func Manifests(c *cli.Command, files, kustomizations *[]string, filesDir *string) {
	c.Flags.StringArrayVarP(files, "filename", "f", nil, "The manifests or Butane configs to apply: a file, a folder, an archive, or - for stdin (repeatable)")
	c.Flags.StringArrayVarP(kustomizations, "kustomize", "k", nil, "A `folder` with a kustomization to build and apply (repeatable)")
	c.Flags.StringVar(filesDir, "files-dir", "", "The `folder` in which Butane configs find their local files")
	c.Read(func() error {
		if slices.Contains(*files, manifest.Stdin) && slices.Contains(c.Connection.Offline, manifest.Stdin) {
			return errors.New("-f and --offline cannot both read stdin; give one of them a file")
		}
		return Refuse(c, len(*files) == 0, "works only with -f", "files-dir")
	})
}

// Deletions adds the flags that say what a change removes.
func Deletions(c *cli.Command, names *[]string, base *string) {
	c.Flags.StringSliceVar(names, "delete", nil, "An object to delete, as KIND/NAME, or the NAME of a MachineConfig (repeatable)")
	c.Flags.StringVar(base, "base", "", "The `path` of the old checkout, or of the old version of the files. What only that has is deleted")
	c.Read(func() error { return Refuse(c, *base == "", "needs a path", "base") })
}

// Detach adds the flags of work that can be left to a workload in the cluster.
func Detach(c *cli.Command, detach *bool, image *string, usage string) {
	c.Flags.BoolVar(detach, "detach", false, usage)
	c.Flags.StringVar(image, "plugin-image", build.PluginImage, "With --detach, the `image` of this version of the plugin")
	c.Read(func() error { return Refuse(c, !*detach, "works only with --detach", "plugin-image") })
}

// Refuse fails if a condition holds under which one of the given flags would have no effect.
func Refuse(c *cli.Command, when bool, why string, names ...string) error {
	if i := slices.IndexFunc(names, c.Flags.Changed); when && i >= 0 {
		return fmt.Errorf("--%s %s", names[i], why)
	}
	return nil
}
