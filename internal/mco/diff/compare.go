package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// The values of Change.Status.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
	// Rewritten marks an entry that is spelt differently and gives the same
	// disk. The daemon counts it as a change all the same.
	Rewritten = "rewritten"
)

// Change is one item that differs.
type Change struct {
	Kind   string `json:"kind"`   // setting, file, unit, dropin or section.
	Name   string `json:"name"`   // A path, a unit, UNIT.d/DROPIN, or the field of a setting or section.
	Status string `json:"status"` // added, removed, changed or rewritten (spelt differently, with the same result on disk).
	// Added and Removed count lines.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Notes say what a diff cannot: a mode, an owner, binary contents.
	Notes []string `json:"notes"`
	Diff  string   `json:"diff"` // A unified diff.
}

type itemKey struct{ kind, name string }

// Compare lists what differs between two configs, with secrets masked unless shown.
func Compare(old, next *mco.Config, showSecrets bool) ([]Change, error) {
	sides := map[itemKey]*[2]*Item{}
	before, err := old.Ignition()
	if err != nil {
		return nil, err
	}
	after, err := next.Ignition()
	if err != nil {
		return nil, err
	}
	entries := ignition.Compare(before, after)
	// An entry that is spelt the same on both sides need not be decoded.
	differing := sets.New(entries.Files...)
	for side, config := range []*mco.Config{old, next} {
		items, _ := itemsOf(config, differing.Has)
		for _, item := range items {
			key := itemKey{item.Kind, item.Name}
			if sides[key] == nil {
				sides[key] = &[2]*Item{}
			}
			sides[key][side] = &item
		}
	}
	changes, left := []Change{}, fullBudget
	for _, key := range slices.SortedFunc(maps.Keys(sides), func(a, b itemKey) int { return order(a.kind, a.name, b.kind, b.name) }) {
		if change, differs := compareItem(key, sides[key][0], sides[key][1], showSecrets, &left); differs {
			changes = append(changes, change)
		}
	}
	changes = append(changes, rewritten(entries, changes)...)
	slices.SortFunc(changes, func(a, b Change) int { return order(a.Kind, a.Name, b.Kind, b.Name) })
	return changes, nil
}

func rewritten(entries ignition.Changes, changes []Change) []Change {
	var found []Change
	shown := sets.New[string]()
	for _, change := range changes {
		if shown.Insert(change.Name); change.Kind == Dropin {
			unit, _, _ := strings.Cut(change.Name, ".d/")
			shown.Insert(unit)
		}
	}
	for kind, names := range map[string][]string{File: entries.Files, Unit: entries.Units} {
		for _, name := range names {
			if !shown.Has(name) {
				notes := []string{"the same bytes on disk, written differently in the config"}
				found = append(found, Change{Kind: kind, Name: name, Status: Rewritten, Notes: notes})
			}
		}
	}
	return found
}

// budget is how much text is still compared line by line, which takes hundreds of bytes for each line.
type budget struct{ bytes, lines int }

var fullBudget = budget{bytes: 4 << 20, lines: 100_000}

func (b *budget) take(old, next []byte) bool {
	left := budget{b.bytes - len(old) - len(next), b.lines - bytes.Count(old, []byte("\n")) - bytes.Count(next, []byte("\n"))}
	if left.bytes < 0 || left.lines < 0 {
		return false
	}
	*b = left
	return true
}

