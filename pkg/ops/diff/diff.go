// Package diff compares two MachineConfigs, decoded.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options names the two sides. Each is a file, "-" for Stdin, a MachineConfig,
// pool/NAME for its target, or node/NAME for the config that it is on.
type Options struct {
	// Without To, From is a pool or node, whose current config is compared with its target.
	From, To    string
	Stdin       io.Reader
	ShowSecrets bool
}

// Result has no Changes if the two give the same node.
type Result struct {
	From     string       `json:"from"` // The old side of the comparison.
	To       string       `json:"to"`   // The new side.
	Changes  []ops.Change `json:"changes"`
	Warnings []string     `json:"warnings"`
}

// Run calls open only if a side is not a file.
func Run(ctx context.Context, open func() (*ops.Cluster, error), options Options) (*Result, error) {
	finder := &resolve.Finder{Open: open, Stdin: options.Stdin}
	sides, err := find(ctx, finder, options)
	if err != nil {
		return nil, err
	}
	result := &Result{From: sides[0].Label, To: sides[1].Label, Warnings: []string{}}
	for _, side := range sides {
		if warning := mco.StrippedWarning(side.Config); warning != "" && result.From != result.To {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	result.Changes, err = diff.Compare(sides[0].Config, sides[1].Config, options.ShowSecrets)
	if err == nil && len(result.Changes) == 0 && len(result.Warnings) > 0 {
		return nil, fmt.Errorf("the differences are not known: %s; use a whole dump or the cluster", result.Warnings[0])
	}
	if err != nil || options.To != "" {
		return result, err
	}
	// A new Containerfile changes no config.
	has, gets, err := finder.WaitingImage(ctx, options.From)
	if has != gets {
		notes := []string{"from " + cmp.Or(has, "the stock OS"), "to " + gets}
		result.Changes = append(result.Changes, ops.Change{Kind: diff.Setting, Name: "layered image", Status: diff.Changed, Notes: notes})
	}
	return result, err
}

func find(ctx context.Context, finder *resolve.Finder, options Options) (sides [2]resolve.Found, err error) {
	names, read := [2]string{options.From, options.To}, finder.Config
	if options.To == "" {
		if kind, _ := resolve.Split(options.From); kind != resolve.Pool && kind != resolve.Node {
			return sides, fmt.Errorf("name what to compare %s with; only pool/NAME, node/NAME and the file of a backup stand alone, "+
				"and the preview command compares a file with the cluster", options.From)
		}
		if names[0], names[1], err = finder.Journey(ctx, options.From); err != nil {
			return sides, err
		}
		read = finder.Named
	}
	for i, name := range names {
		if sides[i], err = read(ctx, name); err != nil {
			return sides, err
		}
	}
	return sides, nil
}
