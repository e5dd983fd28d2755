package flags

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/connection"
)

// Offer is one sort of name that can be completed.
type Offer struct {
	kind              cluster.Kind
	namespace, prefix string
	files             bool
}

// Pools and Nodes are offered as pool/NAME and node/NAME, and the others as bare names.
var (
	Pools       = Offer{kind: cluster.Pools, prefix: "pool/"}
	Nodes       = Offer{kind: cluster.Nodes, prefix: "node/"}
	PoolNames   = Offer{kind: cluster.Pools}
	NodeNames   = Offer{kind: cluster.Nodes}
	ConfigNames = Offer{kind: cluster.Configs}
	Files       = Offer{files: true}
	machineSets = Offer{kind: cluster.MachineSets, namespace: cluster.MachineNamespace}
)

// Many is the count of a command that takes any number of arguments.
const Many = 1 << 30

// Complete offers names for a command's first count arguments. An earlier call keeps the arguments that it completes.
func Complete(c *cli.Command, count int, offers ...Offer) {
	earlier, taken := c.Cobra.ValidArgsFunction, c.Completed
	c.Completed = count
	c.Cobra.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) < taken || len(args) >= count {
			return earlier(cmd, args, typed)
		}
		names := mco.Filter(offered(c.Env, typed, offers...), func(name string) bool { return !slices.Contains(args, name) })
		if slices.ContainsFunc(offers, func(o Offer) bool { return o.files }) {
			return names, cobra.ShellCompDirectiveDefault
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// The values of each flag, which are the same on every command.
var (
	flagWords = map[string]string{
		"output": "json yaml", "dry-run": "client server none", "via": "auto debug daemon ssh", "mode": "reapply firstboot replace",
		"on-failure": "stop undo", "fail-on": "reboot drain warning", "to-config": "previous", "machinesets": "delete worker",
	}
	flagOffers = map[string]Offer{
		"to-config": ConfigNames, "delete": ConfigNames, "canary": NodeNames, "order": NodeNames, "pools": PoolNames,
		"machineset": machineSets, "from-machineset": machineSets, "from": machineSets, "to": machineSets,
	}
)

// completeFlags also lists the checks in the help of --skip-check. A flag that it does not know is completed as a file.
func completeFlags(env *cli.Env, cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		completeFlags(env, child)
	}
	complete := func(flag *pflag.Flag) {
		words := strings.Fields(flagWords[flag.Name])
		if flag.Name == "fail-on" && cmd.Name() == "doctor" {
			words = []string{"warning", "error"}
		}
		if flag.Name == "skip-check" {
			words = preflight.Skippable(preflight.CommandsOf(strings.TrimSpace(cmd.CommandPath())))
			flag.Usage += ": " + strings.Join(words, ", ")
		}
		if _, named := flagOffers[flag.Name]; named || len(words) > 0 || flag.Name == "context" || flag.Name == "contexts" {
			// That fails only for a flag which is unknown, or registered twice.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completeValue(env, flag.Name, words))
		}
	}
	// LocalFlags would copy the root's flags into every command, which takes longer than all the rest.
	cmd.Flags().VisitAll(complete)
	cmd.PersistentFlags().VisitAll(complete)
}

func completeValue(env *cli.Env, flag string, choices []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (matching []string, _ cobra.ShellCompDirective) {
		// Only the last item of a list is being typed.
		cut := strings.LastIndex(typed, ",") + 1
		if offer, named := flagOffers[flag]; named {
			choices = append(choices, offered(env, typed[cut:], offer)...)
		} else if flag == "context" || flag == "contexts" {
			choices = env.Connection.Contexts()
		}
		for _, choice := range choices {
			if strings.HasPrefix(choice, typed[cut:]) {
				matching = append(matching, typed[:cut]+choice)
			}
		}
		return matching, cobra.ShellCompDirectiveNoFileComp
	}
}

// offered stays silent about errors, which would land in the middle of the user's line.
func offered(env *cli.Env, typed string, offers ...Offer) (names []string) {
	if slices.Contains(env.Connection.Offline, manifest.Stdin) {
		return nil
	}
	open := sync.OnceValues(env.Connection.Open)
	ctx, cancel := context.WithTimeout(env.Context, connection.ShortTimeout)
	defer cancel()
	for _, offer := range offers {
		prefix, fits := offer.prefixFor(typed)
		if offer.files || !fits {
			continue
		}
		handle, err := open()
		if err != nil {
			return nil
		}
		headers, _ := cluster.Of(handle).Headers(ctx, offer.kind, offer.namespace)
		for _, header := range headers {
			if strings.HasPrefix(prefix+header.Name, typed) {
				names = append(names, prefix+header.Name)
			}
		}
	}
	return names
}

// prefixFor keeps the user's spelling of the type, such as mcp/ for pool/.
func (o Offer) prefixFor(typed string) (prefix string, fits bool) {
	if word, _, hasType := strings.Cut(typed, "/"); hasType {
		kind, _ := resolve.Split(word + "/name")
		own, _ := resolve.Split(o.kind.Resource + "/name")
		return word + "/", kind == own
	}
	return o.prefix, o.prefix == "" || strings.HasPrefix(o.prefix, typed)
}
