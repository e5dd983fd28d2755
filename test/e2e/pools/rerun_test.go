//go:build unix

package pools

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestProtectRepeatsItsTrialThoughThePoliciesExist(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(func() { c.OC("mco protect --remove --yes").Succeeds() })
	c.OC("mco protect").Succeeds()
	// A server that has the policies, and lets so many deletions through before it acts on them.
	var admitted atomic.Int32
	proxy := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Verb != "delete" || call.Resource != "machineconfigs" || admitted.Add(-1) < 0 {
			forward(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Success"}`)
	})
	admitted.Store(2)
	c.Through(proxy, "protect").Succeeds("are protected")
	harness.Equal(t, "trials left over", admitted.Load(), -1)
}

func TestAnInterruptedPruneNamesItsBackupAndCarriesOn(t *testing.T) {
	c := harness.Use(t, shared)
	line, finished := arrangePrune(c)
	backup := line[strings.LastIndex(line, " ")+1:]
	var deletions atomic.Int32
	held, over := make(chan struct{}), t.Context().Done()
	proxy := c.NewProxy(func(call harness.Call, w http.ResponseWriter, forward func(http.ResponseWriter)) {
		if call.Verb == "delete" && call.Resource == "machineconfigs" && call.Writes() && deletions.Add(1) == 2 {
			close(held)
			<-over
			return
		}
		forward(w)
	})
	p := c.Through(proxy, line)
	select {
	case <-held:
	case <-c.Ctx().Done():
		t.Fatal("there was no second deletion:", p.Said())
	}
	harness.Must(t, p.Process.Signal(os.Interrupt))
	p.Fails("Keep "+backup, "the configs that are gone", "Run the same command again")
	c.OC("mco " + line).Succeeds("as after an interrupted run")
	finished()
}
