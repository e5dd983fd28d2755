package drift

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// RepairOptions says what to repair.
type RepairOptions struct {
	Options
	ops.ChangeOptions
	// NoWait returns once the files are written, unless that releases an update.
	NoWait bool
}

// Repair saves the files that differ and puts the config's back. It drains or
// reboots nothing, unless the drift was holding an update up.
func Repair(ctx context.Context, target *ops.Cluster, options RepairOptions) (*Change, error) {
	read := func(_ context.Context, e *examiner, x *exam) (ondisk.Request, error) {
		return repairOf(x, options.Paths, e.cluster.Advice)
	}
	return change(ctx, target, options, "Repair the drift of ", "repair", read)
}

func repairOf(x *exam, wanted paths, client advice.Client) (ondisk.Request, error) {
	if x.rescued != nil {
		return ondisk.Request{}, x.rescued
	} else if x.needsReset {
		return ondisk.Request{}, fmt.Errorf("%s does not say reliably which config the node is on; %s corrects that",
			ondisk.CurrentConfigPath, client.MCO("reset node/{name}", x.Name))
	}
	entries := mco.Filter(x.entries, func(entry ondisk.Entry) bool { return wanted.covers(entry.Path) })
	if i := slices.IndexFunc(entries, func(entry ondisk.Entry) bool { return entry.Skipped }); i >= 0 && len(wanted) > 0 {
		return ondisk.Request{}, errSkipped(entries[i].Path)
	}
	request := ondisk.Repair(entries, x.reading.Disk)
	for _, entry := range entries {
		if x.ownerDiffers(entry) && !request.Changes(entry.Path) {
			request.Write = append(request.Write, entry.Write())
		}
	}
	for _, file := range x.keyFiles {
		if wanted.covers(file.Path) {
			x.keyring.Repair(&request, file)
			x.Notes = append(x.Notes, file.Path+": "+file.String())
		}
	}
	request.Revertible = true
	if x.copyRepairable && wanted.covers(ondisk.CurrentConfigPath) {
		document, err := json.Marshal(x.config)
		if err != nil {
			return request, err
		}
		request.Write = append(request.Write, ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: document})
	}
	return request, nil
}

func errSkipped(path string) error {
	return fmt.Errorf("the daemon keeps %s up to date outside the config, whose copy may be stale, so it is left alone", path)
}
