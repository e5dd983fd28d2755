package diff

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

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