func compareItem(key itemKey, old, next *Item, showSecrets bool, left *budget) (Change, bool) {
	change := Change{Kind: key.kind, Name: key.name, Status: Changed, Notes: []string{}}
	label := "/" + strings.TrimPrefix(key.name, "/")
	oldLabel, nextLabel := "a"+label, "b"+label
	switch {
	case old == nil:
		change.Status = Added
		change.Notes = slices.Clone(next.Details)
		old, oldLabel = &Item{}, "/dev/null"
	case next == nil:
		change.Status = Removed
		next, nextLabel = &Item{}, "/dev/null"
	case !slices.Equal(old.Details, next.Details):
		change.Notes = append(change.Notes, describe(old.Details)+" -> "+describe(next.Details))
	case bytes.Equal(old.contents, next.contents):
		return change, false
	}
	if !showSecrets {
		for i := range change.Notes {
			change.Notes[i] = redact.Text(change.Notes[i])
		}
	}
	if bytes.Equal(old.contents, next.contents) || old.undecoded || next.undecoded {
		return change, true
	} else if !left.take(old.contents, next.contents) {
		change.Notes = append(change.Notes, fmt.Sprintf("too large to show: %s -> %s", mco.Count(len(old.contents), "byte"),
			mco.Count(len(next.contents), "byte")))
		return change, true
	}
	before, after, place := string(old.contents), string(next.contents), sharedPlace(old, next)
	if Binary(old.contents) || Binary(next.contents) {
		// A checksum would let a guess at the secret be tested.
		secret := !showSecrets && (place.Holds(before) || place.Holds(after))
		change.Notes = append(change.Notes, "binary: "+fingerprint(old.contents, secret)+" -> "+fingerprint(next.contents, secret))
		return change, true
	}
	// The edits come from these very texts, so they apply.
	diff, _ := udiff.ToUnifiedDiff(oldLabel, nextLabel, before, udiff.Lines(before, after), udiff.DefaultContextLines)
	if !showSecrets {
		maskHunks(diff, place, before, after)
	}
	change.Diff = diff.String()
	_, hunks, _ := strings.Cut(change.Diff, "\n@@")
	change.Added, change.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	return change, true
}

func describe(details []string) string { return cmp.Or(strings.Join(details, ", "), "unset") }

func fingerprint(contents []byte, secret bool) string {
	if len(contents) == 0 {
		return "nothing"
	} else if secret {
		return mco.Count(len(contents), "byte") + " (secret)"
	}
	return fmt.Sprintf("%s (sha256 %.12s)", mco.Count(len(contents), "byte"), ondisk.Checksum(contents))
}

// OnDisk compares what a config wants in a file with what the file holds.
// Of the mode that is wanted and the one that was found, give the bits that both have.
func OnDisk(path string, mode fs.FileMode, wanted, found []byte, showSecrets bool) Change {
	old, next := newItem(File, path, wanted), newItem(File, path, found)
	old.mode, next.mode = mode, mode
	change, _ := compareItem(itemKey{File, path}, &old, &next, showSecrets, new(fullBudget))
	return change
}

// SamePath reports whether two paths name one file of RHCOS.
func SamePath(a, b string) bool { return onDisk(a) == onDisk(b) }

// Masked is an item's contents without secrets. Of binary contents that hold one, nothing is left.
func Masked(item Item) string {
	switch contents := string(item.contents); {
	case !Binary(item.contents):
		return item.place().Mask(contents)
	case item.place().Holds(contents):
		return redact.Mask + "\n"
	default:
		return contents
	}
}

// place is what the masking goes by.
func (i Item) place() redact.File {
	switch {
	case i.Kind == File:
		return redact.File{Path: i.Name, Mode: i.mode}
	case i.Kind == Setting && i.Name == PasswordHash:
		return redact.File{}
	}
	return redact.Readable
}

// sharedPlace masks both sides of a diff as the more private one, since they share lines.
func sharedPlace(old, next *Item) redact.File {
	if old.Kind == "" {
		return next.place()
	}
	place := old.place()
	if next.Kind != "" {
		place.Mode &= next.place().Mode
	}
	return place
}

// maskHunks masks a diff of the real contents, so that a line shows as changed even if only its secret has.
func maskHunks(diff udiff.UnifiedDiff, place redact.File, before, after string) {
	maskedBefore, maskedAfter := place.MaskPair(before, after)
	if maskedBefore == before && maskedAfter == after {
		return
	}
	old, next := slices.Collect(strings.Lines(maskedBefore)), slices.Collect(strings.Lines(maskedAfter))
	grown := 0
	for _, hunk := range diff.Hunks {
		at := hunk.FromLine - 1
		for i := range hunk.Lines {
			switch line := &hunk.Lines[i]; line.Kind {
			case udiff.Delete:
				line.Content = old[at]
				at, grown = at+1, grown-1
			case udiff.Insert:
				line.Content = next[at+grown]
				grown++
			default:
				line.Content = stricter(line.Content, old[at], next[at+grown])
				at++
			}
		}
	}
}

// stricter picks the form of a line that both sides have. It may be part of a secret on one side alone.
func stricter(line, old, next string) string {
	switch next = strings.ReplaceAll(next, redact.MaskChanged, redact.Mask); {
	case old == next || next == line:
		return old
	case old == line:
		return next
	}
	return redact.Mask + "\n"
}
