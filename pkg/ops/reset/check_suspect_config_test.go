package reset

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCheckSuspectConfig(t *testing.T) {
	expect(t, "suspect-config", healthy, cases{
		{"Ready", nil, notAsked},
		{"down for another reason", func(f *facts) { f.with(clustertest.NotReady) }, passes},
		{"down since it took the target", tookItDown, "went down when it took"},
		{"that was the reset's own update", func(f *facts) {
			tookItDown(f)
			f.interrupted()
		}, passes},
		{"rescued from the target", func(f *facts) { f.disk.rescued = &ondisk.Rescued{From: f.target.Name, To: "good"} }, "--to-config=good"},
		{"rescued to the target", func(f *facts) { f.disk.rescued = &ondisk.Rescued{From: "bad", To: f.target.Name} }, passes},
	})
}

func tookItDown(f *facts) {
	f.with(clustertest.NotReady, clustertest.Annotated(ondisk.CurrentConfigKey, "good"))
}
