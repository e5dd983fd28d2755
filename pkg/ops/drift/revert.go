package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// RevertOptions says what to put back.
type RevertOptions struct {
	RepairOptions
	// ID names a folder of saved files. The default is that of each node's last repair or reset.
	ID string
}

// Revert puts saved files back, and saves the ones that they replace.
func Revert(ctx context.Context, target *ops.Cluster, options RevertOptions) (*Change, error) {
	if options.ID != "" {
		if err := ondisk.CheckSavedID(options.ID); err != nil {
			return nil, err
		}
	}
	// A saved path may be in no config.
	paths := options.Paths
	options.Paths = nil
	return change(ctx, target, options.RepairOptions, "Put back the saved files of ", "revert", func(ctx context.Context, e *examiner, x *exam) (ondisk.Request, error) {
		id, saved, err := e.savedOn(ctx, x, options.ID)
		if err != nil || id == "" {
			return ondisk.Request{}, err
		}
		for _, given := range paths {
			if !slices.ContainsFunc(saved.Latest(), func(entry ondisk.SavedEntry) bool { return means(given, entry.Path) }) {
				return ondisk.Request{}, fmt.Errorf("%s does not hold %q", ondisk.SavedPath(id), given)
			}
		}
		if len(paths) > 0 {
			wanted := func(name string) bool {
				return slices.ContainsFunc(paths, func(given string) bool { return means(given, name) })
			}
			saved.Entries = slices.DeleteFunc(saved.Entries, func(entry ondisk.SavedEntry) bool { return !wanted(entry.Path) })
			maps.DeleteFunc(saved.Units, func(unit string, _ bool) bool { return !wanted(ondisk.UnitDir + "/" + unit) })
		}
		return e.revertOf(ctx, x, id, saved)
	})
}

// savedOn has no id for a node on which nothing was ever saved.
func (e *examiner) savedOn(ctx context.Context, x *exam, id string) (_ string, saved ondisk.SavedFiles, err error) {
	read := func(path string) ([]byte, error) {
		reading, err := e.nodes.Inspect(ctx, x.node, node.Query{Contents: []string{path}})
		if err != nil {
			return nil, err
		}
		return reading.Contents[path], nil
	}
	if id == "" {
		data, err := read(ondisk.LastSavedPath)
		if data == nil {
			return "", saved, err
		}
		last, err := ondisk.ParseRecord[ondisk.LastSaved](ondisk.LastSavedPath, data)
		if id = last.ID; err != nil {
			return "", saved, err
		}
	}
	data, err := read(ondisk.ManifestPath(id))
	if data == nil {
		return "", saved, cmp.Or(err, fmt.Errorf("%s does not exist; the folders in %s on the node are those that can be named", ondisk.ManifestPath(id), ondisk.SavedDir))
	}
	saved, err = ondisk.ParseRecord[ondisk.SavedFiles](ondisk.ManifestPath(id), data)
	return id, saved, err
}

func (e *examiner) revertOf(ctx context.Context, x *exam, id string, saved ondisk.SavedFiles) (request ondisk.Request, err error) {
	entries := slices.DeleteFunc(saved.Latest(), func(entry ondisk.SavedEntry) bool {
		return slices.ContainsFunc(x.entries, func(e ondisk.Entry) bool { return e.Skipped && e.Path == entry.Path })
	})
	query := node.Query{Units: slices.Collect(maps.Keys(saved.Units))}
	for _, entry := range entries {
		if query.Paths = append(query.Paths, entry.Path); entry.Type == ondisk.SavedFile {
			query.Contents = append(query.Contents, ondisk.SavedPath(id, entry.Copy))
		}
	}
	reading, err := e.nodes.Inspect(ctx, x.node, query)
	if err != nil {
		return request, err
	}
	maps.Copy(x.reading.Files, reading.Files)
	x.Notes = []string{"from " + ondisk.SavedPath(id)}
	for _, entry := range entries {
		now := reading.Files[entry.Path]
		switch entry.Type {
		case ondisk.SavedAbsent:
			if reading.Has(entry.Path) {
				request.Remove = append(request.Remove, entry.Path)
			}
		case ondisk.SavedFile, ondisk.SavedLink:
			write, err := entry.Restore(reading.Contents[ondisk.SavedPath(id, entry.Copy)])
			if err != nil {
				return request, err
			}
			sameLink := now.Mode.Type() == fs.ModeSymlink && now.Resolved == write.Link
			sameFile := write.Link == "" && now.Checksum == entry.Checksum && now.Mode == write.Mode && reading.Owners[entry.Path].Is(write.User, write.Group)
			if !sameLink && !sameFile {
				request.Write = append(request.Write, write)
			}
		default:
			return request, errors.New(ondisk.ManifestPath(id) + " is damaged")
		}
	}
	request.Units = maps.Clone(saved.Units)
	maps.DeleteFunc(request.Units, func(unit string, enabled bool) bool {
		return (reading.Units[unit] == "enabled") == enabled || (enabled && reading.PacemakerStarts(unit))
	})
	request.Reload = len(request.Units) > 0 || slices.ContainsFunc(request.Paths(), func(name string) bool { return strings.HasPrefix(name, ondisk.UnitDir+"/") })
	return request, nil
}
