//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
	"github.com/oc-mco/oc-mco/test/lab/tools"
)

// playDir holds the one lab that a person has up.
var playDir = fmt.Sprintf("/tmp/oc-mco-lab-of-%d", os.Getuid())

func playCommands() []*cobra.Command {
	return []*cobra.Command{
		{
			Use: "fetch", Short: "Fetch and cache the lab's tools", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				realNodes := lab.RealNodesUnavailable() == ""
				_, err := tools.Fetch(cmd.Context(), realNodes, os.Stderr)
				if err == nil {
					_, err = tools.Prometheus(cmd.Context(), os.Stderr)
				}
				if err == nil && realNodes {
					_, err = tools.Krew(cmd.Context(), os.Stderr)
				}
				return err
			},
		},
		upCommand(),
		{Use: "demo", Short: "Start a lab, break it three ways and mend each", Args: cobra.NoArgs, RunE: demo},
		{Use: "down", Short: "Stop the lab and remove all that it made", Args: cobra.NoArgs, RunE: down},
		attached("shell [COMMAND...]", "Open a shell in which oc, kubectl, oc mco and lab reach the lab", 0, shell),
		attached("console NODE [COMMAND...]", "Be root on a node, whatever state it is in", 1, console),
		attached("power-off NODE", "Cut a node's power", 1, func(ctx context.Context, l *lab.Lab, args []string) error { return l.PowerOff(ctx, args[0]) }),
		attached("power-on NODE", "Boot a node that is down", 1, func(_ context.Context, l *lab.Lab, args []string) error { return l.PowerOn(args[0]) }),
	}
}

func upCommand() *cobra.Command {
	options := lab.Options{Dir: playDir, Log: os.Stderr}
	up := &cobra.Command{
		Use: "up", Short: "Start a lab that stays until lab down", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if reason := lab.RealNodesUnavailable(); reason != "" && !options.Simulated {
				fmt.Fprintf(os.Stderr, "lab: %s, so the nodes are simulated and no command can reach one\n", reason)
				options.Simulated = true
			}
			if options.Program, err = os.Executable(); err != nil {
				return err
			}
			l, err := lab.Start(cmd.Context(), options)
			if err == nil {
				fmt.Printf("Run make lab-shell, or: export KUBECONFIG=%s\n", l.Kubeconfig())
			}
			return err
		},
	}
	up.Flags().IntVar(&options.Masters, "masters", 3, "control-plane nodes")
	up.Flags().IntVar(&options.Workers, "workers", 2, "worker nodes")
	up.Flags().BoolVar(&options.Simulated, "simulated", false, "nodes without a kubelet, which need no root")
	up.Flags().StringArrayVar(&options.Images, "image", nil, "absolute path of an image archive for every node to import")
	return up
}

func down(*cobra.Command, []string) error {
	spec, err := supervisor.ReadSpec(playDir)
	if err != nil {
		fmt.Println("No lab is up.")
		return os.RemoveAll(playDir)
	}
	return (&lab.Lab{Spec: spec}).Stop()
}

func attached(use, short string, arguments int, run func(context.Context, *lab.Lab, []string) error) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(arguments),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := lab.Attach(playDir)
			if err != nil {
				return err
			}
			return run(cmd.Context(), l, args)
		},
	}
	command.Flags().SetInterspersed(false)
	return command
}

func shell(_ context.Context, l *lab.Lab, command []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if len(command) == 0 {
		fmt.Println("Try: kubectl get mcp,nodes    kubectl mco reset node/worker-1    lab console worker-1")
		command = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
	}
	// env looks the command up in the new PATH.
	return become(append([]string{"env"}, command...), l.Env(filepath.Dir(self)))
}

func console(ctx context.Context, l *lab.Lab, args []string) error {
	if len(args) == 1 {
		args = append(args, "bash")
	}
	cmd, err := l.Console(ctx, args[0], args[1:]...)
	if err != nil {
		return err
	}
	return become(cmd.Args, os.Environ())
}

func become(command, env []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	// Go keeps the last of a repeated variable, and exec the first.
	return errors.Join(fmt.Errorf("running %s", program), syscall.Exec(program, command, (&exec.Cmd{Env: env}).Environ()))
}
