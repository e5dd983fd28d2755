package doctor

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestANodeInAnUpdateIsNamedAsNotCompared(t *testing.T) {
	r := &reader{}
	node := mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "busy", Annotations: map[string]string{ondisk.StateKey: ondisk.StateWorking}}}}
	_, err := r.readUnits(t.Context(), nil, node, "")
	if !notCompared(err) {
		t.Fatalf("got %v", err)
	}
	r.noteFailures(map[string]error{"busy": err, "also": err})
	const want = "the units and files of also, busy"
	gaps := r.gaps.List()
	if len(gaps) != 1 || gaps[0].What != want || !strings.Contains(gaps[0].Why, "not compared") {
		t.Errorf("unread: %+v", gaps)
	}
	if len(r.missed) != 1 || r.missed[0] != want {
		t.Errorf("the run is not incomplete: %q", r.missed)
	}
}
