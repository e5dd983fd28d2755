package mco

import (
	"bytes"
	"errors"

	"github.com/BurntSushi/toml"
)

// ErrTooIntricate is for a file that could take minutes and gigabytes to parse.
var ErrTooIntricate = errors.New("it is too large or too deeply nested to read")

// ReadTOML parses with the library and version that the operator has. That keeps each key with its whole path, so a file is refused by its keys
// times the longest path that it could hold.
func ReadTOML(text []byte, into any) error {
	count := func(text []byte, marks string) (n int) {
		for i := range len(marks) {
			n += bytes.Count(text, []byte{marks[i]})
		}
		return n
	}
	var longest, inline int
	for line := range bytes.Lines(text) {
		if key, _, _ := bytes.Cut(line, []byte("=")); count(line, "{")+count(key, `"'`) == 0 {
			line = key
		}
		const perPart = 16
		size := len(line) + perPart*count(line, ".{")
		longest = max(longest, size)
		// Only an inline table carries its path on to the next line.
		if bytes.ContainsRune(line, '{') {
			inline += size
		}
	}
	if len(text) > 2<<20 || count(text, "[") > 50_000 || (longest+inline)*count(text, "=.[") > 32<<20 {
		return ErrTooIntricate
	}
	return toml.Unmarshal(text, into)
}
