package clustertest

import (
	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Trait changes a Node.
type Trait func(*corev1.Node)

// Node has the pool's role, and is Ready and Done on the config unless a trait says otherwise.
func Node(name, pool, config string, traits ...Trait) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{mco.RoleLabel(pool): ""},
		Annotations: map[string]string{ondisk.CurrentConfigKey: config, ondisk.DesiredConfigKey: config, ondisk.StateKey: ondisk.StateDone},
	}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.NodeInfo.BootID = "boot-1"
	for _, trait := range traits {
		trait(node)
	}
	return node
}

// NotReady is a Trait.
func NotReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown }

// Cordoned is a Trait.
func Cordoned(node *corev1.Node) { node.Spec.Unschedulable = true }

// Annotated sets one annotation.
func Annotated(key, value string) Trait {
	return func(node *corev1.Node) { node.Annotations[key] = value }
}

// Degraded has the daemon give a reason.
func Degraded(reason string) Trait {
	return func(node *corev1.Node) {
		node.Annotations[ondisk.StateKey] = ondisk.StateDegraded
		node.Annotations[ondisk.ReasonKey] = reason
	}
}

// UpdatingTo has the daemon work on another config.
func UpdatingTo(config string) Trait {
	return func(node *corev1.Node) {
		node.Annotations[ondisk.StateKey] = ondisk.StateWorking
		node.Annotations[ondisk.DesiredConfigKey] = config
	}
}

// Booted sets the boot ID, which is "boot-1" otherwise.
func Booted(id string) Trait {
	return func(node *corev1.Node) { node.Status.NodeInfo.BootID = id }
}

// Pool selects the nodes and configs of its role, and has finished the config. A custom one selects worker's configs too.
func Pool(name, config string) *mco.Pool {
	pool := &mco.Pool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{mco.RoleLabel(name): ""}}
	pool.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchLabels: map[string]string{ondisk.RoleKey: name}}
	if mco.Custom(pool) && name != mco.ArbiterPool {
		pool.Spec.MachineConfigSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: ondisk.RoleKey, Operator: metav1.LabelSelectorOpIn, Values: []string{mco.WorkerPool, name}},
		}}
	}
	pool.Spec.Configuration.Name = config
	pool.Status.Configuration.Name = config
	return pool
}

// Config is a MachineConfig without files. A rendered one has the role "".
func Config(name, role string) *mcfgv1.MachineConfig {
	config := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name}}
	config.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.2.0"}}`)
	if role != "" {
		config.Labels = map[string]string{ondisk.RoleKey: role}
	}
	return config
}

// Version is the ClusterVersion.
func Version(upgrading bool) *configv1.ClusterVersion {
	version := &configv1.ClusterVersion{ObjectMeta: metav1.ObjectMeta{Name: "version"}}
	if upgrading {
		version.Status.Conditions = []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorProgressing, Status: configv1.ConditionTrue}}
	}
	return version
}
