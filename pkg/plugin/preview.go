package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
)

func (a *app) previewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preview -f FILE [--delete NAME]",
		Short: "Say what a change to MachineConfigs would do, without making it",
		Long: `Render every pool as the operator would after a change, and say what its nodes
would go through. Nothing in the cluster is touched.

It exits with 1 if the operator would refuse the change, if nodes would fail on
it, if part of it cannot be judged, or if --fail-on holds.
KubeletConfig, ContainerRuntimeConfig and Butane files are not previewed.`,
		Example: a.examples(`
# Will this reboot the workers?
oc mco preview -f chrony.yaml

# And taking a config away?
oc mco preview --delete 99-worker-chrony

# A pull-request check, against a dump of the cluster
oc mco preview -f manifests/ --offline cluster.yaml --fail-on=reboot`),
	}
	options := preview.Options{Stdin: a.streams.In}
	flags := cmd.Flags()
	flags.StringArrayVarP(&options.Files, "filename", "f", nil, "A file, folder or archive of MachineConfigs and pools to apply (repeatable; - is stdin)")
	flags.StringSliceVar(&options.Delete, "delete", nil, "A MachineConfig to delete (repeatable)")
	failOn := flags.StringSlice("fail-on", nil, "Exit with 1 unless the change is known to be free of these: reboot, drain, warning")
	stat := flags.Bool("stat", false, "List what would change, without the diffs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0:
			return misuse(cmd, fmt.Errorf("each file needs its own -f, as in -f %s", args[0]))
		case flags.Changed("fail-on") && (len(*failOn) == 0 || slices.ContainsFunc(*failOn, func(what string) bool { return !slices.Contains([]string{"reboot", "drain", "warning"}, what) })):
			return misuse(cmd, fmt.Errorf("--fail-on is %q; use reboot or drain, and add warning if you like", strings.Join(*failOn, ",")))
		case slices.Contains(options.Files, manifest.Stdin) && slices.Contains(a.offline, manifest.Stdin):
			return errors.New("-f and --offline cannot both read stdin; give one of them a file")
		}
		if err := bareNames(options.Delete, resolve.Config); err != nil {
			return misuse(cmd, err)
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		options.ShowSecrets = a.showSecrets
		result, err := preview.Run(cmd.Context(), cluster, options)
		if err != nil {
			return err
		}
		failure := previewFailure(result, *failOn)
		// A capture is often partial on purpose, and a cluster is not.
		if failure == "" && len(*failOn) > 0 && len(a.offline) == 0 && len(result.Unread) > 0 {
			failure = "--fail-on cannot pass, since the " + result.Unread[0].What + " could not be read."
		}
		if a.found = failure != ""; a.output != "" {
			return printReport(a, result)
		}
		return a.print(layOutPreview(a.newPage(), result, *stat, failure))
	}
	return cmd
}

// previewFailure is "" for a change that passes.
func previewFailure(result *preview.Result, failOn []string) string {
	for _, pool := range result.Pools {
		if pool.Verdict == preview.Invalid || pool.Verdict == preview.Irreconcilable {
			return "The operator would refuse this change."
		}
	}
	for _, pool := range result.Pools {
		if len(pool.Failures) > 0 {
			return "The operator would accept this change, and the nodes of pool/" + pool.Name + " would fail on it."
		}
	}
	if cause := forbidden(result, failOn); len(failOn) > 0 && cause != "" {
		return "--fail-on=" + strings.Join(failOn, ",") + ": " + cause + "."
	}
	if cause := untold(result); cause != "" {
		return "The preview is incomplete: " + cause + "."
	}
	return ""
}

func forbidden(result *preview.Result, failOn []string) string {
	drain := slices.Contains(failOn, "drain")
	for _, pool := range result.Pools {
		switch {
		case pool.Reboot && (drain || slices.Contains(failOn, "reboot")):
			return "pool/" + pool.Name + " would reboot"
		case pool.Drain && drain:
			return "pool/" + pool.Name + " would drain"
		}
	}
	// To override is what most configs are for.
	if slices.Contains(failOn, "warning") && slices.ContainsFunc(result.Warnings, func(w preview.Warning) bool { return w.ID != "overrides" }) {
		return "there is a warning"
	}
	return ""
}

// untold is "" if the whole change was judged.
func untold(result *preview.Result) string {
	for _, pool := range result.Pools {
		if pool.Verdict == preview.Unknown {
			return "there is no telling what pool/" + pool.Name + " would do"
		}
	}
	if len(result.NotPreviewed) > 0 {
		return "there is no telling what the " + result.NotPreviewed[0].Kind + " would do"
	}
	return ""
}
