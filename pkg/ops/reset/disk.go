package reset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// diskState is what the plan knows of the node's disk.
type diskState struct {
	read    bool
	system  node.System
	cmdline string
	// vital has the state of CRI-O and the kubelet.
	vital ondisk.Disk
	// config is currentconfig, or nil if that is absent or damaged.
	config  *mco.Config
	damaged bool
	rescued *ondisk.Rescued
	// old is what the daemon will update from: config, or else the annotated one.
	old *mco.Config
}

func (w *workflow) readCurrentConfig(ctx context.Context) error {
	if w.Cluster.Offline() {
		return plan.ErrNeedsNode
	}
	reading, err := w.Nodes.Inspect(ctx, w.node, node.Query{
		Contents: []string{ondisk.CurrentConfigPath, ondisk.CmdlinePath, ondisk.RescuedPath}, Units: ondisk.VitalUnits, System: true,
	})
	if err != nil {
		return err
	}
	if w.node.Ready() && reading.System().BootID != w.node.BootID() {
		return errJustRebooted
	}
	w.disk = diskState{read: true, system: reading.System(), vital: reading.Disk, cmdline: string(reading.Contents[ondisk.CmdlinePath])}
	if data, exists := reading.Contents[ondisk.CurrentConfigPath]; exists {
		config := &mco.Config{}
		if err = json.Unmarshal(data, config); err == nil {
			_, err = config.Entries()
		}
		if w.disk.damaged = err != nil || !advice.IsName(config.Name); !w.disk.damaged {
			w.disk.config = config
			if w.disk.rescued, err = ondisk.RescueIn(reading.Contents, config.Name); err != nil {
				return err
			}
		}
	}
	return w.Nodes.HaveAgent(w.node)
}

// survey is a reading of every path that the reset may change.
type survey struct {
	ondisk.Disk
	wanted, old []ondisk.Entry
	// onConfig names the config of old, and duringDrain is set if an update that waits for its drain is to be ignored.
	onConfig    string
	duringDrain bool
	// edited lists the files that match no config.
	edited  []string
	reading *node.Reading
}

// rewrite is the daemon's work, for when it cannot do it.
func (s survey) rewrite() ondisk.Request {
	request := ondisk.Rewrite(s.old, s.wanted, s.Disk)
	request.OnConfig, request.DuringDrain = s.onConfig, s.duringDrain
	return request
}

// survey also notes what an abandoned update left behind.
func (w *workflow) survey(ctx context.Context) (s survey, err error) {
	abandoned, err := w.Cluster.Config(ctx, w.Snapshot, w.node.Desired())
	if err != nil {
		return s, err
	}
	if s.wanted, err = w.target.Entries(); err != nil {
		return s, err
	}
	s.old, s.duringDrain = entriesOf(w.disk.old), w.Skips("update-in-flight")
	if w.disk.old != nil {
		s.onConfig = w.disk.old.Name
	}
	known, halfWritten := slices.Concat(s.wanted, s.old), entriesOf(abandoned)
	query := node.Query{Logins: true}
	query.Add(slices.Concat(known, halfWritten))
	reading, err := w.Nodes.Inspect(ctx, w.node, query)
	if err != nil {
		return s, err
	}
	s.Disk, s.reading = reading.Disk, reading
	for _, path := range ondisk.Leftovers(halfWritten, s.Disk, known) {
		if w.record.Leftovers == nil {
			w.record.Leftovers = map[string]string{}
		}
		w.record.Leftovers[path] = s.Files[path].Checksum
	}
	for _, entry := range known {
		accountedFor := slices.ContainsFunc(known, func(e ondisk.Entry) bool {
			return e.Path == entry.Path && len(ondisk.Compare([]ondisk.Entry{e}, s.Disk)) == 0
		})
		// The daemon rewrites some of the paths that it does not validate.
		if s.Has(entry.Path) && !accountedFor && !slices.Contains(s.edited, entry.Path) {
			s.edited = append(s.edited, entry.Path)
		}
	}
	return s, s.InTheWay(s.edited)
}

