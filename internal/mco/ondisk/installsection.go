package ondisk

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// installSection is what `systemctl enable` reads of a unit.
type installSection struct {
	values map[string][]string
	// badHeader is set if systemd cannot parse the unit.
	badHeader bool
}

// dependencyFolders gives the suffix of the folder in which each key makes its link.
var dependencyFolders = map[string]string{"WantedBy": ".wants", "RequiredBy": ".requires", "UpheldBy": ".upholds"}

var unitName = regexp.MustCompile(`^[\w:.\\-]+(@[\w:.\\@-]*)?\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)$`)

// installOf reads a unit's contents, and then its drop-ins among the entries.
func installOf(unit Entry, entries []Entry) installSection {
	dropins := map[string][]byte{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Path, unit.Path+".d/") && path.Ext(entry.Path) == ".conf" {
			dropins[entry.Path] = entry.Contents
		}
	}
	install := installSection{values: map[string][]string{}}
	install.read(string(unit.Contents))
	for _, name := range slices.Sorted(maps.Keys(dropins)) {
		install.read(string(dropins[name]))
	}
	return install
}

func (s *installSection) read(text string) {
	section, continued := "", ""
	for line := range strings.Lines(text + "\n\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		if start, goesOn := strings.CutSuffix(line, `\`); goesOn {
			continued += start + " "
			continue
		}
		line = strings.TrimSpace(continued + line)
		continued = ""
		if strings.HasPrefix(line, "[") {
			section = line
			s.badHeader = s.badHeader || !strings.HasSuffix(line, "]")
		} else if key, value, found := strings.Cut(line, "="); found && section == "[Install]" {
			s.set(strings.TrimSpace(key), strings.Fields(value))
		}
	}
}

func (s *installSection) set(key string, words []string) {
	if len(words) == 0 {
		delete(s.values, key)
	}
	for _, word := range words {
		// What a specifier such as %i comes to is not known here.
		if !strings.Contains(word, "%") || key == "DefaultInstance" {
			s.values[key] = append(s.values[key], strings.Trim(word, `"'`))
		}
	}
}

// problems says what systemctl rejects in the section itself. It quotes no value, since a unit may hold a secret.
func (s installSection) problems(unit string) (problems []string) {
	if s.badHeader {
		problems = append(problems, "a section header of "+unit+" lacks its ]")
	}
	noInstance := strings.Contains(unit, "@.") && len(s.values["DefaultInstance"]) == 0
	for _, key := range []string{"WantedBy", "RequiredBy", "UpheldBy", "Also", "Alias"} {
		for _, name := range s.values[key] {
			switch {
			case key == "Alias" && strings.Contains(name, "/"):
				// The old way to spell WantedBy.
			case !unitName.MatchString(name):
				problems = append(problems, fmt.Sprintf("%s= of %s has a word that is not a unit's name", key, unit))
			case key == "Alias" && path.Ext(name) != path.Ext(unit):
				problems = append(problems, fmt.Sprintf("Alias= of %s is of another type of unit", unit))
			case dependencyFolders[key] != "" && noInstance && !strings.Contains(name, "@"):
				problems = append(problems, unit+" is a template without a DefaultInstance=")
			}
		}
	}
	return slices.Compact(problems)
}

// links lists the links that make other units pull this one in.
func (s installSection) links(unit string) (paths []string) {
	for key, suffix := range dependencyFolders {
		for _, name := range s.values[key] {
			paths = append(paths, path.Join(UnitDir, name+suffix, unit))
		}
	}
	return slices.Sorted(slices.Values(paths))
}
