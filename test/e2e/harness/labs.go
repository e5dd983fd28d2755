//go:build unix

package harness

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/oc-mco/oc-mco/test/lab"
)

// Labs lends a package's tests one lab each, and starts those as they are needed.
type Labs struct {
	lab.Options
	// Lanes is how many tests run at once, if more than one. They mostly wait.
	Lanes int

	lanes []lane
	// starting is held while a lab starts, since one at a time is faster than all at once.
	starting  sync.Mutex
	withoutOC bool
}

// Main runs a package's tests.
func (labs *Labs) Main(m *testing.M) int {
	if reason := lab.RealNodesUnavailable(); reason != "" && !labs.Simulated {
		return leaveOut("every test on real nodes: " + reason)
	}
	labs.lanes = make([]lane, max(labs.Lanes, 1))
	// The lanes set the limit. A test that waits in one must not hold the slot that the test before it needs.
	flag.Parse()
	_ = flag.Set("test.parallel", strconv.Itoa(math.MaxInt32))
	code := m.Run()
	if labs.withoutOC {
		code = max(code, leaveOut("oc, in whose place kubectl was used: put it or micromamba on PATH"))
	}
	for _, lane := range labs.lanes {
		if lane.lab == nil {
			continue
		}
		if err := lane.lab.Stop(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	return code
}

func leaveOut(what string) int {
	fmt.Println("LEFT OUT:", what)
	if os.Getenv("CI") != "" {
		fmt.Println("In CI nothing may be left out.")
		return 1
	}
	return 0
}

// NeedsStandIn leaves a test out of a run with the operator's own programs, and says why.
func NeedsStandIn(t *testing.T, why string) {
	t.Helper()
	if lab.RealOperator() {
		t.Skip("not with the real operator:", why)
	}
}

// Use lends a healthy lab, and demands that the test leaves it so. After a failure it is not used again.
func Use(t *testing.T, labs *Labs) Cluster {
	t.Helper()
	if !strings.Contains(t.Name(), "/") {
		labs.Queue(t)
	}
	lane := labs.laneOf(t)
	if lane.lab == nil {
		lane.lab = labs.start(t)
	}
	c := Cluster{lane.lab, t}
	t.Cleanup(func() {
		if t.Failed() {
			lane.lab = nil
			Must(t, c.Stop())
		}
	})
	t.Cleanup(c.forgetPauses)
	t.Cleanup(c.Settle)
	return c
}

// forgetPauses removes the owner that stays on a pool when a test ends a job's pause by hand. The next test on this lab would meet it.
func (c Cluster) forgetPauses() {
	for _, pool := range []string{"master", "worker"} {
		if _, left := c.Pool(pool).Annotations["oc-mco/paused-by"]; left {
			Must(c.T, c.PatchPool(c.Ctx(), pool, `{"metadata":{"annotations":{"oc-mco/paused-by":null}}}`))
		}
	}
}

func (labs *Labs) start(t *testing.T) *lab.Lab {
	labs.starting.Lock()
	defer labs.starting.Unlock()
	l := start(t, labs.Options)
	labs.withoutOC = l.Tools.OC == ""
	return l
}

// Own starts a lab for one test.
func Own(t testing.TB, options lab.Options) Cluster {
	t.Helper()
	c := Cluster{start(t, options), t}
	t.Cleanup(func() { Must(t, c.Stop()) })
	t.Cleanup(c.Settle)
	return c
}

func start(t testing.TB, options lab.Options) *lab.Lab {
	t.Helper()
	options.Program, options.Log = Bin("lab"), t.Output()
	l, err := lab.Start(context.Background(), options)
	if err != nil {
		t.Fatal("The lab did not start (make e2e builds what it needs):", err)
	}
	return l
}
