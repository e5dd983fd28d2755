package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/version"
)

// asideTimeout bounds a request that the user is not really waiting for.
const asideTimeout = 5 * time.Second

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Print the versions of the plugin, its agents and the cluster", Args: noArguments,
		Example: a.examples("oc mco version\noc mco version --client -o json"),
	}
	client := cmd.Flags().Bool("client", false, "Do not ask the cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var cluster *ops.Cluster
		if !*client {
			if cluster, err = a.cluster(); err != nil && len(a.offline) > 0 {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), asideTimeout)
		defer cancel()
		result := version.Run(ctx, cluster)
		if err != nil {
			result.Unread = append(result.Unread, ops.Gap{What: "the cluster's versions", Why: err.Error()})
		}
		if a.output != "" {
			return printReport(a, result)
		}
		return a.print(layOutVersions(a.newPage(), result))
	}
	return cmd
}

func layOutVersions(p *page, result *version.Result) *page {
	p.line(plain, "Plugin:      %s (%s)", result.Plugin, result.Platform)
	arches := map[string][]string{}
	for _, arch := range slices.Sorted(maps.Keys(result.Agents)) {
		arches[result.Agents[arch]] = append(arches[result.Agents[arch]], arch)
	}
	for _, agent := range slices.Sorted(maps.Keys(arches)) {
		p.line(plain, "Agent:       %s (%s)", agent, strings.Join(arches[agent], ", "))
	}
	if len(arches) == 0 {
		p.line(color.FgYellow, "Agent:       none, so a write to a node needs --image or --agent-binary")
	}
	if result.OpenShift != "" {
		p.line(plain, "OpenShift:   %s", result.OpenShift)
	}
	if result.Kubernetes != "" {
		p.line(plain, "Kubernetes:  %s", result.Kubernetes)
	}
	p.unread(result.Unread)
	return p
}
