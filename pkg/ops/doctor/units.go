package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor/internal/rules"
)

// These say why a disk that was read was not compared with its config.
var (
	errInUpdate = errors.New("not compared, since the daemon is in an update; run this again when that has ended")
	errRescued  = errors.New("not compared, since a rescue has put another config on the disk; run this again after the reset")
)

// readUnits judges a node's units as drift does, by the config that its disk holds.
func (r *reader) readUnits(ctx context.Context, access *node.Access, n mco.Node, name string) (units rules.Units, err error) {
	// A missing config is a finding, and no update starts without it.
	if s := r.facts.Snapshot; n.Updating() || (n.UpdateInProgress() && s.HasConfig(name) && s.HasConfig(n.Desired())) {
		return units, errInUpdate
	}
	entries, err := r.entriesOf(ctx, name)
	if entries = ondisk.UnitsOf(entries); len(entries) == 0 {
		return units, err
	}
	query := node.Query{Paths: []string{ondisk.RescuedPath}, Daemon: true}
	query.Add(entries)
	reading, err := access.Inspect(ctx, n, query)
	// An update disables units for a moment, and a rescued node has those of another config on purpose.
	switch {
	case err != nil:
		return units, err
	case reading.Daemon().InUpdate():
		return units, errInUpdate
	case reading.Has(ondisk.RescuedPath):
		return units, errRescued
	}
	for _, entry := range entries {
		if reading.UnitUnread(entry) {
			return units, fmt.Errorf("systemctl does not say whether %s is enabled", entry.Unit)
		}
		for _, difference := range ondisk.UnitDifferences(ondisk.Compare([]ondisk.Entry{entry}, reading.Disk)) {
			units.Differences = append(units.Differences, ondisk.DescribeUnit(entry, difference, reading.Disk))
			units.StopBoot = units.StopBoot || reading.StopsBoot(entry.Unit)
		}
	}
	return units, nil
}
