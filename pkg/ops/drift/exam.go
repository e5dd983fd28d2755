package drift

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// exam is a node's report, with all that went into it. Its methods only judge what the examiner has read.
type exam struct {
	Node
	node mco.Node
	decoded
	reading *node.Reading
	// copyRepairable is set if currentconfig may be replaced by config, and needsReset if only a reset can correct it.
	copyRepairable, needsReset bool
	// rescued is set if the differences are meant, and says what to do about them.
	rescued error

	keyring  sshkeys.Keyring
	keyFiles []sshkeys.File
	// imageUnread and unitsUnread are what the node's tools gave no answer about.
	imageUnread bool
	unitsUnread []ondisk.Entry
}

// newExam is that of a node that is not read.
func newExam(n mco.Node) *exam {
	report := Node{Name: n.Name, State: Working, Config: n.Current(), Differences: []Difference{}, Skipped: []Difference{}, Notes: []string{}}
	return &exam{Node: report, node: n}
}

// metUpdate finds the retry of a degraded daemon, which shows in no annotation.
func (x *exam) metUpdate() bool { return x.reading != nil && x.reading.Facts.Daemon.InUpdate() }

// entryOf is nil if the config has no such file or unit.
func (x *exam) entryOf(given string) *ondisk.Entry {
	if i := slices.IndexFunc(x.entries, func(entry ondisk.Entry) bool { return means(given, entry.Path) }); i >= 0 {
		return &x.entries[i]
	}
	return nil
}

func (x *exam) query(globs []string) node.Query {
	query := node.Query{
		Paths:       []string{ondisk.CurrentConfigPath, ondisk.ForceFilePath, ondisk.JournalPath, ondisk.GuardPath, rpmOstreePath},
		Contents:    []string{ondisk.CmdlinePath, ondisk.BootIDPath, ondisk.RescuedPath},
		ConfigNames: []string{ondisk.CurrentConfigPath},
		OS:          true, Logins: true, Daemon: true, Globs: globs,
	}
	if x.config == nil {
		query.Contents = append(query.Contents, ondisk.CurrentConfigPath)
		return query
	}
	query.UnlessSpec = map[string]string{ondisk.CurrentConfigPath: x.specChecksum}
	query.AddDiffering(x.entries)
	return query
}

// judgeCurrentConfig follows the daemon, which believes the disk over the annotation. It names the config to compare with,
// if that is not the one that was loaded. It returns the disk's copy if that may not be what the cluster has under its name.
func (x *exam) judgeCurrentConfig() (other string, onDisk *mco.Config) {
	const path = ondisk.CurrentConfigPath
	name := x.reading.ConfigNames[path]
	var damage error
	if data, sent := x.reading.Contents[path]; sent {
		onDisk = new(mco.Config)
		if json.Unmarshal(data, onDisk) != nil {
			damage = errors.New("it is not a MachineConfig in JSON")
		} else {
			_, damage = onDisk.Entries()
			name = onDisk.Name
		}
	}
	// In the middle of an update, it is not known which of the two configs the file should hold.
	settled := x.node.Has() == x.node.Wants()
	switch {
	case !x.reading.Has(path):
		x.copyRepairable = settled
		x.note(path, CurrentConfig, false, "it is missing, so the daemon goes by the annotation")
		return "", nil
	case damage != nil || name == "":
		x.copyRepairable, x.needsReset = settled, !settled
		x.note(path, CurrentConfig, true, "it is damaged: %v", cmp.Or(damage, errors.New("it names no rendered config")))
		return "", nil
	case name == x.node.Current() && x.config != nil:
		return "", onDisk
	case !x.node.Names(name):
		x.needsReset = true
		x.note(path, CurrentConfig, false, "it names %s where the annotation has %s, and the daemon goes by the file", name, x.node.Current())
	}
	return name, onDisk
}

// noteEditedCopy takes how currentconfig differs from the cluster's config, and how the disk differs from currentconfig.
func (x *exam) noteEditedCopy(changes []diff.Change, fromCopy []ondisk.Difference) {
	failing := mco.Filter(fromCopy, func(d ondisk.Difference) bool { return d.Degrades })
	for i, difference := range x.Differences {
		x.Differences[i].Degrades = slices.ContainsFunc(failing, func(d ondisk.Difference) bool { return d.Path == difference.Path })
	}
	var names []string
	text := ""
	for _, change := range changes {
		names = append(names, change.Name)
		text += change.Diff
		x.needsReset = x.needsReset || change.Kind == diff.Setting
	}
	x.copyRepairable = !x.needsReset
	x.note(ondisk.CurrentConfigPath, CurrentConfig, len(failing) > 0, "it was edited, and differs from %s in %s", x.Config, mco.ListNames(names)).Diff = text
}
