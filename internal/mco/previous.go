package mco

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/ondisk"
)

// PreviousConfig is the rendered config before the one that a node is told to
// be on, with how that was decided. The cluster keeps no history, so it fails
// where the evidence does not single one out.
func (s *Snapshot) PreviousConfig(node Node, pool *Pool) (name, why string, err error) {
	if node.Current() != node.Desired() && node.Current() != "" {
		return node.Current(), "the config that the node last finished", nil
	}
	if last := pool.Status.Configuration.Name; last != "" && last != node.Desired() && node.Desired() == pool.Spec.Configuration.Name {
		return last, "the config that the pool last finished", nil
	}
	own, found := s.Config(node.Desired())
	if !found {
		return "", "", fmt.Errorf("%s is missing, so there is no telling which config came before it", node.Desired())
	}
	var older []metav1.ObjectMeta
	for _, config := range s.Configs {
		owner, _, _ := ondisk.SplitRenderedName(config.Name)
		if owner == pool.Name && config.Name != node.Desired() && !config.CreationTimestamp.After(own.CreationTimestamp.Time) {
			older = append(older, config)
		}
	}
	slices.SortStableFunc(older, func(a, b metav1.ObjectMeta) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	switch {
	case len(older) == 0:
		return "", "", fmt.Errorf("pool/%s has no rendered config older than %s", pool.Name, node.Desired())
	case len(older) > 1 && older[0].CreationTimestamp.Equal(&older[1].CreationTimestamp):
		return "", "", fmt.Errorf("%s and %s were created in the same second, so either could be the previous config", older[0].Name, older[1].Name)
	}
	return older[0].Name, "the pool's newest config created before the node's", nil
}
