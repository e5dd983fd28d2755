package plugin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

const targetUsage = "(node/NAME... | pool/NAME | -l SELECTOR | --all)"

func addTargetFlags(cmd *cobra.Command, target *ops.Target) {
	cmd.Flags().StringVarP(&target.Selector, "selector", "l", "", "The nodes with these labels")
	cmd.Flags().BoolVar(&target.All, "all", false, "Every node")
}

// readTarget adds the arguments to the flags. A bare name is a node's.
func readTarget(cmd *cobra.Command, args []string, target *ops.Target) (err error) {
	for _, argument := range joinTypes(args) {
		if kind, name := resolve.Split(argument); kind == resolve.Pool && target.Pool == "" {
			target.Pool = name
		} else if kind == resolve.Pool {
			return misuse(cmd, errors.New("name one pool at a time"))
		} else if name, err = nameOf(argument, resolve.Node); err != nil {
			return misuse(cmd, fmt.Errorf("%w or pool/NAME", err))
		} else if !slices.Contains(target.Nodes, name) {
			target.Nodes = append(target.Nodes, name)
		}
	}
	if err := resolve.CheckTarget(*target); err != nil {
		return misuse(cmd, err)
	}
	return nil
}

// refuseFlags fails if any of the flags was given, though it would have no effect.
func refuseFlags(cmd *cobra.Command, why string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return misuse(cmd, fmt.Errorf("--%s %s", names[i], why))
	}
	return nil
}

// nodeErrors ends a command that has printed its result, in which some nodes have an error.
func nodeErrors(names []string) error {
	if len(names) == 0 {
		return nil
	}
	return errors.New("this did not work on " + mco.ListNames(names))
}
