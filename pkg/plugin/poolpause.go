package plugin

import (
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/poolpause"
)

func (a *app) poolPauseCommand(name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " NAME", Short: short, Example: a.examples("oc mco pool " + name + " worker")}
	change := addChangeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pool, err := onePool(args)
		if err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		result, err := poolpause.Run(cmd.Context(), cluster, poolpause.Options{ChangeOptions: a.changeOptions(change), Pool: pool, Paused: name == "pause"})
		if err != nil {
			return err
		}
		return printChange(a, result, change.isDryRun() && result.Changed, func() {
			a.printf("pool/%s %s %sd", pool, map[bool]string{true: "is", false: "was already"}[result.Changed], name)
			if len(result.Updates) > 0 {
				a.printf("The operator now updates %s; %s follows that", mco.Count(len(result.Updates), "node"), a.advice().MCO("status -w"))
			}
		})
	}
	return cmd
}
