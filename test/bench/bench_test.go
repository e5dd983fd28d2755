//go:build linux

// Package bench runs the plugin and its peer in turn, and prints the tables of docs/dev/performance.md.
package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	rounds = 7
	// latency is what the slow link adds to each round trip.
	latency = 100 * time.Millisecond
)

var rows []string

func TestMain(m *testing.M) {
	code := m.Run()
	if len(rows) > 0 {
		fmt.Println("\n| Work | Result | Peer | Ratio |\n|---|---|---|---|\n" + strings.Join(rows, "\n"))
	}
	os.Exit(code)
}

func row(cells ...string) { rows = append(rows, "| "+strings.Join(cells, " | ")+" |") }

// sample is one run of a command.
type sample struct{ seconds, mebibytes, processor float64 }

func (s sample) String() string { return fmt.Sprintf("%.2f s, %.0f MiB", s.seconds, s.mebibytes) }

// measure uses GNU time, since the peak memory of a direct child would include this process's.
func measure(b *testing.B, env []string, code int, line string) sample {
	b.Helper()
	report, began := filepath.Join(b.TempDir(), "time"), time.Now()
	// The lab's lazy garbage collector is not what users have.
	harness.Start(b, append(env, "GOGC="), append([]string{"time", "-qf", "%M %U %S", "-o", report}, strings.Fields(line)...)...).Exits(code)
	seconds := time.Since(began).Seconds()
	text, err := os.ReadFile(report)
	harness.Must(b, err)
	var kibibytes, user, system float64
	_, err = fmt.Sscan(string(text), &kibibytes, &user, &system)
	harness.Must(b, err)
	return sample{seconds, kibibytes / 1024, user + system}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// compare warms both up, runs them in turn, and reports the medians and the median of the rounds' ratios.
func compare(work string, rounds int, plugin, peer func() sample) sample {
	plugin()
	peer()
	var columns [5][]float64
	for range rounds {
		ours, theirs := plugin(), peer()
		for i, value := range []float64{ours.seconds, ours.mebibytes, theirs.seconds, theirs.mebibytes, ours.seconds / theirs.seconds} {
			columns[i] = append(columns[i], value)
		}
	}
	ours := sample{seconds: median(columns[0]), mebibytes: median(columns[1])}
	row(work, ours.String(), sample{seconds: median(columns[2]), mebibytes: median(columns[3])}.String(), fmt.Sprintf("%.2f", median(columns[4])))
	return ours
}

// onEachLink gives the flags for the lab itself, and then those for a slow link to it.
func onEachLink(c harness.Cluster, run func(label, flags string)) {
	run("", "")
	run(fmt.Sprintf(", +%d ms", latency.Milliseconds()), " --server "+c.NewSlowLink(latency).URL)
}
