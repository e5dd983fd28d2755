package reset

import (
	"errors"
	"testing"
)

func TestCheckPaths(t *testing.T) {
	expect(t, "paths", healthy, cases{
		{"healthy", nil, passes},
		{"something is in the way", func(f *facts) { f.surveyErr = errors.New("a folder") }, "a folder"},
	})
}
