//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// change replaces a path, or removes it if content is nil.
type change struct {
	path    string
	content *item
	// was is the fingerprint of what is there now.
	was string
}

// journal lets the next run finish or undo a run that was cut off. Until it is
// committed no path has changed; after that every new file is staged.
type journal struct {
	ondisk.Versioned
	Committed bool           `json:"committed"`
	Entries   []journalEntry `json:"entries"`
}

type journalEntry struct {
	Path string `json:"path"`
	// Staged is empty for a removal.
	Staged string `json:"staged,omitempty"`
	// Was keeps a late finish from replacing what was written in the meantime.
	Was string `json:"was,omitempty"`
}

// stagedName is in the same folder, for the rename. It is hidden and has no
// suffix that systemd or a .d folder would pick up.
func stagedName(name string) string {
	return path.Join(path.Dir(name), ".oc-mco-"+ondisk.Checksum([]byte(path.Base(name)))[:16])
}

// commit makes all of the changes or, if one cannot be staged, none.
func (h host) commit(changes []change) error {
	record := journal{Versioned: current}
	for _, c := range changes {
		entry := journalEntry{Path: c.path, Was: c.was}
		if c.content != nil {
			entry.Staged = stagedName(c.path)
		}
		record.Entries = append(record.Entries, entry)
	}
	if err := store(h, ondisk.JournalPath, record); err != nil {
		return fmt.Errorf("writing the journal, so nothing was changed: %w", err)
	}
	for _, c := range changes {
		if c.content == nil {
			continue
		}
		if err := errors.Join(h.remove(stagedName(c.path)), h.create(stagedName(c.path), *c.content)); err != nil {
			return errors.Join(fmt.Errorf("staging %s, so nothing was changed: %w", c.path, err), h.rollBack(record))
		}
	}
	record.Committed = true
	if err := store(h, ondisk.JournalPath, record); err != nil {
		return errors.Join(fmt.Errorf("committing the journal, so nothing was changed: %w", err), h.rollBack(record))
	}
	return h.finish(record)
}

// recoverJournal settles an interrupted run and says what it did.
func (h host) recoverJournal() (string, error) {
	record, err := load[journal](h, ondisk.JournalPath)
	switch {
	case err != nil || record.FormatVersion == 0:
		return "", err
	case record.Committed:
		return "finished", h.finish(record)
	}
	return "rolled back", h.rollBack(record)
}

func (h host) finish(record journal) error {
	for _, entry := range record.Entries {
		found, err := h.read(entry.Path)
		switch {
		case entry.Was != "" && (err != nil || found.fingerprint() != entry.Was):
			continue // Done before the interruption, or changed by someone since.
		case entry.Staged == "":
			err = h.remove(entry.Path)
		default:
			err = h.rename(entry.Staged, entry.Path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// Before the journal goes, so that the next run does it if this one is cut off.
	h.relabel(record)
	return h.rollBack(record)
}

// relabel gives each file that was renamed into place, by this run or an earlier
// one, the SELinux label of its own path. Not every host has restorecon.
func (h host) relabel(record journal) {
	var locations []string
	for _, entry := range record.Entries {
		if entry.Staged == "" {
			continue
		}
		staged, _ := h.read(entry.Staged)
		if location, err := h.locate(entry.Path); err == nil && staged == nil {
			locations = append(locations, location)
		}
	}
	if len(locations) > 0 {
		_, _ = run("restorecon", append([]string{"-i", "--"}, locations...)...)
	}
}

// rollBack removes whatever is still staged.
func (h host) rollBack(record journal) error {
	for _, entry := range record.Entries {
		if entry.Staged == "" {
			continue
		}
		if err := h.remove(entry.Staged); err != nil {
			return err
		}
	}
	return h.remove(ondisk.JournalPath)
}
