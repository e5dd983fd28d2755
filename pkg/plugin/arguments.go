package plugin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
)

// nameOf accepts NAME and TYPE/NAME, as `oc get -o name` prints it.
func nameOf(argument, kind string) (string, error) {
	found, name := resolve.Split(argument)
	if (found != kind && found != "") || name == "" || strings.Contains(name, "/") {
		return "", fmt.Errorf("%q is not %s/NAME", argument, kind)
	}
	return name, nil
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

func onePool(args []string) (string, error) {
	switch args = joinTypes(args); {
	case len(args) == 0:
		return "", errors.New("name a pool")
	case len(args) > 1:
		return "", fmt.Errorf("name one pool, not %s", strings.Join(args, ", "))
	}
	return nameOf(args[0], resolve.Pool)
}

// poolOrNode reads an optional target. A bare name could be either, and is taken for a pool's.
func poolOrNode(args []string) (pool, node string, err error) {
	if args = joinTypes(args); len(args) == 0 {
		return "", "", nil
	} else if len(args) > 1 {
		return "", "", fmt.Errorf("name one pool or node, not %s", strings.Join(args, ", "))
	}
	if kind, name := resolve.Split(args[0]); kind == resolve.Node {
		return "", name, nil
	}
	if pool, err = nameOf(args[0], resolve.Pool); err != nil {
		err = fmt.Errorf("%w or node/NAME", err)
	}
	return pool, "", err
}

// bareNames applies nameOf to each, in place.
func bareNames(arguments []string, kind string) (err error) {
	for i := range arguments {
		if arguments[i], err = nameOf(arguments[i], kind); err != nil {
			return err
		}
	}
	return nil
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return misuse(cmd, fmt.Errorf("%q is one argument too many", args[0]))
	}
	return nil
}
