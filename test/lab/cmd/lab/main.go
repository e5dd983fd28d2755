//go:build unix

// Command lab starts, enters and stops the lab. It is also every process of the
// lab that is not Kubernetes.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

func main() {
	if filepath.Base(os.Args[0]) == "rpm-ostree" {
		os.Args = append([]string{"lab", "rpm-ostree"}, os.Args[1:]...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	root := &cobra.Command{Use: "lab", Short: "A cluster to try oc mco on", SilenceUsage: true, SilenceErrors: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(playCommands()...)
	root.AddCommand(ownProcesses()...)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func ownProcesses() []*cobra.Command {
	process := func(name string, arguments int, run func(context.Context, []string) error) *cobra.Command {
		return &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(arguments),
			RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
		}
	}
	return []*cobra.Command{
		process("supervise", 1, func(ctx context.Context, args []string) error {
			var lifeline io.Reader
			if len(args) > 1 {
				lifeline = os.Stdin
			}
			return supervisor.Run(ctx, args[0], lifeline)
		}),
		process("sandbox", 1, func(ctx context.Context, args []string) error { return supervisor.Sandbox(ctx, args[0]) }),
		process("boot", 1, func(_ context.Context, args []string) error { return supervisor.Boot(args[0]) }),
		process("rpm-ostree", 1, func(ctx context.Context, args []string) error { return daemon.RPMOSTree(ctx, args, os.Stdout) }),
		process("start", 0, func(ctx context.Context, _ []string) error { return daemon.RunInPod(ctx) }),
	}
}
