package drift

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestWhoseCordonItIs(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	ago := func(age time.Duration) string { return now.Add(-age).Format(time.RFC3339) }
	for name, c := range map[string]struct {
		cordoned    bool
		annotations map[string]string
		admins      bool
	}{
		"none":                             {false, nil, false},
		"unmarked":                         {true, nil, true},
		"the operator's":                   {true, map[string]string{ondisk.DesiredDrainKey: "drain-next"}, false},
		"a killed repair's":                {true, map[string]string{releaseKey: "next"}, false},
		"marked for another update":        {true, map[string]string{releaseKey: "other"}, true},
		"marked for an update that's over": {true, map[string]string{releaseKey: "next", ondisk.CurrentConfigKey: "next", ondisk.StateKey: ondisk.StateDone}, true},
		"taken away by the daemon":         {false, map[string]string{keptCordonKey: ago(time.Hour)}, true},
		"taken away long ago":              {false, map[string]string{keptCordonKey: ago(48 * time.Hour)}, false},
	} {
		node := mco.Node{Node: &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: c.cordoned}}}
		node.Annotations = map[string]string{ondisk.CurrentConfigKey: "old", ondisk.DesiredConfigKey: "next", ondisk.StateKey: ondisk.StateDegraded}
		maps.Copy(node.Annotations, c.annotations)
		if got := cordonedByAdmin(node, now); got != c.admins {
			t.Errorf("%s: an admin's is %t", name, got)
		}
	}
}
