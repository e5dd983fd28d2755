// Package advice builds the commands that a message tells the user to run.
//
// A command is a constant template, whose words are fixed, and values for its
// placeholders, which are validated. So text from a cluster or a node can become
// neither a flag nor shell code. The placeholders are listed in values.go.
package advice

import (
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Client says how the user reaches the cluster that the advice is about. The zero value is a plain oc.
type Client struct {
	// Kubectl picks kubectl over oc, wherever it can do the job.
	Kubectl bool
	// Flags say which cluster is meant, as --context=NAME does. They hold no credentials.
	Flags []string
}

// template is unexported, so that other packages can give only a constant.
type template string

// Command is a line for a POSIX shell, or the reason why none can be given.
type Command struct {
	line    string
	invalid error
}

// MCO is a command of this plugin, such as MCO("reset node/{name}", node).
func (c Client) MCO(words template, values ...string) Command {
	return c.Kube("mco "+words, values...)
}

// Kube is a command that both oc and kubectl have, as oc spells it.
func (c Client) Kube(words template, values ...string) Command {
	if !c.Kubectl {
		return c.OC(words, values...)
	}
	return spell("kubectl "+template(strings.TrimPrefix(string(words), "adm ")), values, c.Flags)
}

// OC is a command that only oc has.
func (c Client) OC(words template, values ...string) Command {
	return spell("oc "+words, values, c.Flags)
}

// Local is a command that reaches no cluster, such as one for a node's console.
func Local(words template, values ...string) Command { return spell(words, values, nil) }

// Typed repeats arguments that the user gave this plugin, which hold their connection flags already.
func (c Client) Typed(arguments []string) Command {
	return Command{line: Client{Kubectl: c.Kubectl}.MCO("").line + " " + shellescape.QuoteCommand(arguments)}
}

// spell is the one place that quotes.
func spell(t template, values, flags []string) Command {
	words, err := fill(strings.Fields(string(t)), values)
	if err != nil {
		return Command{invalid: err}
	}
	end := slices.Index(words, "--")
	if end < 0 {
		end = len(words)
	}
	return Command{line: shellescape.QuoteCommand(slices.Concat(words[:end], flags, words[end:]))}
}

// Then runs each of the others only if all before it succeeded.
func (c Command) Then(others ...Command) Command {
	for _, other := range others {
		c = c.join(" && ", other, "")
	}
	return c
}

// Into pipes the output into another command.
func (c Command) Into(other Command) Command { return c.join(" | ", other, "") }

// Running adds a command for this one to run, as after the -- of an exec.
func (c Command) Running(other Command) Command { return c.join(" ", other, "") }

// OverSSH runs the command on a node, as root. It is quoted once more, for the shell there.
func (c Command) OverSSH(address string) Command {
	if c.invalid != nil {
		return c
	}
	return Local("ssh core@{address}", address).Running(Command{line: shellescape.Quote("sudo " + c.line)})
}

// Taking adds what another command prints, as one last argument.
func (c Command) Taking(other Command) Command { return c.join(` "$(`, other, `)"`) }

func (c Command) join(before string, other Command, after string) Command {
	if c.invalid != nil {
		return c
	} else if other.invalid != nil {
		return other
	}
	return Command{line: c.line + before + other.line + after}
}

// Line is the command on a line of its own. It fails if a value was not what its placeholder takes.
func (c Command) Line() (string, error) { return c.line, c.invalid }

// String is the command within a sentence.
func (c Command) String() string {
	if c.invalid != nil {
		return "(no command is given, because " + c.invalid.Error() + ")"
	}
	return "`" + c.line + "`"
}
