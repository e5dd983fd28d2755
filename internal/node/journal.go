package node

import "strings"

// Journal answers Query.Journal.
type Journal struct {
	// Boots is what journalctl --list-boots prints, in UTC.
	Boots string
	// Entries has a line of JSON for each match. Unless it is Whole, an entry that it lacks may exist all the same.
	Entries string
	Whole   bool
}

func (f rawFacts) journal() Journal {
	entries, whole := strings.CutSuffix(f["entries"], "whole")
	return Journal{Boots: f["boots"], Entries: entries, Whole: whole}
}
