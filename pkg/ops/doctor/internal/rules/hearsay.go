package rules

import (
	"cmp"
	"encoding/json"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// standIns are degraded nodes that could not be read, from what their pools or the ClusterOperator say of them.
func standIns(e *exam) (nodes []mco.Node) {
	if e.Captured.Nodes && !e.Partial {
		return nil
	}
	add := func(message string, labels map[string]string) {
		for name, reason := range sorted(mco.ReasonsIn(message)) {
			if _, read := e.Node(name); !read {
				annotations := map[string]string{ondisk.StateKey: ondisk.StateDegraded, ondisk.ReasonKey: reason}
				nodes = append(nodes, mco.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: annotations}}})
			}
		}
	}
	for _, pool := range e.Pools {
		labels, _ := mco.JoiningLabels(pool, nil)
		add(mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Message, labels)
	}
	for _, said := range sorted(unreadPools(e)) {
		if before, _, found := strings.Cut(said, ` is reporting: "`); found && strings.Contains(before, "Node ") {
			add(said[strings.LastIndex(before, "Node "):strings.LastIndex(said, `"`)+1], nil)
		}
	}
	return nodes
}

var awaitedPool = pattern(`(?:MachineConfigPool|pool) ([a-z0-9.-]+) (?:is not ready|is paused|has not progressed|was paused)`)

// unreadPools gives what the ClusterOperator says of each pool that could not be read. Its extension quotes their conditions.
func unreadPools(e *exam) map[string]string {
	if e.Operator == nil {
		return nil
	}
	var extension map[string]string
	_ = json.Unmarshal(e.Operator.Status.Extension.Raw, &extension)
	said := map[string]string{}
	if message := operatorTrouble(e).Message; message != "" && captured(awaitedPool, message) != "" {
		said[captured(awaitedPool, message)] = mco.PlainReason(message)
	}
	for pool, text := range extension {
		if strings.HasPrefix(text, "pool is degraded") {
			said[pool] = mco.PlainReason(text)
		}
	}
	for _, pool := range e.Pools {
		delete(said, pool.Name)
	}
	return said
}

// withReason fills in the reason of a Degraded node that has none, from its pool, its MachineConfigNode or its log.
func withReason(e *exam, node mco.Node) mco.Node {
	if node.Reason() != "" {
		return node
	}
	var fromPool string
	if pool := e.PoolOf(node); pool != nil {
		fromPool = mco.ReasonsIn(mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Message)[node.Name]
	}
	_, logged, _ := strings.Cut(cmp.Or(lastLines(ownLog(e, node), 1, givesUp)...), " due to: ")
	if strings.HasPrefix(logged, `"`) {
		logged = strings.TrimSuffix(logged[1:], `"`)
	}
	if reason := cmp.Or(fromPool, reportedBy(e, node, "NodeDegraded"), logged); reason != "" {
		node = mco.Node{Node: node.DeepCopy()}
		node.Annotations[ondisk.ReasonKey] = reason
	}
	return node
}

// reportedBy is the error in one of the conditions of a node's MachineConfigNode, or "".
func reportedBy(e *exam, node mco.Node, kinds ...string) string {
	for _, report := range mco.Filter(e.ConfigNodes, func(r *mcfgv1.MachineConfigNode) bool { return r.Name == node.Name }) {
		for _, kind := range kinds {
			switch condition := meta.FindStatusCondition(report.Status.Conditions, kind); {
			case condition == nil:
			case kind == "NodeDegraded" && condition.Status == metav1.ConditionTrue,
				strings.HasPrefix(condition.Message, "Error: "), strings.HasPrefix(condition.Message, "Failed to "):
				return mco.PlainReason(condition.Message)
			}
		}
	}
	return ""
}
