package prune

import (
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
)

func TestRecords(t *testing.T) {
	if got := offlineStatus(t, "records"); got != ops.CheckNotRun {
		t.Errorf("without them: got %q", got)
	}
	if got := offlineStatus(t, "records", recordOf("a")); got != "" {
		t.Errorf("with them: got %q", got)
	}
}
