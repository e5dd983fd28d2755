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

	"github.com/oc-mco/oc-mco/internal/mco"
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
	wanted := paths(options.Paths)
	options.Paths = nil
	read := func(ctx context.Context, e *examiner, x *exam) (ondisk.Request, error) {
		id, saved, err := readSaved(ctx, e.nodes, x.node, options.ID)
		if err != nil || id == "" {
			return ondisk.Request{}, err
		}
		r, err := newRevert(x, id, saved, wanted)
		if err != nil {
			return ondisk.Request{}, err
		}
		reading, err := e.nodes.Inspect(ctx, x.node, r.query())
		if err != nil {
			return ondisk.Request{}, err
		}
		maps.Copy(x.reading.Files, reading.Files)
		x.Notes = []string{"from " + ondisk.SavedPath(id)}
		return r.request(reading)
	}
	return change(ctx, target, options.RepairOptions, "Put back the saved files of ", "revert", read)
}

// readSaved has no id for a node on which nothing was ever saved.
func readSaved(ctx context.Context, nodes *node.Access, n mco.Node, id string) (_ string, saved ondisk.SavedFiles, err error) {
	read := func(path string) ([]byte, error) {
		reading, err := nodes.Inspect(ctx, n, node.Query{Contents: []string{path}})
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
		if err != nil {
			return "", saved, err
		}
		id = last.ID
	}
	manifest := ondisk.ManifestPath(id)
	data, err := read(manifest)
	if data == nil {
		return "", saved, cmp.Or(err, fmt.Errorf("%s does not exist; name one of the folders in %s on the node", manifest, ondisk.SavedDir))
	}
	saved, err = ondisk.ParseRecord[ondisk.SavedFiles](manifest, data)
	return id, saved, err
}

// revert is the part of a folder of saved files that is put back.
type revert struct {
	id      string
	entries []ondisk.SavedEntry
	units   map[string]bool
}

func newRevert(x *exam, id string, saved ondisk.SavedFiles, wanted paths) (revert, error) {
	r := revert{id: id, units: maps.Clone(saved.Units)}
	for _, given := range wanted {
		if !slices.ContainsFunc(saved.Latest(), func(entry ondisk.SavedEntry) bool { return means(given, entry.Path) }) {
			return r, fmt.Errorf("%s does not hold %q", ondisk.SavedPath(id), given)
		}
	}
	r.entries = mco.Filter(saved.Latest(), func(entry ondisk.SavedEntry) bool {
		return wanted.covers(entry.Path) && !slices.ContainsFunc(x.entries, func(e ondisk.Entry) bool { return e.Skipped && e.Path == entry.Path })
	})
	maps.DeleteFunc(r.units, func(unit string, _ bool) bool { return !wanted.covers(ondisk.UnitDir + "/" + unit) })
	return r, nil
}

func (r revert) query() node.Query {
	query := node.Query{Units: slices.Collect(maps.Keys(r.units))}
	for _, entry := range r.entries {
		query.Paths = append(query.Paths, entry.Path)
		if entry.Type == ondisk.SavedFile {
			query.Contents = append(query.Contents, ondisk.SavedPath(r.id, entry.Copy))
		}
	}
	return query
}

// request leaves out what is as it was saved already.
func (r revert) request(reading *node.Reading) (request ondisk.Request, err error) {
	for _, entry := range r.entries {
		now := reading.Files[entry.Path]
		switch entry.Type {
		case ondisk.SavedAbsent:
			if reading.Has(entry.Path) {
				request.Remove = append(request.Remove, entry.Path)
			}
		case ondisk.SavedFile, ondisk.SavedLink:
			write, err := entry.Restore(reading.Contents[ondisk.SavedPath(r.id, entry.Copy)])
			if err != nil {
				return request, err
			}
			sameLink := now.Mode.Type() == fs.ModeSymlink && now.Resolved == write.Link
			sameFile := write.Link == "" && now.Checksum == entry.Checksum && now.Mode == write.Mode && reading.Owners[entry.Path].Is(write.User, write.Group)
			if !sameLink && !sameFile {
				request.Write = append(request.Write, write)
			}
		default:
			return request, errors.New(ondisk.ManifestPath(r.id) + " is damaged")
		}
	}
	request.Units = maps.Clone(r.units)
	maps.DeleteFunc(request.Units, func(unit string, enabled bool) bool {
		return (reading.Units[unit] == "enabled") == enabled || (enabled && reading.PacemakerStarts(unit))
	})
	changesUnit := slices.ContainsFunc(request.Paths(), func(name string) bool { return strings.HasPrefix(name, ondisk.UnitDir+"/") })
	request.Reload = len(request.Units) > 0 || changesUnit
	return request, nil
}
