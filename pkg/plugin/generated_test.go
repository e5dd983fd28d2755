package plugin

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

var update = flag.Bool("update", false, "write the generated files")

func visible(cmd *cobra.Command) (commands []*cobra.Command) {
	commands = append(commands, cmd)
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			commands = append(commands, visible(child)...)
		}
	}
	return commands
}

func newRoot() *cobra.Command {
	return newApp("oc-mco", genericiooptions.NewTestIOStreamsDiscard()).rootCommand()
}

func isCurrent(t *testing.T, file, want string) {
	t.Helper()
	if file = fixtures.Checkout(file); *update {
		if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(file)
	if difference := gocmp.Diff(want, string(got)); difference != "" {
		t.Errorf("%s is out of date; run make generate\n%s", file, difference)
	}
}

func TestGeneratedRoles(t *testing.T) {
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	Main(t.Context(), []string{"oc-mco", "roles"}, streams)
	isCurrent(t, "deploy/roles.yaml", "# What `oc mco roles` prints; make generate writes it.\n"+out.String())
}

func TestGeneratedReference(t *testing.T) {
	commands := visible(newRoot())
	shared := []struct {
		title string
		flags *pflag.FlagSet
	}{{"Flags of a change", flagsOf(func(_ *app, cmd *cobra.Command) { addChangeFlags(cmd) })}, {"Flags to reach nodes", flagsOf(func(a *app, cmd *cobra.Command) { a.addNodeFlags(cmd, new(ops.NodeOptions)) })}}
	var page strings.Builder
	page.WriteString("# Commands\n\n`make generate` writes this page from the plugin's help. `kubectl mco` takes the same.\n\n| Command | Does |\n|---|---|\n")
	for _, cmd := range commands[1:] {
		if name := strings.TrimPrefix(cmd.CommandPath(), "oc mco "); !cmd.HasSubCommands() {
			fmt.Fprintf(&page, "| [%s](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), cmd.Short)
		}
	}
	fmt.Fprintf(&page, "\n## Flags of every command\n\n```\n%s```\n\nkubectl's other connection flags work too.\n", commands[0].PersistentFlags().FlagUsages())
	for _, set := range shared {
		fmt.Fprintf(&page, "\n## %s\n\n```\n%s```\n", set.title, set.flags.FlagUsages())
	}
	for _, cmd := range commands {
		if cmd.HasSubCommands() {
			continue
		}
		own := pflag.NewFlagSet("", pflag.ContinueOnError)
		own.AddFlagSet(cmd.NonInheritedFlags())
		var also []string
		for _, set := range shared {
			if without, hasAll := subtract(own, set.flags); hasAll {
				own, also = without, append(also, fmt.Sprintf("the [%s](#%s)", strings.ToLower(set.title), strings.ReplaceAll(strings.ToLower(set.title), " ", "-")))
			}
		}
		fmt.Fprintf(&page, "\n## %s\n\n`%s`\n\n%s\n\n```sh\n%s\n```\n", strings.TrimPrefix(cmd.CommandPath(), "oc mco "), strings.TrimSuffix(cmd.UseLine(), " [flags]"),
			cmp.Or(cmd.Long, cmd.Short+"."), strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
		if own.HasFlags() {
			fmt.Fprintf(&page, "\n```\n%s```\n", own.FlagUsages())
		}
		if len(also) > 0 {
			fmt.Fprintf(&page, "\nIt also takes %s.\n", strings.Join(also, " and "))
		}
	}
	isCurrent(t, "docs/commands.md", page.String())
}

func flagsOf(add func(*app, *cobra.Command)) *pflag.FlagSet {
	cmd := &cobra.Command{}
	add(newApp("oc-mco", genericiooptions.NewTestIOStreamsDiscard()), cmd)
	return cmd.Flags()
}

// subtract keeps a shared flag that this command describes in its own way.
func subtract(own, shared *pflag.FlagSet) (without *pflag.FlagSet, hasAll bool) {
	without, hasAll = pflag.NewFlagSet("", pflag.ContinueOnError), true
	shared.VisitAll(func(f *pflag.Flag) { hasAll = hasAll && own.Lookup(f.Name) != nil })
	own.VisitAll(func(f *pflag.Flag) {
		if common := shared.Lookup(f.Name); common == nil || common.Usage != f.Usage {
			without.AddFlag(f)
		}
	})
	return without, hasAll
}
