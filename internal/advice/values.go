package advice

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// placeholder matches {kind}, which takes one value, and {kind...}, which repeats its word for each of the rest.
var placeholder = regexp.MustCompile(`\{(name|label|address|number|path|text)(\.\.\.)?\}`)

var (
	labelName = regexp.MustCompile(`^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$`)
	number    = regexp.MustCompile(`^[0-9]+$`)
)

var kinds = map[string]struct {
	what  string
	valid func(string) bool
}{
	"name":    {"the name of an object", IsName},
	"label":   {"the key of a label", isLabel},
	"address": {"an address", IsAddress},
	"number":  {"a number", number.MatchString},
	"path":    {"an absolute path", func(value string) bool { return strings.HasPrefix(value, "/") && isText(value) }},
	"text":    {"plain text", isText},
}

// IsName reports whether a node, a pool or a config could have this name. It is asked of every node, for which a regexp is too slow.
func IsName(value string) bool {
	foreign := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.' }
	return value != "" && len(value) <= 253 && strings.Trim(value, "-.") == value && !strings.ContainsFunc(value, foreign)
}

func isLabel(value string) bool {
	if prefix, name, found := strings.Cut(value, "/"); found && IsName(prefix) {
		value = name
	}
	return len(value) <= 63 && labelName.MatchString(value)
}

// IsAddress reports whether this is an IP address or a host's name.
func IsAddress(value string) bool {
	address, err := netip.ParseAddr(value)
	return (err == nil && address.Zone() == "") || IsName(strings.ToLower(value))
}

// isText leaves out what quoting cannot tame: a terminal acts on control codes, and a backtick ends a command within a sentence.
func isText(value string) bool {
	return utf8.ValidString(value) && !strings.ContainsFunc(value, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) })
}

var errValueCount = errors.New("its values do not fit its placeholders")

// fill puts the values into the words, in order.
func fill(words, values []string) (filled []string, err error) {
	for _, word := range words {
		times := 1
		if strings.Contains(word, "...}") {
			times = len(values)
		}
		for range times {
			var done string
			if done, values, err = fillWord(word, values); err != nil {
				return nil, err
			}
			filled = append(filled, done)
		}
	}
	if len(values) > 0 {
		return nil, errValueCount
	}
	return filled, nil
}

func fillWord(word string, values []string) (filled string, rest []string, err error) {
	end := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(word, -1) {
		if len(values) == 0 {
			return "", nil, errValueCount
		}
		if kind := kinds[word[at[2]:at[3]]]; !kind.valid(values[0]) {
			return "", nil, fmt.Errorf("%.80q is not %s", values[0], kind.what)
		}
		filled, values, end = filled+word[end:at[0]]+values[0], values[1:], at[1]
	}
	filled += word[end:]
	if strings.HasPrefix(filled, "-") && !strings.HasPrefix(word, "-") {
		return "", nil, fmt.Errorf("%.80q would be taken for a flag", filled)
	}
	return filled, values, nil
}
