package drift

import (
	"strings"
	"testing"
)

func TestPendingChanges(t *testing.T) {
	w := newWorld(t)
	w.edit("a", "mine\n")
	w.setPool(w.next.Name, true, nil)
	if got := w.planAdoption(); !strings.Contains(got, "pending-changes: a would also get another change, to /etc/b.conf") {
		t.Error(got)
	}
	if err := (move{"a gets", w.old.Name, w.next.Name}).onlyChanges(t.Context(), w.Cluster, paths{"/etc/b.conf"}); err != nil {
		t.Errorf("the adopted path counts as another change: %v", err)
	}
}
