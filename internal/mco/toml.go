package mco

import (
	"bytes"
	"errors"

	"github.com/BurntSushi/toml"
)

// ErrTooIntricate is for a file that could take minutes and gigabytes to parse.
var ErrTooIntricate = errors.New("it is too large or too deeply nested to read")

// ReadTOML parses with CRI-O's own library. That keeps each key with its whole path, so a file is refused by its keys times their depth.
func ReadTOML(text []byte, into any) error {
	count := func(text []byte, marks string) (n int) {
		for i := range len(marks) {
			n += bytes.Count(text, []byte{marks[i]})
		}
		return n
	}
	// Only an inline table carries its depth on to the next line.
	var deepestLine, inline int
	for line := range bytes.Lines(text) {
		depth := count(line, ".{")
		deepestLine = max(deepestLine, depth)
		if bytes.ContainsRune(line, '{') {
			inline += depth
		}
	}
	if len(text) > 2<<20 || count(text, "[") > 50_000 || (deepestLine+inline)*count(text, "=.[") > 2_000_000 {
		return ErrTooIntricate
	}
	return toml.Unmarshal(text, into)
}
