package decide

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	// Windows and small images have no zone database.
	_ "time/tzdata"
)

// windows are weekly spans of wall-clock time. None means any time.
type windows []window

type window struct {
	// days are those on which it opens, and start and end are minutes of the day.
	days       [7]bool
	start, end int
	zone       *time.Location
}

var span = regexp.MustCompile(`^([01]?\d|2[0-3]):([0-5]\d)-(?:([01]?\d|2[0-3]):([0-5]\d)|(24):00)$`)

// parseWindows reads texts such as "Mon-Fri,Sun 22:00-04:00 Europe/Berlin". Without days, it is every day.
func parseWindows(texts []string) (parsed windows, err error) {
	for _, text := range texts {
		w, err := parseWindow(strings.Fields(text))
		if err != nil {
			return nil, fmt.Errorf(`--window %q: %w; write it like "Sat 22:00-04:00 Europe/Berlin"`, text, err)
		}
		parsed = append(parsed, w)
	}
	return parsed, nil
}

func parseWindow(words []string) (w window, err error) {
	i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, ":") })
	if i < 0 || !span.MatchString(words[i]) {
		return w, errors.New("it has no times from 00:00 to 24:00")
	}
	var n [6]int
	for j, digits := range span.FindStringSubmatch(words[i]) {
		n[j], _ = strconv.Atoi(digits)
	}
	w.start, w.end = n[1]*60+n[2], (n[3]+n[5])*60+n[4]
	if w.start == w.end {
		return w, errors.New("it ends when it starts; a whole day is 00:00-24:00")
	}
	// Another workstation may take over, whose own zone may differ.
	if len(words) != i+2 || words[i+1] == "Local" {
		return w, errors.New("it needs a time zone at its end")
	} else if w.zone, err = time.LoadLocation(words[i+1]); err != nil {
		return w, fmt.Errorf("%q is not a time zone", words[i+1])
	}
	days := strings.Join(words[:i], " ")
	if i == 0 {
		days = "Mon-Sun"
	}
	for days := range strings.FieldsSeq(strings.ReplaceAll(days, ",", " ")) {
		from, to, isRange := strings.Cut(days, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			return w, fmt.Errorf("%q is not a day or a range of days", days)
		}
		for day := first; day <= first+(last-first+7)%7; day++ {
			w.days[day%7] = true
		}
	}
	if w.days == [7]bool{} {
		return w, errors.New("it names no day")
	}
	return w, nil
}

func weekday(word string) int {
	for day := range 7 {
		if name := time.Weekday(day).String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return day
		}
	}
	return -1
}

// Open goes by the clock on the wall, so a night is longer or shorter when that is changed.
func (ws windows) Open(now time.Time) bool {
	return len(ws) == 0 || slices.ContainsFunc(ws, func(w window) bool {
		local := now.In(w.zone)
		day, minute := local.Weekday(), local.Hour()*60+local.Minute()
		if w.start < w.end {
			return w.days[day] && minute >= w.start && minute < w.end
		}
		return (w.days[day] && minute >= w.start) || (w.days[(day+6)%7] && minute < w.end)
	})
}

// Next is the next minute in which a window is open, in the first one's zone.
func (ws windows) Next(now time.Time) time.Time {
	next := now.Truncate(time.Minute).Add(time.Minute)
	for !ws.Open(next) {
		next = next.Add(time.Minute)
	}
	return next.In(ws[0].zone)
}
