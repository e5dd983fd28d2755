// Package show lists what a MachineConfig sets, or decodes one of its files.
package show

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what to show.
type Options struct {
	// Config is a file, "-" for Stdin, a MachineConfig, pool/NAME for its
	// target, or node/NAME for the config that it is on.
	Config string
	// Path picks one file, unit, drop-in or setting.
	Path        string
	Stdin       io.Reader
	ShowSecrets bool
}

// Result lists every item, or the one at Path.
type Result struct {
	Name     string   `json:"name"` // The MachineConfig that is shown.
	Items    []Item   `json:"items"`
	Warnings []string `json:"warnings"`
}

// Item has contents if it is a setting or was picked by Path.
type Item struct {
	ops.Item
	// Text holds contents that are text, and Data any others, in base64.
	Text string `json:"text,omitempty"`
	Data []byte `json:"data,omitempty"`
	// Masked says that Text is not what is on disk.
	Masked bool `json:"masked,omitempty"`
}

// Run calls open only if Config is not a file.
func Run(ctx context.Context, open func() (*ops.Cluster, error), options Options) (*Result, error) {
	finder := &resolve.Finder{Open: open, Stdin: options.Stdin}
	found, err := finder.Config(ctx, options.Config)
	if err != nil {
		return nil, err
	}
	items, err := diff.Items(found.Config)
	if err != nil {
		return nil, err
	}
	result := &Result{Name: found.Name, Items: []Item{}, Warnings: []string{}}
	if warning := mco.StrippedWarning(found.Config); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
	// Most who look may read no Secret, so that is said only where it could be the answer.
	included, unread := finder.Included(ctx, options.Config)
	for _, more := range included {
		more.Details = append(more.Details, "at first boot only, from secret/"+more.Secret)
		if items = append(items, more.Item); options.Path != "" && diff.Matches(more.Item, options.Path) {
			result.Warnings = append(result.Warnings, "machines that boot from secret/"+more.Secret+" get "+more.Name+" from there, at first boot only")
		}
	}
	if options.Path != "" {
		if items, err = pick(items, options); err != nil {
			return nil, errors.Join(fmt.Errorf("%s %w", found.Label, err), unread)
		}
	}
	for _, item := range items {
		result.Items = append(result.Items, itemOf(item, options))
	}
	return result, nil
}

func itemOf(item ops.Item, options Options) Item {
	shown := Item{Item: item}
	if !options.ShowSecrets {
		for i, detail := range shown.Details {
			shown.Details[i] = redact.Text(detail)
		}
	}
	if options.Path == "" && item.Kind != diff.Setting {
		return shown
	}
	contents, _ := diff.ContentsOf(item)
	if !options.ShowSecrets {
		masked := diff.Masked(item)
		shown.Masked = masked != string(contents)
		contents = []byte(masked)
	}
	if diff.Binary(contents) {
		shown.Data = contents
	} else {
		shown.Text = string(contents)
	}
	return shown
}

func pick(items []ops.Item, options Options) ([]ops.Item, error) {
	i := slices.IndexFunc(items, func(item ops.Item) bool { return diff.Matches(item, options.Path) })
	if i >= 0 {
		if _, known := diff.ContentsOf(items[i]); !known {
			return nil, fmt.Errorf("does not hold the contents of %s: %s", items[i].Name, strings.Join(items[i].Details, ", "))
		}
		return items[i : i+1], nil
	}
	var similar []string
	for _, item := range items {
		if strings.Contains(item.Name, path.Base(options.Path)) {
			similar = append(similar, item.Name)
		}
	}
	if len(similar) > 0 {
		return nil, fmt.Errorf("has no %s; did you mean %s?", options.Path, mco.ListNames(similar))
	}
	return nil, fmt.Errorf("has no %s; leave the path out to list what it has", options.Path)
}
