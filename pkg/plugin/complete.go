package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
)

// offer is one sort of name that can be completed.
type offer struct {
	kind              cluster.Kind
	namespace, prefix string
}

var (
	barePools   = offer{kind: cluster.Pools}
	bareNodes   = offer{kind: cluster.Nodes}
	bareConfigs = offer{kind: cluster.Configs}
	bareSets    = offer{kind: cluster.MachineSets, namespace: cluster.MachineNamespace}
	typedPools  = offer{kind: cluster.Pools, prefix: "pool/"}
	typedNodes  = offer{kind: cluster.Nodes, prefix: "node/"}
)

// argumentOffers says what a command takes after that many arguments, and whether a file will do too.
func argumentOffers(cmd *cobra.Command, given int) (offers []offer, files bool) {
	name, group := cmd.Name(), ""
	if cmd.HasParent() {
		group = cmd.Parent().Name()
	}
	switch {
	case group == "agent" || name == "drift" || name == "reset":
		return []offer{typedNodes, typedPools}, false
	case name == "restore-rendered":
		return []offer{bareConfigs}, false
	case given > 0 && (name == "add-node" || name == "remove-node"):
		return []offer{bareNodes}, false
	case (name == "diff" && given < 2) || (name == "show" && given == 0):
		return []offer{bareConfigs, typedPools, typedNodes}, true
	case given > 0 || name == "create" || name == "migrate":
		return nil, false
	case group == "pool":
		return []offer{barePools}, false
	case group == "rollout":
		return []offer{typedPools}, false
	case name == "status" || name == "doctor" || name == "blame":
		return []offer{typedPools, typedNodes}, false
	}
	return nil, name == "backup"
}

// addCompletion goes through the whole tree, since a flag means the same wherever it is.
func (a *app) addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		a.addCompletion(child)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		offers, files := argumentOffers(cmd, len(args))
		if cmd.HasSubCommands() {
			offers = nil
		}
		names := slices.DeleteFunc(a.offered(cmd.Context(), typed, offers...), func(name string) bool { return slices.Contains(args, name) })
		if files {
			return names, cobra.ShellCompDirectiveDefault
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if complete := a.flagCompletion(flag.Name); complete != nil {
			// That fails only for a flag which is unknown, or registered twice.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	})
}

func (a *app) flagCompletion(flag string) cobra.CompletionFunc {
	words := map[string]string{
		"output": "json yaml", "dry-run": "client server none", "via": "auto debug daemon ssh", "mode": "reapply firstboot replace",
		"on-failure": "stop undo", "fail-on": "reboot drain warning", "to-config": "previous",
	}[flag]
	sort, named := map[string]offer{
		"to-config": bareConfigs, "delete": bareConfigs, "canary": bareNodes, "order": bareNodes,
		"machineset": bareSets, "from-machineset": bareSets, "from": bareSets, "to": bareSets,
	}[flag]
	if words == "" && !named && flag != "context" && flag != "skip-check" {
		return nil
	}
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		// Only the last item of a list is being typed.
		cut := strings.LastIndex(typed, ",") + 1
		choices := strings.Fields(words)
		if named {
			choices = append(choices, a.offered(cmd.Context(), typed[cut:], sort)...)
		} else if config, err := a.connection.ToRawKubeConfigLoader().RawConfig(); flag == "context" && err == nil {
			choices = slices.Sorted(maps.Keys(config.Contexts))
		}
		var matching []string
		for _, choice := range choices {
			if strings.HasPrefix(choice, typed[cut:]) {
				matching = append(matching, typed[:cut]+choice)
			}
		}
		return matching, cobra.ShellCompDirectiveNoFileComp
	}
}

// offered stays silent about errors, which would land in the middle of the user's line.
func (a *app) offered(ctx context.Context, typed string, offers ...offer) (names []string) {
	if len(offers) == 0 || slices.Contains(a.offline, manifest.Stdin) {
		return nil
	}
	handle, err := a.cluster()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, asideTimeout)
	defer cancel()
	for _, o := range offers {
		prefix := o.prefix
		// Any spelling of the type will do, such as mcp/ for pool/.
		if spelt, _, isTyped := strings.Cut(typed, "/"); isTyped {
			prefix = spelt + "/"
			if typeOf(spelt) != typeOf(o.kind.Resource) {
				continue
			}
		} else if prefix != "" && !strings.HasPrefix(prefix, typed) {
			continue
		}
		headers, _ := cluster.Of(handle).Headers(ctx, o.kind, o.namespace)
		for _, header := range headers {
			if strings.HasPrefix(prefix+header.Name, typed) {
				names = append(names, prefix+header.Name)
			}
		}
	}
	return names
}

func typeOf(spelt string) string {
	kind, _ := resolve.Split(spelt + "/name")
	return kind
}
