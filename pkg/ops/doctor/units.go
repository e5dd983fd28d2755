package doctor

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/diagnosis"
	"github.com/oc-mco/oc-mco/internal/host"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// readUnits judges a node's units as drift does, by the config that its disk holds.
func (r *reader) readUnits(ctx context.Context, access *host.Access, node mco.Node, name string) (units diagnosis.Units, err error) {
	if node.Updating() || node.InMotion() {
		return units, nil
	}
	entries, err := r.entriesOf(ctx, name)
	if entries = ondisk.UnitsOf(entries); len(entries) == 0 {
		return units, err
	}
	query := host.Query{Paths: []string{ondisk.RescuedPath}, Daemon: true}
	query.Add(entries)
	reading, err := access.Inspect(ctx, node, query)
	// An update disables units for a moment, and a rescued node has those of another config on purpose.
	if err != nil || reading.Daemon().InUpdate() || reading.Has(ondisk.RescuedPath) {
		return units, err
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
