//go:build unix

package harness

import (
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/lab"
)

// A lane is a lab, and the tests that use it one after the other. No test leaves a lab quite as it found it,
// so both the lane of a test and the order within it are fixed, and every run meets the same leftovers.
type lane struct {
	// lab is nil until a test needs it, and again after a failure.
	lab *lab.Lab
	// last is closed when the test that queued last has ended.
	last chan struct{}
}

// laneOf goes by the name of the top-level test, so that a new test moves no other.
func (labs *Labs) laneOf(t *testing.T) *lane {
	name, _, _ := strings.Cut(t.Name(), "/")
	return &labs.lanes[int(crc32.ChecksumIEEE([]byte(name)))%len(labs.lanes)]
}

// Queue waits for the turn of a top-level test. Use does so itself; call this if only subtests call Use, or for a lab of its own.
func (labs *Labs) Queue(t *testing.T) {
	if len(labs.lanes) == 1 {
		return
	}
	lane := labs.laneOf(t)
	before, ended := lane.last, make(chan struct{})
	lane.last = ended
	t.Parallel()
	if before != nil {
		<-before
	}
	began := time.Now()
	t.Cleanup(func() {
		// The time that go test prints includes the queue.
		t.Logf("ran for %.0f s", time.Since(began).Seconds())
		close(ended)
	})
}

// InOrder ranges over the cases of a test by name, where a map's own order would differ from run to run.
func InOrder[Case any](cases map[string]Case) iter.Seq2[string, Case] {
	return func(yield func(string, Case) bool) {
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			if !yield(name, cases[name]) {
				return
			}
		}
	}
}
