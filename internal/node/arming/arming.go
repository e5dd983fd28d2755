// Package arming works out what a node has to save, to revert an update by itself.
package arming

import (
	"errors"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// How long an armed node may be unhealthy, by default and at the least.
const (
	DefaultAfter = 15 * time.Minute
	MinAfter     = 10 * time.Second
)

// Cover adds what the update between two configs changes.
func Cover(arming *ondisk.Arming, from, to *mco.Config) error {
	old, oldErr := from.Entries()
	next, nextErr := to.Entries()
	if err := errors.Join(oldErr, nextErr); err != nil {
		return err
	}
	// Both have parsed.
	before, _ := from.Ignition()
	after, _ := to.Ignition()
	if ignition.Compare(before, after).Passwd {
		arming.Paths = slices.Clone(sshkeys.LoginPaths)
	}
	arming.Cover(old, next)
	return nil
}
