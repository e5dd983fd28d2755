package reset

import (
	"errors"
	"testing"
)

func TestCheckTarget(t *testing.T) {
	expect(t, "target", healthy, cases{
		{"a target", nil, passes},
		{"none", func(f *facts) { f.target, f.targetErr = nil, errors.New("it does not exist") }, "does not exist"},
	})
}
