// Package prompt asks the user. It is the only user of survey, which is unmaintained.
package prompt

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/AlecAivazis/survey/v2"
	"github.com/AlecAivazis/survey/v2/core"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Possible reports whether there is a terminal to ask on.
func Possible(p *printer.Printer) bool {
	return printer.Terminal(p.In) != nil && printer.Terminal(p.ErrOut) != nil
}

// Attach has a change ask for its confirmations. With yes the plan is confirmed, but never a risk. Each question names the cluster, if there is one.
func Attach(p *printer.Printer, options *ops.ChangeOptions, yes bool, cluster func() string) {
	ask := func(sentences ...string) error {
		if name := cluster(); name != "" {
			sentences = slices.Insert(sentences, 0, "Cluster: "+name)
		}
		return confirm(p, strings.Join(sentences, ". "))
	}
	options.Confirm = func(planned ops.Plan) error {
		if yes {
			return nil
		}
		return ask(append(printer.Disruptions(planned, mco.ListNames), "Do you want to continue?")...)
	}
	if !yes && Possible(p) {
		options.ConfirmRisk = func(_, risk string) error {
			p.Tell(risk)
			return ask("Do you accept this risk?")
		}
	}
}

func confirm(p *printer.Printer, question string) error {
	if !Possible(p) {
		return errors.New("nothing was changed: this needs confirmation and there is no terminal to ask on; pass --yes")
	}
	core.DisableColor = os.Getenv("NO_COLOR") != ""
	in, out := printer.Terminal(p.In), printer.Terminal(p.ErrOut)
	agreed := false
	if err := survey.AskOne(&survey.Confirm{Message: p.Safe(question)}, &agreed, survey.WithStdio(in, out, out)); err != nil || !agreed {
		return errors.New("you did not confirm, so nothing was changed")
	}
	return nil
}
