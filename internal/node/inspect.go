package node

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

//go:embed inspect.sh
var inspectScript string

// Query says what to read from a node.
type Query struct {
	// Paths get their mode and checksum, and Units their enablement.
	Paths, Units []string
	// Contents are files to send whole.
	Contents []string
	// ConfigNames are copies of a rendered config, of which only the name is sent.
	ConfigNames []string
	// Unless gives the checksum that one of Paths should have. If it has
	// another, up to MaxDiffering bytes of it are sent.
	Unless map[string]string
	// UnlessSpec does the same for a config, by the checksum of what follows `"spec":`.
	UnlessSpec map[string]string
	// System, OS, Disks, Boot, Logins and Daemon ask for those parts of a Reading.
	System, OS, Disks, Boot, Logins, Daemon bool
	// Systemd asks for the masks, aliases and presets of all units.
	Systemd bool
	// Pulls are images whose registry the node is to try.
	Pulls []string
	// Journal asks for the list of boots, and for the entries that these matches of journalctl pick.
	Journal []string
}

// MaxDiffering is more than a MachineConfig can hold.
const MaxDiffering = 2 << 20

// Add asks for all that the on-disk check needs for these entries.
func (q *Query) Add(entries []ondisk.Entry) {
	for _, entry := range entries {
		q.Paths = append(q.Paths, entry.Path)
		if entry.Unit != "" && !slices.Contains(q.Units, entry.Unit) {
			q.Units = append(q.Units, entry.Unit)
			q.Systemd = true
		}
	}
}

// AddDiffering is Add, and also asks for the contents of the files that differ.
func (q *Query) AddDiffering(entries []ondisk.Entry) {
	q.Add(entries)
	if q.Unless == nil {
		q.Unless = map[string]string{}
	}
	for _, entry := range entries {
		if !entry.EnablementOnly {
			q.Unless[entry.Path] = ondisk.Checksum(entry.Contents)
		}
	}
}

// Reading answers a Query. A file that does not exist has no entry.
type Reading struct {
	ondisk.Disk
	Contents    map[string][]byte
	ConfigNames map[string]string
	// PullErrors has an entry for each image that the node could not find.
	PullErrors map[string]string
	// Owners has an entry for each of Files.
	Owners map[string]Owner
	Facts  Facts
}

// Facts answer the flags of a Query.
type Facts struct {
	System System
	OS     OS
	// Disks and Layout both answer Query.Disks.
	Disks   Disks
	Layout  Layout
	Boot    Boot
	Logins  Logins
	Journal Journal
	// Daemon shows an update that was running at either end of the reading.
	Daemon ondisk.DaemonState
}

// Inspect reads a node in one command, with the host's own tools.
func (a *Access) Inspect(ctx context.Context, node mco.Node, query Query) (*Reading, error) {
	// Whoever compares or writes units has to know who starts the kubelet.
	query.Paths = append(slices.Clone(query.Paths), ondisk.CorosyncConfigPath)
	reading, err := a.Runner.Inspect(ctx, node, query)
	if err == nil {
		reading.Pacemaker = reading.Has(ondisk.CorosyncConfigPath) || (node.ControlPlane() && node.DualReplica())
	}
	return reading, err
}

func (r *router) Inspect(ctx context.Context, node mco.Node, query Query) (reading *Reading, err error) {
	questions, err := query.encode()
	if err != nil {
		return nil, err
	}
	err = r.on(ctx, node, false, func(s shell) error {
		output, err := s.bash(ctx, inspectScript, questions)
		if err == nil {
			reading, err = parseReading(output)
		}
		return err
	})
	return reading, err
}

