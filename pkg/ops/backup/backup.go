// Package backup saves pools, MachineConfigs, nodes and user-data in one archive.
package backup

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/archive"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options names a File that does not exist yet.
type Options struct {
	File string
}

// Result counts the objects that were saved, by resource.
type Result struct {
	File   string         `json:"file"`   // Where the backup was written.
	Counts map[string]int `json:"counts"` // The number of objects saved, by resource.
	Unread []ops.Gap      `json:"unread"` // What could not be read, and so is missing from this result.
}

// Run writes a file of mode 0600, since it holds the pull secret. If the server
// withholds the user-data, it saves the rest, and returns an error with the result.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	if err := archive.CheckFree(options.File); err != nil {
		return nil, err
	}
	c := cluster.Of(target)
	// This says what is wrong with the connection or the cluster, if anything.
	if _, err := c.PoolSnapshot(ctx); err != nil {
		return nil, err
	}
	contents, err := archive.Collect(ctx, c)
	if err == nil {
		err = contents.Write(options.File, c.Now())
	}
	if err != nil {
		return nil, err
	}
	result := &Result{File: options.File, Counts: map[string]int{}, Unread: contents.Unread}
	for kind, objects := range contents.Objects {
		result.Counts[kind.Resource] = len(objects)
	}
	if contents.UserDataError != nil {
		return result, fmt.Errorf("%s lacks the user-data; make another backup as a user who may read the secrets of %s: %w",
			options.File, machineapi.Namespace, contents.UserDataError)
	}
	return result, nil
}
