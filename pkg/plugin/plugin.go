// Package plugin is the command line of oc mco: flags, prompts and printers.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/oc-mco/oc-mco/internal/links"
)

const (
	exitFound   = 1
	exitFailure = 2
)

// app is what every command shares.
type app struct {
	streams    genericiooptions.IOStreams
	connection *genericclioptions.ConfigFlags
	// globalFlags are those of every command.
	globalFlags *pflag.FlagSet
	// program is the path that we were started by, and prefix is how the user calls us: "oc mco" or "kubectl mco".
	program, prefix string
	output          outputFormat
	offline         []string
	showSecrets     bool
	verbosity       int
	progress        *progress
	// server is the address in use, and planned is set once a plan has been shown.
	server  string
	planned bool
	// found is set by a command that worked and found something.
	found bool
}

// silenceClientGo keeps it from logging every dropped watch, which a reboot makes normal.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Main runs a command line, program name first, and returns the exit code.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	silenceClientGo()
	a := newApp(args[0], streams)
	root := a.rootCommand()
	if root.SetArgs(args[1:]); links.IsHelper(args[0]) {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	cmd, err := root.ExecuteContextC(ctx)
	a.progress.stop()
	if err != nil && !a.planned && errors.Is(context.Cause(ctx), io.ErrClosedPipe) {
		// A report was piped into head or the like, which is no news.
		return exitFailure
	} else if err != nil {
		fmt.Fprintln(streams.ErrOut, "error:", a.safe(a.explain(err)+dryRunHint(args)))
		if again := a.resumption(cmd, args[1:]); again != "" && (ctx.Err() != nil || apierrors.IsUnauthorized(err)) {
			fmt.Fprintln(streams.ErrOut, a.safe(again))
		}
		return exitFailure
	} else if a.found {
		return exitFound
	}
	return 0
}

func newApp(program string, streams genericiooptions.IOStreams) *app {
	a := &app{streams: streams, connection: genericclioptions.NewConfigFlags(true), program: program, prefix: "oc mco"}
	if strings.HasPrefix(filepath.Base(program), "kubectl") {
		a.prefix = "kubectl mco"
	}
	a.progress = newProgress(streams.ErrOut, a.safe)
	return a
}

func (a *app) rootCommand() *cobra.Command {
	root := group("mco", "Examine, recover and drive the Machine Config Operator of OpenShift and OKD")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Look", a.statusCommand(), a.doctorCommand(), a.previewCommand(), a.diffCommand(), a.showCommand(), a.blameCommand())
	section("Repair", a.driftCommand(), a.restoreCommand(), a.resetCommand())
	section("Change", a.rolloutCommand(), a.poolCommand())
	section("Prepare", a.agentCommand(), a.backupCommand(), a.pruneCommand(), a.protectCommand())
	section("The plugin", a.versionCommand(), a.setupCommand(), a.rolesCommand())
	root.SetHelpCommandGroupID("The plugin")
	root.Example = a.examples(`
# Pools and nodes, worst first
oc mco status

# Why it is stuck, and what to run next
oc mco doctor`)
	root.Long = root.Short + ".\n\nEvery change is checked and shown as a plan first; --dry-run stops there."
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: a.prefix}
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	root.SetOut(a.streams.Out)
	root.SetErr(a.streams.ErrOut)
	root.SetFlagErrorFunc(badFlag)
	flags := root.PersistentFlags()
	a.globalFlags = flags
	a.connection.AddFlags(flags)
	// kubectl's many flags would bury ours.
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" })
	root.SetUsageTemplate(root.UsageTemplate() + "\nkubectl's other connection flags, such as --server, --token and --as, work too.\n")
	flags.VarP(&a.output, "output", "o", "Print json or yaml in place of text")
	flags.StringArrayVar(&a.offline, "offline", nil, "Read this dump or must-gather (a file, folder or archive) in place of the API (repeatable; - is stdin)")
	flags.BoolVar(&a.showSecrets, "show-secrets", false, "Print pull secrets, keys and passwords")
	flags.IntVarP(&a.verbosity, "v", "v", 0, "At any `level` above 0, log each API request, without its headers or body")
	a.addCompletion(root)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		if found, rest, err := root.Find(args); err == nil && found.HasSubCommands() && len(rest) > 0 {
			return unknownCommand(found, rest[0])
		}
		return nil
	}
	return root
}

// group makes a command that only holds others, and fails on an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return unknownCommand(cmd, args[0])
		},
	}
	command.AddCommand(commands...)
	// The first example of each command shows what the group is for.
	for _, child := range commands {
		lines := slices.DeleteFunc(strings.Split(child.Example, "\n"), func(line string) bool { return !strings.Contains(line, " mco ") || strings.HasSuffix(line, `\`) })
		if len(lines) > 0 {
			command.Example = strings.TrimPrefix(command.Example+"\n"+lines[0], "\n")
		}
	}
	return command
}

// examples indents help text, and spells commands the way the user calls us.
func (a *app) examples(text string) string {
	return "  " + strings.NewReplacer("\n", "\n  ", "oc mco", a.prefix).Replace(strings.TrimSpace(text))
}
