package mco

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestReleased(t *testing.T) {
	s := &Snapshot{Configs: []metav1.ObjectMeta{{Name: "old"}}}
	for _, name := range []string{"held", "open"} {
		pool := &Pool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"pool": name}}
		pool.Spec.Paused = name == "held"
		pool.Spec.Configuration.Name = "new"
		s.Pools = append(s.Pools, pool)
		for i, config := range []string{"gone", "old", "new"} {
			s.Nodes = append(s.Nodes, Node{&corev1.Node{ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprint(name, i), Labels: pool.Spec.NodeSelector.MatchLabels,
				Annotations: map[string]string{ondisk.CurrentConfigKey: config, ondisk.DesiredConfigKey: config},
			}}})
		}
	}
	held, open := s.Nodes[1:2], s.Nodes[4:5]
	for name, c := range map[string]struct {
		step Step
		want string
	}{
		"nothing":                    {Step{}, "[] [] map[]"},
		"a freed node":               {Step{Frees: open}, "[] [open0 open1] map[new:[open1]]"},
		"in a paused pool":           {Step{Frees: held}, "[] [] map[]"},
		"in a pool that it pauses":   {Step{Frees: open, Pauses: []string{"open"}}, "[] [] map[]"},
		"a node that it updates":     {Step{Updates: open, Frees: open}, "[open1] [open0] map[old:[open1]]"},
		"a restored config":          {Step{Restores: []string{"gone"}}, "[] [open0 open1] map[new:[open0 open1]]"},
		"an unpause":                 {Step{Unpauses: []string{"held"}}, "[] [held0 held1] map[new:[held1]]"},
		"two causes for the same":    {Step{Frees: open, Unpauses: []string{"open"}}, "[] [open0 open1] map[new:[open1]]"},
		"a pool that does not exist": {Step{Unpauses: []string{"other"}}, "[] [] map[]"},
	} {
		updates, targets := s.Released(c.step), map[string][]string{}
		for target, nodes := range s.ByTarget(s.CanStart(updates, c.step.Restores...)) {
			targets[target] = NodeNames(nodes)
		}
		if got := fmt.Sprint(NodeNames(updates.AtOnce), NodeNames(updates.InTurn), targets); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
