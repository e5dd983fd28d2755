// Package cli is what every command shares: it reads the command line, runs the workflow, prints the result and chooses the exit code.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Command is filled in by the function that defines a command.
type Command struct {
	*Env
	// The help is Short, then Long, then Example.
	Use, Short, Long, Example string
	Flags                     *pflag.FlagSet
	// Args reads the arguments. Without it, the command takes none.
	Args func([]string) error
	// Run does the work. Without it, the command only holds others.
	Run   func() error
	Cobra *cobra.Command
	// Completed is how many arguments have completion.
	Completed int
	// HasMarkdown is set if its Output has that format.
	HasMarkdown bool

	// Formats are the values of -o that it has besides those of every command.
	Formats []string

	readers []func() error
}

// Read adds a function that checks or converts flags, after Args and before Run. Its error points the user to the help.
func (c *Command) Read(read func() error) { c.readers = append(c.readers, read) }

// Add defines subcommands. The help lists them under the title, if there is one.
func (c *Command) Add(title string, definitions ...func(*Command)) {
	if title != "" {
		c.Cobra.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	}
	for _, define := range definitions {
		child := build(c.Env, define)
		child.GroupID = title
		c.Cobra.AddCommand(child)
	}
}

// Root builds the whole tree.
func Root(env *Env, define func(*Command)) *cobra.Command {
	root := build(env, define)
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: env.name}
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetOut(env.Out)
	root.SetErr(env.ErrOut)
	root.SetFlagErrorFunc(badFlag)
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

// firstExample finds the first of a command's examples that is a whole line.
var firstExample = regexp.MustCompile(`\w+ mco .*[^\\\n]\n`)

func build(env *Env, define func(*Command)) *cobra.Command {
	cmd := &cobra.Command{
		Args: cobra.ArbitraryArgs, ValidArgsFunction: cobra.NoFileCompletions, SuggestionsMinimumDistance: 2, SilenceErrors: true, SilenceUsage: true,
	}
	c := &Command{Env: env, Flags: cmd.Flags(), Cobra: cmd}
	define(c)
	if c.Example == "" {
		for _, child := range cmd.Commands() {
			c.Example += firstExample.FindString(child.Example + "\n")
		}
	}
	cmd.Use = c.Use
	cmd.Short = c.Short
	cmd.Long = strings.TrimSpace(c.Short + ".\n\n" + c.Long)
	cmd.Example = "  " + strings.NewReplacer("\n", "\n  ", "oc mco", env.name).Replace(strings.TrimSpace(c.Example))
	cmd.RunE = c.execute
	return cmd
}

func (c *Command) execute(cmd *cobra.Command, args []string) error {
	var err error
	switch {
	case c.Run == nil && len(args) == 0:
		return cmd.Help()
	case c.Run == nil:
		return unknownCommand(cmd, args[0])
	case c.Args != nil:
		err = c.Args(args)
	case len(args) > 0:
		err = fmt.Errorf("this command takes no argument, but got %q", args[0])
	}
	if c.Format == printer.Markdown && !c.HasMarkdown {
		err = errors.New("-o markdown is only for preview; use json or yaml")
	}
	if slices.Contains([]string{printer.Name, printer.Prometheus}, c.Format) && !slices.Contains(c.Formats, c.Format) {
		err = fmt.Errorf("this command has no -o %s; use json or yaml", c.Format)
	} else if c.Wide && !slices.Contains(c.Formats, printer.Wide) {
		err = errors.New("this command prints no list, and so has no -o wide")
	}
	for _, read := range c.readers {
		err = cmp.Or(err, read())
	}
	if err != nil {
		return misuse(cmd, err)
	}
	return c.Run()
}

// badFlag blames a mistyped command before its flags, and says what a value should look like.
func badFlag(cmd *cobra.Command, err error) error {
	if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 {
		return unknownCommand(cmd, words[0])
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		forms := map[string]string{"int": "a whole number", "bool": "true or false", "duration": "a time such as 90s, 10m or 48h"}
		if form := forms[invalid.GetFlag().Value.Type()]; form != "" {
			err = fmt.Errorf("--%s is %q; use %s", invalid.GetFlag().Name, invalid.GetValue(), form)
		}
	}
	return misuse(cmd, err)
}

func unknownCommand(group *cobra.Command, name string) error {
	if similar := group.SuggestionsFor(name); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", name, similar[0])
	}
	return misuse(group, fmt.Errorf("unknown command %q", name))
}

func misuse(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s", err, advice.Local("{text...} --help", strings.Fields(cmd.CommandPath())...))
}
