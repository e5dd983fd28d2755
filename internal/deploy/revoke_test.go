package deploy

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestUnusedBindings(t *testing.T) {
	const forJobs, forResets = "oc-mco-change-for-oc-mco-rollout", "oc-mco-change-for-oc-mco-reset"
	for _, test := range []struct{ bindings, running, want string }{
		{"oc-mco-rollout-a oc-mco-rollout-b oc-mco-reset", "oc-mco-rollout-a", "oc-mco-rollout-b oc-mco-reset"},
		{forJobs + " " + forResets, "", forJobs + " " + forResets},
		{forJobs + " " + forResets, "oc-mco-rollout-old", forResets},
		{forJobs + " " + forResets, "oc-mco-reset", forJobs},
		{forResets + " oc-mco-reset", "oc-mco-reset", forResets},
	} {
		var bindings []metav1.ObjectMeta
		for _, name := range strings.Fields(test.bindings) {
			bindings = append(bindings, metav1.ObjectMeta{Name: name})
		}
		if got := strings.Join(unused(bindings, strings.Fields(test.running)), " "); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
