// Command oc-mco is the oc and kubectl plugin for the Machine Config Operator.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/oc-mco/oc-mco/pkg/plugin"
)

// ballast is never touched, so it takes no memory. It spares a short run the first dozen rounds of the garbage collector.
var ballast []byte //nolint:unused // It only has to exist.

func main() {
	ballast = make([]byte, 24<<20)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Under nohup, a lost terminal must not interrupt the work.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, interrupt := context.WithCancel(context.Background())
	signalled, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal starts the clean-up, and the second ends the program.
	context.AfterFunc(signalled, func() {
		// Ctrl-C also ends a tee that reads our output, which must not end the clean-up.
		signal.Ignore(syscall.SIGPIPE)
		stop()
		interrupt()
	})
	os.Exit(plugin.Main(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
