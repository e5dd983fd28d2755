// Command oc-mco is the oc and kubectl plugin for the Machine Config Operator.
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/oc-mco/oc-mco/pkg/plugin"
)

// ballast is never touched, so it takes no memory. It spares a short run the first dozen rounds of the garbage collector.
var ballast []byte //nolint:unused // It only has to exist.

func main() {
	ballast = make([]byte, 24<<20)
	ctx, interrupt := context.WithCancelCause(context.Background())
	onSignals(interrupt)
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: watched(os.Stdout, interrupt), ErrOut: watched(os.Stderr, interrupt)}
	os.Exit(plugin.Main(ctx, os.Args, streams))
}
