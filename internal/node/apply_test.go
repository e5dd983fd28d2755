package node_test

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/test/fakenode"
)

func TestApplyWaitsForAnUpdateAndTypesEachRefusal(t *testing.T) {
	updating, draining := ondisk.Response{Busy: ondisk.DaemonUpdating}, ondisk.Response{Busy: ondisk.DaemonDraining}
	for name, c := range map[string]struct {
		answers []ondisk.Response
		want    error
		reports int
	}{
		"an idle daemon":        {},
		"an update that ends":   {answers: []ondisk.Response{draining, updating, updating}, reports: 2},
		"one that reboots":      {[]ondisk.Response{updating, {Busy: ondisk.DaemonRebooting}}, node.ErrRebooting, 1},
		"another boot":          {[]ondisk.Response{{Rebooted: true}}, node.ErrRebooted, 0},
		"another config":        {[]ondisk.Response{{Overtaken: true}}, node.ErrOvertaken, 0},
		"a write was recovered": {[]ondisk.Response{{Overtaken: true, Recovered: "finished"}}, node.ErrOvertaken, 1},
	} {
		t.Run(name, func(t *testing.T) {
			machine, answers := fakenode.New(), slices.Clone(c.answers)
			machine.OnRequest = func(ondisk.Request) (next *ondisk.Response) {
				if len(answers) > 0 {
					next, answers = &answers[0], answers[1:]
				}
				return next
			}
			var reports []string
			access, err := node.NewAccess(nil, fakenode.Nodes{"a": machine}.Options(), "test", func(line string) { reports = append(reports, line) })
			if err != nil {
				t.Fatal(err)
			}
			target := mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
			_, err = access.Apply(t.Context(), target, ondisk.Request{ForceFile: ondisk.ForceCreate})
			if !errors.Is(err, c.want) || len(reports) != c.reports {
				t.Errorf("got %v, after %q", err, reports)
			}
			reading, err := access.Inspect(t.Context(), target, node.Query{Paths: []string{ondisk.ForceFilePath}})
			if err != nil || reading.Has(ondisk.ForceFilePath) != (c.want == nil) {
				t.Errorf("the node has %v: %v", reading, err)
			}
		})
	}
}
