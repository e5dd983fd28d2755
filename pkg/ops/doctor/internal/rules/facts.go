package rules

import (
	"crypto/x509"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Facts is all that was read. What could not be read is left at its zero value.
type Facts struct {
	*mco.Snapshot
	Now time.Time
	// Partial marks a capture, which may lack some objects of a kind that it holds.
	Partial bool
	// Bodies holds the configs that WantedConfigs names.
	Bodies   map[string]*mco.Config
	Version  *configv1.ClusterVersion
	Operator *configv1.ClusterOperator
	// Daemons holds the daemon's pod by node, and Pods all pods of the nodes that Draining lists.
	Daemons map[string]*corev1.Pod
	Pods    map[string][]*corev1.Pod
	Budgets []*mco.PDB
	// Etcd is read if NeedsEtcd says so.
	Etcd mco.Etcd

	MachineSets []*unstructured.Unstructured
	Machines    []*machinev1.Machine
	// Enrolments holds, by MachineSet, what could be read for those that have a LostSecret.
	Enrolments map[string]machineapi.Enrolment
	// Secrets holds those of the Machine API's namespace, by name.
	Secrets map[string]*corev1.Secret
	// ServerCA is the bundle in the config server's ConfigMap, and RootCA the one in the ControllerConfig.
	ServerCA, RootCA []*x509.Certificate

	Disks map[string]Disk
	// Copies holds what the nodes have of the configs that DeletedWithASource names.
	Copies map[string]*mco.Config
	// Driven holds the pools that a rollout's driver is at work on.
	Driven map[string]bool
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
	Updated        []string
	Units          Units
	Install        ondisk.InstallState
	InstallReasons []string
}

// Draining lists the nodes that wait for their pods to go.
func Draining(s *mco.Snapshot) []mco.Node {
	return s.NodesWhere(func(n mco.Node) bool {
		return (n.Draining() && n.DrainedByOperator()) || (n.Degraded() && classify(n.Reason()).id == DrainBlocked)
	})
}

// WantedConfigs names the configs whose contents a diagnosis may need. A healthy cluster needs none.
func WantedConfigs(s *mco.Snapshot) []string {
	var names []string
	members := s.MembersByPool()
	for _, pool := range s.Pools {
		troubled := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolRenderDegraded).Type != "" || mco.ConditionOf(pool, mcfgv1.MachineConfigPoolNodeDegraded).Type != ""
		for _, node := range members[pool] {
			if node.Degraded() || tookDown(node) {
				troubled, names = true, append(names, node.Current(), node.Desired())
			}
		}
		if abandoned := abandonedConfig(s, pool, members[pool]); abandoned != "" {
			troubled, names = true, append(names, abandoned)
		}
		if len(s.LostSources(pool)) > 0 && !s.HasConfig(pool.Status.Configuration.Name) {
			troubled = true
		}
		if troubled {
			names = append(append(names, s.SourceNames(pool)...), pool.Spec.Configuration.Name)
		}
	}
	return names
}
