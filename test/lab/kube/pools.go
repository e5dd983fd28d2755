package kube

import (
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Selects follows the operator, for which an empty selector selects nothing.
func Selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && !parsed.Empty() && parsed.Matches(labels.Set(set))
}

// PoolOf names the pool that manages a node, or "" if none does.
func PoolOf(node *corev1.Node, pools []*mcfgv1.MachineConfigPool) (string, error) {
	var custom []string
	builtIn := ""
	for _, p := range pools {
		switch {
		case !Selects(p.Spec.NodeSelector, node.Labels) || node.Labels[corev1.LabelOSStable] == "windows":
		case p.Name == "master" || (p.Name == "worker" && builtIn == ""):
			builtIn = p.Name
		case p.Name != "worker":
			custom = append(custom, p.Name)
		}
	}
	switch {
	case len(custom) > 1:
		return "", fmt.Errorf("node %s belongs to %d custom roles, cannot proceed with this Node", node.Name, len(custom))
	case len(custom) == 1 && builtIn != "master":
		return custom[0], nil
	}
	return builtIn, nil
}

// PlaysBefore reports whether the stand-in handles images as releases before that one do. It goes by the release that
// the master pool's target names, which a test may change.
func PlaysBefore(release string, pools Cache[*mcfgv1.MachineConfigPool], configs Cache[*mcfgv1.MachineConfig]) bool {
	master, found := pools.Get("master")
	if !found {
		return false
	}
	target, found := configs.Get(master.Spec.Configuration.Name)
	return found && mco.ReleaseBefore(target.Annotations[Prefix+"release-image-version"], release)
}
