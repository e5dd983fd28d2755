package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/connection"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Env is the surroundings of one run of the plugin.
type Env struct {
	*printer.Printer
	// Context ends when the user interrupts.
	Context    context.Context
	Connection *connection.Connection
	// Program is the path that the plugin was started by, and name is "oc mco" or "kubectl mco".
	Program, name string
	// DryRun is set by --dry-run, and Planned once a plan has been shown.
	DryRun, Planned bool
}

// NewEnv reads no kubeconfig and sends no request.
func NewEnv(ctx context.Context, program string, streams genericiooptions.IOStreams) *Env {
	env := &Env{Printer: &printer.Printer{IOStreams: streams}, Context: ctx, Program: program, name: "oc mco"}
	kubectl := strings.HasPrefix(filepath.Base(program), "kubectl")
	if kubectl {
		env.name = "kubectl mco"
	}
	env.Connection = connection.New(kubectl, streams.In, env.Progress)
	env.Advice = env.Connection.Advice
	return env
}

// PlanOut is where a plan goes: it is the result of a dry run, and otherwise part of the progress.
func (e *Env) PlanOut() io.Writer {
	if e.DryRun && e.Format == "" {
		return e.Out
	}
	return e.ErrOut
}

// Output says how a command presents the result of its workflow. Only View is required.
type Output[R any] struct {
	// View writes the result as text. With -o, the result itself is printed.
	View func(*printer.Page, *R)
	// Markdown writes it for -o markdown.
	Markdown func(*printer.Comment, *R)
	// Names gives each KIND/NAME for -o name.
	Names func(*R) []string
	// Unchanged reports that a change had nothing to do. A dry run then prints View, since it has no plan to show.
	Unchanged func(*R) bool
	// Objects gives what a dry run with -o prints, for oc apply. If they hold a secret, it is a sentence that says so.
	Objects func(*R) (objects []json.RawMessage, secret string)
	// Found makes the exit code 1.
	Found func(*R) bool
	// Failed makes the exit code 2, after the result is printed.
	Failed func(*R) error
	// Partial prints a result that comes together with an error.
	Partial bool
}

// Workflow is the form of the functions in pkg/ops.
type Workflow[O, R any] = func(context.Context, *ops.Cluster, O) (*R, error)

// Run opens the cluster, runs a workflow and prints its result.
func Run[O, R any](c *Command, workflow Workflow[O, R], options O, output Output[R]) error {
	cluster, err := c.Connection.Open()
	if err != nil {
		return err
	}
	result, err := workflow(c.Context, cluster, options)
	return output.Print(c.Env, result, err)
}

// Print takes what a workflow returned, and gives the error for the command to return.
func (o Output[R]) Print(env *Env, result *R, err error) error {
	if result == nil || (err != nil && !o.Partial) {
		return err
	}
	err = errors.Join(o.write(env, result), err)
	if err == nil && o.Failed != nil {
		err = o.Failed(result)
	}
	if err == nil && o.Found != nil && o.Found(result) {
		return ErrFound
	}
	return err
}

func (o Output[R]) write(env *Env, result *R) error {
	switch {
	case env.Format == printer.Markdown:
		return env.PrintComment(func(comment *printer.Comment) { o.Markdown(comment, result) })
	case env.Format == printer.Name:
		return env.PrintNames(o.Names(result))
	case env.Format != "" && env.DryRun && o.Objects != nil:
		// A masked object could be applied, so it is never printed.
		objects, secret := o.Objects(result)
		if secret != "" && len(objects) > 0 && !env.ShowSecrets {
			return fmt.Errorf("%s; add --show-secrets to print it", secret)
		}
		return env.PrintObjects(objects)
	case env.Format != "":
		return env.PrintResult(result)
	}
	page := env.NewPage(env.Out)
	if env.DryRun && (o.Unchanged == nil || !o.Unchanged(result)) {
		page.Linef("Dry run: nothing was changed.")
	} else {
		o.View(page, result)
	}
	return env.Print(page)
}

// FailedOn is for an Output's Failed. It names the nodes of a result that have an error.
func FailedOn[N any](nodes []N, hasError func(N) (name string, failed bool)) error {
	var names []string
	for _, node := range nodes {
		if name, failed := hasError(node); failed {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return errors.New("the command failed on " + mco.ListNames(names))
}

// ErrFound ends a command that worked and found something.
var ErrFound = errors.New("something was found")

// Finish reports how a command line ended, and returns its exit code.
func (e *Env) Finish(args []string, err error) int {
	const done, found, failed = 0, 1, 2
	e.StopProgress()
	switch {
	case err == nil:
		return done
	case errors.Is(err, ErrFound):
		return found
	case !e.Planned && errors.Is(context.Cause(e.Context), io.ErrClosedPipe):
		// A report was piped into head or the like, which needs no message.
		return failed
	}
	e.Tell("error: " + e.Connection.Explain(err) + dryRunHint(args))
	if e.Planned && !e.DryRun && (e.Context.Err() != nil || apierrors.IsUnauthorized(err)) {
		line, _ := e.Advice().Typed(withoutCredentials(args)).Line()
		e.Tell("To continue, run:\n  " + line)
	}
	return failed
}

// dryRunHint is for "--dry-run server", whose second word is taken as an argument.
func dryRunHint(args []string) string {
	for i := 1; i < len(args); i++ {
		if args[i-1] == "--dry-run" && slices.Contains([]string{"server", "client", "none"}, args[i]) {
			return fmt.Sprintf("\n%q was read as an argument. To give it to the flag, write --dry-run=%s.", args[i], args[i])
		}
	}
	return ""
}

func withoutCredentials(args []string) []string {
	credentials := []string{"--token", "--password"}
	words := slices.Clone(args)
	for i, word := range args {
		if flag, _, joined := strings.Cut(word, "="); joined && slices.Contains(credentials, flag) {
			words[i] = flag + "=" + redact.Mask
		} else if i > 0 && slices.Contains(credentials, args[i-1]) {
			words[i] = redact.Mask
		}
	}
	return words
}
