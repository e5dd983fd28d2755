package plugin

import (
	"errors"
	"os"

	"github.com/AlecAivazis/survey/v2"
	"github.com/AlecAivazis/survey/v2/core"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// terminalOf returns nil unless the stream is a terminal.
func terminalOf(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

func (a *app) interactive() bool {
	return terminalOf(a.streams.In) != nil && terminalOf(a.streams.ErrOut) != nil
}

func question(p ops.Plan) string {
	if len(p.Disrupts) == 0 {
		return "Go ahead?"
	}
	return "This drains or reboots " + mco.ListNames(p.Disrupts) + ". Go ahead?"
}

// confirm is the only user of survey, which is unmaintained.
func confirm(streams genericiooptions.IOStreams, question string) error {
	in, out := terminalOf(streams.In), terminalOf(streams.ErrOut)
	if in == nil || out == nil {
		return errors.New("nothing was changed: this needs confirmation and there is no terminal to ask on; pass --yes")
	}
	core.DisableColor = os.Getenv("NO_COLOR") != ""
	agreed := false
	if err := survey.AskOne(&survey.Confirm{Message: question}, &agreed, survey.WithStdio(in, out, out)); err != nil || !agreed {
		return errors.New("not confirmed, and nothing was changed")
	}
	return nil
}
