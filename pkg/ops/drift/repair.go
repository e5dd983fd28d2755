package drift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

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
	return change(ctx, target, options, "Repair the drift of ", "repair", func(_ context.Context, e *examiner, x *exam) (ondisk.Request, error) { return e.repairOf(x) })
}

func (e *examiner) repairOf(x *exam) (ondisk.Request, error) {
	if x.rescued != nil {
		return ondisk.Request{}, x.rescued
	} else if x.misled {
		return ondisk.Request{}, fmt.Errorf("%s leaves it in doubt which config the node is on; %s settles that",
			ondisk.CurrentConfigPath, e.cluster.Advice.MCO("reset node/{name}", x.Name))
	}
	entries := slices.DeleteFunc(slices.Clone(x.entries), func(entry ondisk.Entry) bool { return !e.covers(entry.Path) })
	if i := slices.IndexFunc(entries, func(entry ondisk.Entry) bool { return entry.Skipped }); i >= 0 && len(e.options.Paths) > 0 {
		return ondisk.Request{}, errors.New(skippedPath(entries[i].Path))
	}
	request := ondisk.Repair(entries, x.reading.Disk)
	for _, entry := range entries {
		if x.ownerDiffers(entry) && !request.Changes(entry.Path) {
			request.Write = append(request.Write, entry.Write())
		}
	}
	for _, file := range x.keyFiles {
		if e.covers(file.Path) {
			x.keyring.Repair(&request, file)
			x.Notes = append(x.Notes, file.Path+": "+file.String())
		}
	}
	if request.Revertible = true; x.mendable && e.covers(ondisk.CurrentConfigPath) {
		document, err := json.Marshal(x.config)
		if err != nil {
			return request, err
		}
		request.Write = append(request.Write, ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: document})
	}
	return request, nil
}

func skippedPath(path string) string {
	return "the daemon keeps " + path + " up to date outside the config, whose copy may be stale, so it is left alone"
}