// entriesOf gives none for a config that is unknown or that the daemon could not read either.
func entriesOf(config *mco.Config) []ondisk.Entry {
	if config == nil {
		return nil
	}
	entries, _ := config.Entries()
	return entries
}

// drift compares the node with the target, kernel arguments included.
func (w *workflow) drift(ctx context.Context, n mco.Node) ([]ondisk.Difference, error) {
	entries, err := w.target.Entries()
	if err != nil {
		return nil, err
	}
	query := node.Query{Contents: []string{ondisk.CmdlinePath}, ConfigNames: []string{ondisk.CurrentConfigPath}, Paths: []string{ondisk.FirstBootFlagPath, ondisk.RescuedPath}}
	query.Add(entries)
	reading, err := w.Nodes.Inspect(ctx, n, query)
	if err != nil {
		return nil, err
	}
	if name := reading.ConfigNames[ondisk.CurrentConfigPath]; name != w.target.Name {
		problem := fmt.Errorf("%s names %q, not %s", ondisk.CurrentConfigPath, name, w.target.Name)
		// After a first boot the daemon writes it late. Otherwise that comes before the reboot.
		if n.Degraded() && (w.mode != FirstBoot || w.staysDegraded(ctx, n)) {
			return []ondisk.Difference{{Degrades: true, Reason: problem.Error()}}, nil
		}
		return nil, problem
	}
	w.marked = reading.Has(ondisk.RescuedPath)
	differences := ondisk.Compare(entries, reading.Disk)
	if w.mode == FirstBoot && n.Done() && reading.Has(ondisk.FirstBootFlagPath) {
		differences = append(differences, ondisk.Difference{Degrades: true, Reason: ondisk.FirstBootFlagPath + " is still there, so Ignition has not run; remove it before the next boot"})
	}
	// A daemon that is Done has asked rpm-ostree, which knows better than the command line.
	if n.Done() || w.Skips("os-state") {
		return differences, nil
	}
	if missing := ondisk.MissingKernelArguments(n.KernelArgumentsFrom(w.target), string(reading.Contents[ondisk.CmdlinePath])); len(missing) > 0 {
		differences = append(differences, ondisk.Difference{Path: ondisk.CmdlinePath, Kind: ondisk.Content, Degrades: true, Reason: fmt.Sprintf("missing expected kernel arguments: %v", missing)})
	}
	return differences, nil
}

// removeLeftovers takes away only files that still hold the abandoned config's bytes.
func (w *workflow) removeLeftovers(ctx context.Context, n mco.Node) ([]string, error) {
	if len(w.record.Leftovers) == 0 {
		return nil, nil
	}
	query := node.Query{ConfigNames: []string{ondisk.CurrentConfigPath}}
	for path := range w.record.Leftovers {
		query.Paths = append(query.Paths, path)
	}
	reading, err := w.Nodes.Inspect(ctx, n, query)
	if err != nil {
		return nil, err
	}
	paths := slices.DeleteFunc(query.Paths, func(path string) bool { return reading.Files[path].Checksum != w.record.Leftovers[path] })
	if slices.Sort(paths); len(paths) == 0 {
		return nil, nil
	}
	request := ondisk.Request{SaveAs: w.record.ID, Retire: paths, OnConfig: w.target.Name, DuringDrain: w.Skips("update-in-flight")}
	if old := w.disk.old; old != nil && reading.ConfigNames[ondisk.CurrentConfigPath] != w.target.Name {
		request.OnConfig = old.Name
	}
	response, err := w.Nodes.Apply(ctx, n, request)
	if errors.Is(err, node.ErrOvertaken) {
		// The abandoned update has succeeded after all, so the daemon knows these files and will remove them.
		return nil, nil
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(response.Changed, path) }), err
}
