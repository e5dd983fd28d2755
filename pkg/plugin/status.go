package plugin

import (
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/pkg/ops/status"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [pool/NAME | node/NAME]",
		Short: "Show how far each pool is, and which nodes hold it up",
		Long: `Show the pools with their progress, then the nodes, worst first: the phase of
each, for how long, and why. A large cluster's updated nodes are only counted.`,
		Example: a.examples(`
# The whole cluster
oc mco status

# Follow an update, also across a restart of the API server
oc mco status pool/worker -w

# From a must-gather
oc mco status --offline must-gather.tar.gz`),
	}
	var options status.Options
	var view statusView
	cmd.Flags().StringVarP(&options.Selector, "selector", "l", "", "Show only the nodes with these labels")
	cmd.Flags().BoolVar(&view.all, "all", false, "List every node, and every reason in full")
	watch := cmd.Flags().BoolP("watch", "w", false, "Keep showing changes until interrupted")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Pool, options.Node, err = poolOrNode(args); err != nil {
			return misuse(cmd, err)
		}
		view.all = view.all || options.Node != ""
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		if *watch {
			return a.watchStatus(cmd.Context(), cluster, options, view)
		}
		result, err := status.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		} else if a.output != "" {
			return printReport(a, result)
		}
		return a.print(view.layOut(a, result))
	}
	return cmd
}
