package rules

import (
	"crypto/x509"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"cmp"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// Facts is all that was read. What could not be read is left at its zero value.
type Facts struct {
	*mco.Snapshot
	Now time.Time
	// Partial marks offline files, which may lack some objects of a kind that they hold.
	Partial bool
	// Bodies holds the configs that WantedConfigs names.
	Bodies   map[string]*mco.Config
	Version  *configv1.ClusterVersion
	Operator *configv1.ClusterOperator
	// Operators is read if NeedsOperators says so, Profiles if NeedsProfiles does, and Events if NeedsEvents does.
	Operators []*configv1.ClusterOperator
	Profiles  []*Profile
	Events    []*corev1.Event
	Knobs     *operatorv1.MachineConfiguration
	// Controller is the ControllerConfig. ConfigNodes is read if NeedsConfigNodes says so.
	Controller  *mcfgv1.ControllerConfig
	ConfigNodes []*mcfgv1.MachineConfigNode
	// Objects are the KubeletConfigs, ContainerRuntimeConfigs and mirror sets.
	Objects []*mco.Object
	CSRs    []*CSR
	// OwnPods are those of OwnPodSelector, and BuildPods those of the FailedBuilds.
	OwnPods, BuildPods []*corev1.Pod
	// OtherPods are all in the operator's namespace but the daemon's, such as those of the MetricsProxy and of jobs.
	OtherPods []*corev1.Pod
	// Logs holds those that WantedLogs names.
	Logs map[Log]string
	// Daemons holds the daemon's pod by node, and Pods all pods of the nodes that Draining lists.
	Daemons map[string]*corev1.Pod
	Pods    map[string][]*corev1.Pod
	PDBs    []*mco.PDB
	// Peers are the pods of the NamespacesOfPeers.
	Peers []*corev1.Pod
	// Etcd is read if NeedsEtcd says so.
	Etcd mco.Etcd

	MachineSets  []*unstructured.Unstructured
	Machines     []*machinev1.Machine
	HealthChecks []*machinev1.MachineHealthCheck
	// Enrolments holds, by MachineSet, what could be read for those that have a LostSecret.
	Enrolments map[string]machineapi.Enrolment
	// Secrets holds those of the Machine API's namespace, by name.
	Secrets map[string]*corev1.Secret
	// ServerCA is the bundle in the config server's ConfigMap, and RootCA the one in the ControllerConfig.
	ServerCA, RootCA []*x509.Certificate

	Disks map[string]Disk
	// Copies holds what the nodes have of the configs that DeletedWithASource names.
	Copies map[string]*mco.Config
	// Jobs are our own that have not finished.
	Jobs []state.Job
	// Upgrade is the one to judge, and is nil for doctor.
	Upgrade *Upgrade
}

func (f Facts) upgrading() bool { return f.Version != nil && mco.Upgrading(f.Version) }

// clusterRelease is "" if it is not known.
func (f Facts) clusterRelease() string {
	if f.Version == nil {
		return ""
	}
	return f.Version.Status.Desired.Version
}

// operatorDegraded is the zero value unless the ClusterOperator is Degraded.
func (f Facts) operatorDegraded() configv1.ClusterOperatorStatusCondition {
	return conditionOf(cmp.Or(f.Operator, &configv1.ClusterOperator{}).Status.Conditions, configv1.OperatorDegraded, true)
}

// Disk is what was read from a node.
type Disk struct {
	Forced bool
	// Current and FirstBoot name the configs in the daemon's two copies.
	Current, FirstBoot string
	BootstrapDiff      string
	// Differences is from the config that the disk says it holds.
	Differences []ondisk.Difference
	// Updated lists the paths of those that are as the node's desired config has them.
	Updated []string
	// UnitDifferences are in masks and enablement. UnitsStopBoot is set if the kubelet would not start after a reboot.
	UnitDifferences []string
	UnitsStopBoot   bool
	// BootFree is the free space of /boot in bytes, and BootKernel what a kernel takes there. They are read before an upgrade.
	BootFree, BootKernel int64
	BootRead             bool
	Install              ondisk.InstallState
	InstallReasons       []string
}

// NeedsEtcd reports whether a remedy may give a control-plane node back to its pool.
func NeedsEtcd(s *mco.Snapshot) bool {
	return !s.SingleNode() && slices.ContainsFunc(s.Nodes, func(n mco.Node) bool { return n.ControlPlane() && (n.Spec.Unschedulable || s.PoolOf(n) == nil) })
}

// DeletedWithASource names the missing rendered configs whose copy would show what the nodes are about to lose.
func DeletedWithASource(s *mco.Snapshot) (names []string) {
	for _, pool := range s.Pools {
		if name := pool.Status.Configuration.Name; s.Captured.Configs && !s.HasConfig(name) && len(s.LostSources(pool)) > 0 {
			names = append(names, name)
		}
	}
	return names
}

// WantedConfigs names the configs whose contents a rule may need. A healthy cluster needs none.
func WantedConfigs(s *mco.Snapshot) (names []string) {
	members := s.MembersByPool()
	for _, pool := range s.Pools {
		var wanted []string
		for _, node := range mco.Filter(members[pool], func(n mco.Node) bool {
			return n.Degraded() || downForUpdate(n) || mayLoop(n) || downOnNewConfig(pool, n)
		}) {
			wanted = append(wanted, node.Current(), node.Desired())
			if downOnNewConfig(pool, node) {
				wanted = append(wanted, pool.Status.Configuration.Name)
			}
		}
		if abandoned := abandonedConfig(s, pool, members[pool]); abandoned != "" {
			wanted = append(wanted, abandoned)
		}
		if renders, _ := clockwork(s, pool); renders != nil {
			wanted = append(wanted, renders[len(renders)-2].Name)
		}
		degraded := cmp.Or(mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type, mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Type)
		lostWithASource := len(s.LostSources(pool)) > 0 && !s.HasConfig(pool.Status.Configuration.Name)
		if len(wanted) > 0 || degraded != "" || lostWithASource || overridesOS(s, pool, members[pool]) || state.FailureOf(s, pool, members[pool]) != nil {
			names = slices.Concat(names, wanted, s.SourceNames(pool), []string{pool.Spec.Configuration.Name})
		}
	}
	return names
}
