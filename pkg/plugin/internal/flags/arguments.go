package flags

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
)

// BareName accepts NAME and TYPE/NAME, as `oc get -o name` prints it, and leaves the NAME.
func BareName(argument *string, kind string) error {
	found, name := resolve.Split(*argument)
	if (found != kind && found != "") || name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not %s/NAME", *argument, kind)
	}
	*argument = name
	return nil
}

// BareNames applies BareName to each argument.
func BareNames(arguments []string, kind string) error {
	for i := range arguments {
		if err := BareName(&arguments[i], kind); err != nil {
			return err
		}
	}
	return nil
}

// Name applies BareName to a flag, if it is given.
func Name(c *cli.Command, flag string, value *string, kind string) {
	c.Read(func() error {
		if !c.Flags.Changed(flag) {
			return nil
		}
		return BareName(value, kind)
	})
}

// joinTypes turns a leading TYPE NAME into TYPE/NAME.
func joinTypes(args []string) []string {
	if len(args) < 2 || strings.Contains(args[0], ".") {
		return args
	}
	if kind, _ := resolve.Split(args[0] + "/" + args[1]); kind == "" {
		return args
	}
	return append([]string{args[0] + "/" + args[1]}, args[2:]...)
}

// OneOrTwo is the Args of a command whose second argument is optional. Its error says what to name.
func OneOrTwo(first, second *string, what string) func([]string) error {
	return func(args []string) error {
		args = joinTypes(args)
		if len(args) == 0 || len(args) > 2 {
			return errors.New("name " + what)
		}
		*first = args[0]
		*second = strings.Join(args[1:], "")
		return nil
	}
}

// Pool has a command take exactly one pool.
func Pool(c *cli.Command, pool *string) {
	c.Args = func(args []string) error { return ReadPool(args, pool) }
	Complete(c, 1, PoolNames)
}

// ReadPool reads exactly one pool.
func ReadPool(args []string, pool *string) error {
	switch args = joinTypes(args); {
	case len(args) == 0:
		return errors.New("name a pool")
	case len(args) > 1:
		return fmt.Errorf("name one pool, not %s", strings.Join(args, ", "))
	}
	*pool = args[0]
	return BareName(pool, resolve.Pool)
}

// PoolOrNode has a command take an optional pool or node.
func PoolOrNode(c *cli.Command, pool, node *string) {
	c.Args = func(args []string) error { return ReadPoolOrNode(args, pool, node) }
	Complete(c, 1, Pools, Nodes)
}

// ReadPoolOrNode reads an optional pool or node. A bare name is a pool's.
func ReadPoolOrNode(args []string, pool, node *string) error {
	switch args = joinTypes(args); {
	case len(args) == 0:
		return nil
	case len(args) > 1:
		return fmt.Errorf("name one pool or node, not %s", strings.Join(args, ", "))
	}
	if kind, name := resolve.Split(args[0]); kind == resolve.Node {
		*node = name
	} else if err := ReadPool(args, pool); err != nil {
		return fmt.Errorf("%w or node/NAME", err)
	}
	return nil
}

// Target has a command take nodes, by their names, their pool, -l or --all.
func Target(c *cli.Command, target *ops.Target) {
	c.Use += " (node/NAME... | pool/NAME | -l SELECTOR | --all)"
	c.Flags.StringVarP(&target.Selector, "selector", "l", "", "Choose the nodes that have these labels")
	c.Flags.BoolVar(&target.All, "all", false, "Choose every node")
	c.Args = func(args []string) error { return ReadTarget(args, target) }
	Complete(c, Many, Nodes, Pools)
}

// ReadTarget adds the arguments to the flags of Target. A bare name is a node's.
func ReadTarget(args []string, target *ops.Target) error {
	for _, argument := range joinTypes(args) {
		if kind, name := resolve.Split(argument); kind == resolve.Pool {
			if target.Pool != "" {
				return errors.New("name one pool at a time")
			}
			target.Pool = name
		} else if err := BareName(&argument, resolve.Node); err != nil {
			return fmt.Errorf("%w or pool/NAME", err)
		} else if !slices.Contains(target.Nodes, argument) {
			target.Nodes = append(target.Nodes, argument)
		}
	}
	return resolve.CheckTarget(*target)
}
