package plugin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
)

func (a *app) rolloutStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [pool/NAME]",
		Short: "Show a rollout's steps, its nodes and the time left",
		Long: `Show the rollout that is under way, or else the last one, from any workstation.

It exits with 0 if that has succeeded and was not undone, and otherwise with 1.
With -w it first waits until the rollout has ended or lost its driver.`,
		Example: a.examples("oc mco rollout status -w\noc mco rollout status --revision 3 -o json"),
	}
	var which rollout.Which
	cmd.Flags().IntVar(&which.Revision, "revision", 0, "Show this revision")
	watch := cmd.Flags().BoolP("watch", "w", false, "Print each change until the rollout has ended")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if which.Pool, err = optionalPool(cmd, args); err != nil {
			return err
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		read := rollout.Status
		if *watch {
			read = a.watchRollout
		}
		last, err := read(cmd.Context(), cluster, which)
		if err != nil {
			return err
		}
		if a.found = !last.InPlace(); a.output != "" {
			return printReport(a, last)
		}
		return a.print(layOutRollout(a.newPage(), a.advice(), *last))
	}
	return cmd
}

// watchRollout reports the changes as progress, so that the result is one document.
func (a *app) watchRollout(ctx context.Context, cluster *ops.Cluster, which rollout.Which) (*rollout.Rollout, error) {
	var earlier *rollout.Rollout
	return rollout.Watch(ctx, cluster, which, func(now rollout.Rollout) {
		if earlier == nil && now.Driven() {
			a.aside(a.streams.ErrOut, func(p *page) *page { return layOutRollout(p, a.advice(), now) })
		} else if earlier != nil {
			for _, line := range now.Since(*earlier) {
				a.progress.line(fmt.Sprintf("[%s] %s", now.Observed.Local().Format(time.TimeOnly), line))
			}
		}
		earlier = &now
	})
}

func (a *app) rolloutHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history [pool/NAME]", Short: "List the last rollouts: who, when, what and the outcome", Example: a.examples("oc mco rollout history pool/worker")}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pool, err := optionalPool(cmd, args)
		if err != nil {
			return err
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		history, err := rollout.History(cmd.Context(), cluster, pool)
		switch {
		case err != nil:
			return err
		case a.output != "":
			return printReport(a, history)
		case len(history.Rollouts) == 0:
			a.printf("There has been no rollout of %s.", cmp.Or(pool, "any pool"))
			return nil
		}
		return a.print(layOutHistory(a.newPage(), history.Rollouts))
	}
	return cmd
}
