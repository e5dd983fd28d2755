package plugin

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
)

// driverFlags holds those of all rollout verbs. Each adds the ones that it takes.
type driverFlags struct {
	rollout.DriverOptions
	change   *changeFlags
	strategy rollout.Strategy
	sources  rollout.Change
	canary   []string
}

func (a *app) addDriverFlags(cmd *cobra.Command) *driverFlags {
	f := &driverFlags{change: addChangeFlags(cmd)}
	timeout := cmd.Flags().Lookup("timeout")
	f.change.options.Timeout, timeout.DefValue, timeout.Usage = 0, "0s", "Leave the rollout unfinished after this long (default: no limit)"
	a.addNodeFlags(cmd, &f.Nodes)
	return f
}

func (f *driverFlags) addChange(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.sources.Files, "filename", "f", nil, "A file, folder or archive of MachineConfigs to apply (repeatable; - is stdin)")
	cmd.Flags().StringSliceVar(&f.sources.Delete, "delete", nil, "A MachineConfig to delete (repeatable)")
}

func (f *driverFlags) addPace(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.strategy.Batch, "batch", "", "At most this many nodes at a time, as `N|P%` (default: as many as may be unavailable)")
	flags.StringVar(&f.strategy.MaxUnavailable, "max-unavailable", "", "`N|P%` in place of the pool's maxUnavailable; not for the control plane")
	flags.DurationVar(&f.strategy.NodeTimeout, "node-timeout", rollout.DefaultNodeTimeout, "How long a node may take to drain, update and be healthy")
}

func (f *driverFlags) addGates(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.Gates, "gate", nil, "A shell `command` that must exit with 0 for each node; it gets a KUBECONFIG for this cluster only, OC_MCO_NODE, OC_MCO_POOL, OC_MCO_CONFIG and OC_MCO_REVISION (repeatable)")
}

func (f *driverFlags) addDetach(cmd *cobra.Command) {
	addDetachFlags(cmd, &f.Detach, &f.PluginImage, "Leave the nodes to a Job in the cluster, and return")
}

func (f *driverFlags) addStrategy(cmd *cobra.Command) {
	f.addDetach(cmd)
	f.addPace(cmd)
	f.addGates(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.canary, "canary", []string{"1"}, "What has to pass before the rest starts: the first `N|NODE,...` of each pool")
	flags.StringSliceVar(&f.strategy.Order, "order", nil, "Start these `NODE,...` first, in this order")
	flags.StringVar(&f.strategy.OrderBy, "order-by", "", "Start nodes by the value of this `label` (default: by zone)")
	flags.DurationVar(&f.strategy.Soak, "soak", 0, "How long a node has to stay healthy")
	flags.BoolVar(&f.strategy.Manual, "manual", false, "Wait for rollout promote after the canaries")
	flags.StringArrayVar(&f.strategy.Windows, "window", nil, `Start nodes only in a window such as "Sat 22:00-04:00 Europe/Berlin" (repeatable)`)
}

func (a *app) readDriverFlags(cmd *cobra.Command, f *driverFlags) error {
	if count, err := strconv.Atoi(strings.Join(f.canary, ",")); err == nil {
		f.strategy.CanaryCount, f.canary = count, nil
	} else if cmd.Flags().Changed("canary") && (len(f.canary) == 0 || strings.HasSuffix(f.canary[0], "%")) {
		return misuse(cmd, errors.New("--canary takes a count, or nodes' names"))
	}
	f.strategy.Canaries = f.canary
	switch err := errors.Join(bareNames(f.strategy.Canaries, resolve.Node), bareNames(f.strategy.Order, resolve.Node), bareNames(f.sources.Delete, resolve.Config)); {
	case err != nil:
		return misuse(cmd, err)
	case cmd.Flags().Changed("node-timeout") && cmd.Flags().Lookup("node-timeout").Value.String() == "0s":
		return misuse(cmd, errors.New("--node-timeout must be more than 0"))
	case slices.Contains(f.sources.Files, manifest.Stdin) && slices.Contains(a.offline, manifest.Stdin):
		return errors.New("-f and --offline cannot both read stdin; give one of them a file")
	}
	f.ChangeOptions, f.sources.Stdin, f.sources.ShowSecrets = a.changeOptions(f.change), a.streams.In, a.showSecrets
	f.sources.Preview = func(result *preview.Result) {
		a.aside(a.planOut(f.change), func(p *page) *page { return layOutPreview(p, result, false, "") })
	}
	f.Diagnosed = func(findings []doctor.Finding) {
		a.aside(a.streams.ErrOut, func(p *page) *page { return layOutFindings(p, &doctor.Result{Findings: findings}) })
	}
	return nil
}
