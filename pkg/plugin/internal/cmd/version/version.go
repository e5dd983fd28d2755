// Package version is the command oc mco version.
package version

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/version"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/connection"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Define describes the command.
func Define(c *cli.Command) {
	c.Use = "version"
	c.Short = "Print the versions of the plugin, its agents and the cluster"
	c.Example = "oc mco version\noc mco version --client -o json"
	client := c.Flags.Bool("client", false, "Do not ask the cluster")
	c.Run = func() (err error) {
		var cluster *ops.Cluster
		if !*client {
			cluster, err = c.Connection.Open()
		}
		if err != nil && len(c.Connection.Offline) > 0 {
			return err
		}
		ctx, cancel := context.WithTimeout(c.Context, connection.ShortTimeout)
		defer cancel()
		result := version.Run(ctx, cluster)
		if err != nil {
			result.Unread = append(result.Unread, ops.Gap{What: "the cluster's versions", Why: err.Error()})
		}
		return cli.Output[version.Result]{View: view}.Print(c.Env, result, nil)
	}
}

func view(p *printer.Page, result *version.Result) {
	p.Linef("Plugin:      %s (%s)", result.Plugin, result.Platform)
	arches := map[string][]string{}
	for _, arch := range slices.Sorted(maps.Keys(result.Agents)) {
		arches[result.Agents[arch]] = append(arches[result.Agents[arch]], arch)
	}
	for _, agent := range slices.Sorted(maps.Keys(arches)) {
		p.Linef("Agent:       %s (%s)", agent, strings.Join(arches[agent], ", "))
	}
	if len(arches) == 0 {
		p.Styledf(printer.Yellow, "Agent:       none; to write to a node, give --image or --agent-binary")
	}
	if result.OpenShift != "" {
		p.Linef("OpenShift:   %s", result.OpenShift)
	}
	if result.Kubernetes != "" {
		p.Linef("Kubernetes:  %s", result.Kubernetes)
	}
	p.Unread(result.Unread)
}
