package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// survey is a reading of every path that the reset may change.
type survey struct {
	*node.Reading
	// edited lists the files that match no config, and editedKeys the SSH keys that differ from the old config's.
	edited     []string
	editedKeys []sshkeys.File
	// targetHasKeys is false if the target has no SSH key to put in their place.
	targetHasKeys bool
}

// readSurvey also notes in the record what an abandoned update left behind.
func (r *reader) readSurvey(ctx context.Context) (s survey, err error) {
	abandoned, err := r.cluster.Config(ctx, r.snapshot, r.node.Desired())
	if err != nil {
		return s, err
	}
	wanted, err := r.target.Entries()
	if err != nil {
		return s, err
	}
	known, halfWritten := slices.Concat(wanted, entriesOf(r.old)), entriesOf(abandoned)
	query := node.Query{Logins: true}
	query.Add(slices.Concat(known, halfWritten))
	if s.Reading, err = r.nodes.Inspect(ctx, r.node, query); err != nil {
		return survey{}, err
	}
	for _, path := range ondisk.Leftovers(halfWritten, s.Disk, known) {
		if r.record.Leftovers == nil {
			r.record.Leftovers = map[string]string{}
		}
		r.record.Leftovers[path] = s.Files[path].Checksum
	}
	s.edited = editedPaths(known, s.Disk)
	return s, s.InTheWay(s.edited)
}

// editedPaths includes those that the daemon does not validate, since it rewrites some of them.
func editedPaths(known []ondisk.Entry, disk ondisk.Disk) (edited []string) {
	for _, entry := range known {
		matches := slices.ContainsFunc(known, func(e ondisk.Entry) bool {
			return e.Path == entry.Path && len(ondisk.Compare([]ondisk.Entry{e}, disk)) == 0
		})
		if disk.Has(entry.Path) && !matches && !slices.Contains(edited, entry.Path) {
			edited = append(edited, entry.Path)
		}
	}
	return edited
}

// overwritten lists the edited files that the reset surely replaces.
func (s survey) overwritten() []string {
	return mco.Filter(s.edited, func(path string) bool { return !ondisk.Skipped(path) })
}

// rewrite is the daemon's work, for when it cannot do it.
func (f *facts) rewrite(s survey) ondisk.Request {
	request := ondisk.Rewrite(entriesOf(f.old), entriesOf(f.target), s.Disk)
	request.BootID, request.SaveAs = f.record.BootID, f.record.ID
	request.OnConfig = f.oldName()
	request.DuringDrain = f.duringDrain
	return request
}

// readKeys finds SSH keys that were edited on the node, which the daemon's rewrite would leave.
func (r *reader) readKeys() {
	if r.surveyErr != nil {
		return
	}
	keyring, _, err := sshkeys.Compare(r.node, r.target, r.survey.Reading)
	if err != nil {
		r.surveyErr = err
		return
	}
	r.survey.targetHasKeys = len(keyring.Keys) > 0
	// An old config that does not parse has a check of its own.
	_, r.survey.editedKeys, _ = sshkeys.Compare(r.node, cmp.Or(r.old, r.target), r.survey.Reading)
	if r.survey.targetHasKeys && len(r.survey.editedKeys) > 0 {
		r.record.RepairsKeys = true
	}
}

// drift is how a node that has had its reboot differs from the target.
type drift struct {
	// reasons are the differences for which the daemon degrades.
	reasons []string
	// rescued is set if the node still has the mark of a rescue.
	rescued bool
}

func (r *reader) readDrift(ctx context.Context, live mco.Node) (drift, error) {
	entries, err := r.target.Entries()
	if err != nil {
		return drift{}, err
	}
	query := node.Query{
		Contents: []string{ondisk.CmdlinePath}, ConfigNames: []string{ondisk.CurrentConfigPath}, Paths: []string{ondisk.FirstBootFlagPath, ondisk.RescuedPath},
	}
	query.Add(entries)
	reading, err := r.nodes.Inspect(ctx, live, query)
	if err != nil {
		return drift{}, err
	}
	if name := reading.ConfigNames[ondisk.CurrentConfigPath]; name != r.target.Name {
		problem := fmt.Errorf("%s names %q, not %s", ondisk.CurrentConfigPath, name, r.target.Name)
		// After a first boot the daemon writes it late. Otherwise that comes before the reboot.
		if live.Degraded() && (r.mode != FirstBoot || r.staysDegraded(ctx, live)) {
			return drift{reasons: []string{problem.Error()}}, nil
		}
		return drift{}, problem
	}
	return driftOf(r.facts, live, reading), nil
}

func driftOf(f *facts, live mco.Node, reading *node.Reading) drift {
	found := drift{rescued: reading.Has(ondisk.RescuedPath)}
	for _, difference := range ondisk.Compare(entriesOf(f.target), reading.Disk) {
		if difference.Degrades {
			found.reasons = append(found.reasons, difference.Reason)
		}
	}
	if f.mode == FirstBoot && live.Done() && reading.Has(ondisk.FirstBootFlagPath) {
		found.reasons = append(found.reasons, ondisk.FirstBootFlagPath+" is still there, so Ignition has not run; remove it before the next boot")
	}
	missing := ondisk.MissingKernelArguments(live.KernelArgumentsFrom(f.target), string(reading.Contents[ondisk.CmdlinePath]))
	// A daemon that is Done has asked rpm-ostree, which knows better than the command line.
	if len(missing) > 0 && !live.Done() && !f.anyKernelArguments {
		found.reasons = append(found.reasons, fmt.Sprintf("missing expected kernel arguments: %v", missing))
	}
	return found
}

// removeLeftovers takes away only files that still hold the abandoned config's bytes.
func (d *driver) removeLeftovers(ctx context.Context, live mco.Node) ([]string, error) {
	if len(d.record.Leftovers) == 0 {
		return nil, nil
	}
	paths := slices.Sorted(maps.Keys(d.record.Leftovers))
	reading, err := d.nodes.Inspect(ctx, live, node.Query{Paths: paths, ConfigNames: []string{ondisk.CurrentConfigPath}})
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return reading.Files[path].Checksum != d.record.Leftovers[path] })
	if len(paths) == 0 {
		return nil, nil
	}
	request := ondisk.Request{SaveAs: d.record.ID, Retire: paths, OnConfig: d.target.Name, DuringDrain: d.duringDrain}
	if d.old != nil && reading.ConfigNames[ondisk.CurrentConfigPath] != d.target.Name {
		request.OnConfig = d.old.Name
	}
	response, err := d.nodes.Apply(ctx, live, request)
	if errors.Is(err, node.ErrOvertaken) {
		// The abandoned update has succeeded after all, so the daemon knows these files and will remove them.
		return nil, nil
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(response.Changed, path) }), err
}
