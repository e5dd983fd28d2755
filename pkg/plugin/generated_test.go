package plugin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/golden"
)

func newRoot(t *testing.T) *cobra.Command { return newCommand(t, define) }

func newCommand(t *testing.T, define func(*cli.Command)) *cobra.Command {
	return cli.Root(cli.NewEnv(t.Context(), "oc-mco", genericiooptions.NewTestIOStreamsDiscard()), define)
}

// leaves are the commands that do something.
func leaves(t *testing.T) []*cobra.Command {
	return mco.Filter(visible(newRoot(t)), func(cmd *cobra.Command) bool { return !cmd.HasSubCommands() })
}

func nameOf(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "oc mco ") }

func link(title string) string {
	return fmt.Sprintf("[%s](#%s)", title, strings.ReplaceAll(strings.ToLower(title), " ", "-"))
}

func TestGeneratedRoles(t *testing.T) {
	golden.AssertFile(t, fixtures.Checkout("deploy", "roles.yaml"), "# What `oc mco roles` prints; make generate writes it.\n"+run(t, "roles").stdout)
}

func TestGeneratedCommands(t *testing.T) {
	shared := []struct {
		title string
		flags *pflag.FlagSet
	}{
		{"Flags of a change", newCommand(t, func(c *cli.Command) { flags.Change(c, new(ops.ChangeOptions)) }).Flags()},
		{"Flags to reach nodes", newCommand(t, func(c *cli.Command) { flags.WriteNodes(c, new(ops.NodeOptions)) }).Flags()},
	}
	var page strings.Builder
	page.WriteString("# Commands\n\n`make generate` writes this page from the plugin's help. The same commands work with `kubectl mco`.\n\n")
	page.WriteString("| Command | What it does |\n|---|---|\n")
	for _, cmd := range leaves(t) {
		fmt.Fprintf(&page, "| %s | %s |\n", link(nameOf(cmd)), cmd.Short)
	}
	fmt.Fprintf(&page, "\n## Flags of every command\n\n```\n%s```\n\nkubectl's other connection flags work too.\n", newRoot(t).PersistentFlags().FlagUsages())
	for _, set := range shared {
		fmt.Fprintf(&page, "\n## %s\n\n```\n%s```\n", set.title, set.flags.FlagUsages())
	}
	for _, cmd := range leaves(t) {
		own := cmd.NonInheritedFlags()
		var also []string
		for _, set := range shared {
			if without, hasAll := subtract(own, set.flags); hasAll {
				own = without
				also = append(also, "the "+link(strings.ToLower(set.title)))
			}
		}
		fmt.Fprintf(&page, "\n## %s\n\n`%s`\n\n%s\n\n```sh\n%s\n```\n",
			nameOf(cmd), strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Long, strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
		if own.HasFlags() {
			fmt.Fprintf(&page, "\n```\n%s```\n", own.FlagUsages())
		}
		if len(also) > 0 {
			fmt.Fprintf(&page, "\nIt also takes %s.\n", strings.Join(also, " and "))
		}
	}
	golden.AssertFile(t, fixtures.Checkout("docs", "commands.md"), page.String())
}

const checksIntro = "# Safety checks\n\n`make generate` writes this page from the plugin's list of checks.\n\n" +
	"A check passes if the answer to its question is yes. If a check fails, the command changes nothing.\n" +
	"Where that is allowed, `--skip-check=NAME` skips one check. A check with its own confirmation asks you on a terminal;\n" +
	"`--yes` does not answer that question, but `--skip-check=NAME` does.\n\n" +
	"| Check | Question | Commands | Can it be skipped? |\n|---|---|---|---|\n"

func TestGeneratedChecks(t *testing.T) {
	page := checksIntro
	for _, check := range preflight.All() {
		var skipping string
		switch check.Skippable {
		case 0:
			skipping = "No."
		case check.Commands:
			skipping = "Yes."
		default:
			skipping = "Yes, except in " + spell(check.Commands&^check.Skippable) + "."
		}
		if check.Confirm {
			skipping += " It has its own confirmation."
		}
		if check.NeedsNode {
			check.Question += " It is not run with `--offline`."
		}
		page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", check.Name, strings.ReplaceAll(check.Question, "|", `\|`), spell(check.Commands), skipping)
	}
	golden.AssertFile(t, fixtures.Checkout("docs", "checks.md"), page)
}

func spell(commands preflight.Command) string {
	if slices.Equal(commands.Spellings(), preflight.Every.Spellings()) {
		return "Every change"
	}
	return "`" + strings.Join(commands.Spellings(), "`, `") + "`"
}

func TestEveryChangeIsInTheListOfChecks(t *testing.T) {
	var changes, listed []string
	for _, cmd := range leaves(t) {
		if cmd.Flag("skip-check") != nil {
			changes = append(changes, nameOf(cmd))
		}
	}
	for _, typed := range preflight.Every.Spellings() {
		name, _, _ := strings.Cut(typed, " --")
		listed = append(listed, name)
	}
	slices.Sort(changes)
	slices.Sort(listed)
	if listed = slices.Compact(listed); !slices.Equal(changes, listed) {
		t.Errorf("the commands with --skip-check are %q, but preflight has %q", changes, listed)
	}
}

func visible(cmd *cobra.Command) (commands []*cobra.Command) {
	commands = append(commands, cmd)
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			commands = append(commands, visible(child)...)
		}
	}
	return commands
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