func (q Query) encode() ([]byte, error) {
	var questions bytes.Buffer
	byLetter := map[string][]string{"p": q.Paths, "u": q.Units, "c": q.Contents, "n": q.ConfigNames, "r": q.Pulls, "j": q.Journal}
	if q.Systemd {
		byLetter["g"], byLetter["w"], byLetter["t"] = ondisk.UnitGlobs, ondisk.DependencyGlobs, ondisk.PresetGlobs
	}
	for letter, checksums := range map[string]map[string]string{"d": q.Unless, "s": q.UnlessSpec} {
		for path, checksum := range checksums {
			byLetter[letter] = append(byLetter[letter], checksum+path)
		}
	}
	for letter, asked := range map[string]bool{"y": q.System, "o": q.OS, "b": q.Disks, "f": q.Boot, "l": q.Logins} {
		if asked {
			byLetter[letter] = []string{""}
		}
	}
	if q.Daemon {
		byLetter["L"], byLetter["D"] = []string{ondisk.DaemonLogGlob}, []string{ondisk.DaemonLogPattern}
	}
	for letter, subjects := range byLetter {
		for _, subject := range subjects {
			if strings.Contains(subject, "\x00") {
				return nil, fmt.Errorf("%q cannot be a name on a node", subject)
			}
			questions.WriteString(letter + subject + "\x00")
		}
	}
	questions.WriteString("e\x00")
	return questions.Bytes(), nil
}

func parseReading(output []byte) (*Reading, error) {
	// Without its end, an answer would make the files it omits look missing.
	text, complete := strings.CutSuffix(string(output), "\x00end\x00\x00\x00")
	fields := strings.Split(text, "\x00")
	if !complete || len(fields)%3 != 0 {
		return nil, errCutShort
	}
	r := &parser{facts: rawFacts{}, Reading: Reading{
		Disk: ondisk.NewDisk(), Contents: map[string][]byte{}, Owners: map[string]Owner{},
		ConfigNames: map[string]string{}, PullErrors: map[string]string{},
	}}
	for i := 0; i < len(fields); i += 3 {
		if err := r.record(fields[i], fields[i+1], fields[i+2]); err != nil {
			return nil, fmt.Errorf("the node's answer is malformed: %w", err)
		}
	}
	// The script asks about these two so that a missing tool shows.
	if !r.Files["/"].Mode.IsDir() || r.Files["/dev/null"].Checksum != ondisk.Checksum(nil) {
		return nil, errors.New("the node's stat or sha256sum does not work")
	}
	delete(r.Files, "/")
	delete(r.Files, "/dev/null")
	f := r.facts
	r.Facts = Facts{System: f.system(), OS: f.os(), Disks: f.disks(), Layout: f.layout(), Logins: f.logins(), Daemon: daemonState(r.looks)}
	r.Facts.Journal, r.Facts.Boot = f.journal(), f.boot()
	return &r.Reading, nil
}

// parser collects the answers of inspect.sh.
type parser struct {
	Reading
	facts rawFacts
	// looks are at the daemon, before and after the files were read.
	looks []daemonLook
}

func (r *parser) record(tag, subject, value string) (err error) {
	switch file := r.Files[subject]; tag {
	case "unit":
		r.Units[subject] = value
	case "preset":
		r.Presets[subject] = value
	case "fact":
		r.facts[subject] = value
	case "daemons":
		r.looks = append(r.looks, daemonLook{processes: value, logs: map[string]string{}})
	case "log":
		if len(r.looks) == 0 {
			return errors.New("a log comes before its daemon")
		}
		r.looks[len(r.looks)-1].logs[subject] = value
	case "pull":
		r.PullErrors[subject] = value
	case "owner":
		r.Owners[subject] = parseOwner(value)
	case "name":
		r.ConfigNames[subject] = value
	case "contents":
		r.Contents[subject], err = base64.StdEncoding.DecodeString(value)
	case "link":
		file.Resolved = value
		r.Files[subject] = file
	case "sum":
		file.Checksum = value
		r.Files[subject] = file
	case "mode":
		raw, err := strconv.ParseUint(value, 16, 32)
		r.Files[subject] = ondisk.FileState{Mode: fileMode(raw), Checksum: file.Checksum, Resolved: cmp.Or(file.Resolved, subject)}
		return err
	default:
		return fmt.Errorf("unknown tag %.20q", tag)
	}
	return err
}

// fileMode converts Linux's st_mode, on any workstation.
func fileMode(raw uint64) fs.FileMode {
	kind, known := map[uint64]fs.FileMode{0o100000: 0, 0o040000: fs.ModeDir, 0o120000: fs.ModeSymlink}[raw&0o170000]
	if !known {
		kind = fs.ModeIrregular
	}
	return kind | ondisk.Permissions(raw)
}
