// Command oc-mco is the oc and kubectl plugin for the Machine Config Operator.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	_ "github.com/oc-mco/oc-mco/internal/ballast"
	"github.com/oc-mco/oc-mco/pkg/plugin"
)

func main() {
	ctx, interrupt := context.WithCancelCause(context.Background())
	onSignals(interrupt)
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: watched(os.Stdout, interrupt), ErrOut: watched(os.Stderr, interrupt)}
	os.Exit(plugin.Main(ctx, os.Args, streams))
}

// echo is how long one Ctrl-C can take to arrive twice: timeout and sudo pass on a signal that their whole group got too.
const echo = 100 * time.Millisecond

// onSignals starts the clean-up at the first signal. Only a second Ctrl-C skips it,
// since a closed terminal sends two SIGHUPs and nobody is left to tidy up.
func onSignals(interrupt context.CancelCauseFunc) {
	// Caught and never read, so that a write to a closed pipe fails instead of ending the program.
	// Ignoring it would pass that on to gates and to ssh.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup, a lost terminal must not interrupt the work.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		for received := range signals {
			interrupt(nil)
			if received == os.Interrupt {
				time.AfterFunc(echo, func() { signal.Reset(os.Interrupt) })
			}
		}
	}()
}

// watched has a pipe start the clean-up once its reader is gone. A terminal stays a file, which is how it is recognised.
func watched(file *os.File, interrupt context.CancelCauseFunc) io.Writer {
	if info, err := file.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return file
	}
	return pipe{file, interrupt}
}

type pipe struct {
	file      *os.File
	interrupt context.CancelCauseFunc
}

func (p pipe) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	if err != nil {
		p.interrupt(io.ErrClosedPipe)
	}
	return n, err
}
