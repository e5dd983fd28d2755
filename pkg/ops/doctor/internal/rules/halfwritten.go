package rules

import (
	"bytes"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// halfWritten tells the daemon's own writes from drift. It does not roll back a failed write, so within
// a second its retry finds the files that it did write, and reports those in place of the true reason.
func (d *doctor) halfWritten(node mco.Node, path string) bool {
	if !d.updateChanges(node, path) {
		return false
	}
	if disk := d.Disks[node.Name]; len(disk.Differences) > 0 {
		return slices.Contains(disk.Updated, path)
	}
	// The daemon validates the disk before it asks for the drain.
	return node.DrainedFor(node.Desired()) || len(d.unwritable(node)) > 0
}

// updateChanges reports whether the node fails validation against its old config, on a path that its update writes or removes.
func (d *doctor) updateChanges(node mco.Node, path string) bool {
	old, next := d.Bodies[node.Current()], d.Bodies[node.Desired()]
	if old == nil || next == nil || old == next || slices.Contains(mco.RenderedNamesIn(node.Reason()), next.Name) {
		return false
	}
	before, had := entryAt(old, path)
	after, has := entryAt(next, path)
	return had && (!has || before.Mode != after.Mode || before.Masked != after.Masked || !bytes.Equal(before.Contents, after.Contents))
}

func entryAt(config *mco.Config, path string) (ondisk.Entry, bool) {
	entries, _ := config.Entries()
	for _, entry := range entries {
		if entry.Path == path {
			return entry, true
		}
	}
	return ondisk.Entry{}, false
}

// unwritable says, by path, why no node could write a file of this node's update.
func (d *doctor) unwritable(node mco.Node) map[string]string {
	return lint.UnwritableFiles(d.Bodies[node.Current()], d.Bodies[node.Desired()])
}

func (d *doctor) updateHalfWritten(config string, nodes []mco.Node) *Finding {
	f := d.reportNodes(UpdateHalfWritten, nodes, "%s failed part of the way through writing %s", who(nodes), config)
	f.show("the update itself changes that file, and the daemon's retry has replaced the true reason with the mismatch")
	failures := d.unwritable(nodes[0])
	for _, path := range keysOf(failures) {
		f.show("%s", failures[path])
	}
	f.advise("Do not reboot %s, whose files are of two configs. The daemon's log has the true reason, before the first mismatch.", who(nodes))
	f.run(d.degradationsInLog(nodes[0]))
	if len(failures) == 0 {
		f.advise("If the cause is on the node, such as a full disk or an immutable file, fix it and run %s; until then a repair only repeats the failure. Otherwise the new config is at fault.",
			d.Advice.MCO("drift node/{name...} --repair", mco.NodeNames(nodes)...))
	}
	d.backOut(f, nodes, d.resets, func(source *mco.Config) bool {
		return slices.ContainsFunc(keysOf(failures), func(path string) bool { return writesUnder(source, path) })
	})
	return f
}

func (d *doctor) currentConfigDamaged(_ string, nodes []mco.Node) *Finding {
	f := d.reportNodes(CurrentConfigDamaged, nodes, "The daemon cannot parse %s on %s", ondisk.CurrentConfigPath, who(nodes))
	f.show("the daemon gives the JSON error without the file's name")
	var settled, updating []mco.Node
	for _, node := range nodes {
		if node.Desired() == node.Current() {
			settled = append(settled, node)
		} else {
			updating = append(updating, node)
		}
	}
	if len(settled) > 0 {
		f.advise("A repair saves the damaged file and writes it again from the node's config, with no drain or reboot unless an update is waiting.")
		f.run(d.Advice.MCO("drift node/{name...} --repair", mco.NodeNames(settled)...))
	}
	if len(updating) > 0 {
		f.advise("In the middle of an update there is no telling which config the disk holds, so %s needs a reset, with a drain and a reboot.", who(updating))
		f.run(d.resets(updating)...)
	}
	return f
}
