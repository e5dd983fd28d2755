package history

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// boot is one run of a node.
type boot struct {
	id string
	// start and end are its first and last known entries.
	start, end time.Time
	// follows is the boot before it, if a list of boots shows that none lies between.
	follows string
	// listed is false for a boot that only the kubelet's Event tells of.
	listed bool
}

const listedTime = `\S+ (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) `

// listedBoot is a row of journalctl --list-boots. RHEL 8 has a dash between the times.
var listedBoot = regexp.MustCompile(`^ *-?\d+ ([0-9a-f]{32}) ` + listedTime + `.*?` + listedTime + `(\S+)\s*$`)

// parseBoots takes the time at which the list was made, since the name of a zone does not give its offset.
func parseBoots(rows []string, made time.Time) (boots []boot) {
	var offset time.Duration
	for _, row := range rows {
		match := listedBoot.FindStringSubmatch(row)
		if match == nil {
			continue
		}
		b := boot{id: dashed(match[1]), listed: true}
		b.start, _ = time.Parse(time.DateTime, match[2])
		b.end, _ = time.Parse(time.DateTime, match[3])
		if len(boots) > 0 {
			b.follows = boots[len(boots)-1].id
		}
		if offset = 0; match[4] != "UTC" && !made.IsZero() {
			offset = b.end.Sub(made).Round(15 * time.Minute)
		}
		boots = append(boots, b)
	}
	for i, b := range boots {
		boots[i].start, boots[i].end = b.start.Add(-offset), b.end.Add(-offset)
	}
	return boots
}

// dashed spells the journal's boot ID as a Node does.
func dashed(id string) string {
	if len(id) != 32 {
		return id
	}
	return strings.Join([]string{id[:8], id[8:12], id[12:16], id[16:20], id[20:]}, "-")
}

// mergeBoots gives each boot once, oldest first. An older list may reach further back, and a newer one further on.
func mergeBoots(all []boot) (boots []boot) {
	index := map[string]int{}
	for _, b := range all {
		i, seen := index[b.id]
		if !seen {
			index[b.id], boots = len(boots), append(boots, b)
			continue
		}
		known := &boots[i]
		if b.start.Before(known.start) && (b.listed || !known.listed) {
			known.start = b.start
		}
		if b.end.After(known.end) {
			known.end = b.end
		}
		known.follows, known.listed = cmp.Or(known.follows, b.follows), known.listed || b.listed
	}
	slices.SortStableFunc(boots, func(a, b boot) int { return a.start.Compare(b.start) })
	return boots
}

// bootAt is the ID of the boot that was the latest at a time, or "".
func bootAt(boots []boot, when time.Time) (id string) {
	for _, b := range boots {
		if !b.start.After(when) {
			id = b.id
		}
	}
	return id
}
