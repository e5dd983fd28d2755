// Package unattended runs the plugin inside the cluster, and holds the roles that it needs there or anywhere else.
package unattended

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// The names of the ClusterRoles. The last two include the first.
const (
	LookRole       = "oc-mco-look"
	ChangeRole     = "oc-mco-change"
	NodeAccessRole = "oc-mco-node-access"
)

// Roles gives all three.
func Roles() []*rbacv1.ClusterRole {
	look := allow([]string{"get", "list", "watch"},
		cluster.Nodes, cluster.Pods, cluster.ConfigMaps, cluster.Namespaces, cluster.DaemonSets, cluster.Jobs, cluster.Leases, cluster.Budgets,
		cluster.Configs, cluster.Pools, cluster.ControllerConfigs, cluster.OSConfigs, cluster.OSBuilds, cluster.MachineConfigurations, cluster.Etcds,
		cluster.MachineSets, cluster.Machines, cluster.ClusterAPIMachineSets, cluster.MachineAutoscalers,
		cluster.ClusterVersions, cluster.ClusterOperators, cluster.Infrastructures, cluster.AdmissionPolicies, cluster.AdmissionBindings)
	change := slices.Concat(
		allow([]string{"patch"}, cluster.Nodes),
		allow([]string{"delete"}, cluster.Pods),
		allow([]string{"create"}, part(cluster.Pods, "eviction"), cluster.Events, cluster.Namespaces),
		allow([]string{"get", "list", "create", "patch", "delete"}, cluster.Secrets),
		allow([]string{"create", "update", "delete"}, cluster.ConfigMaps, cluster.Leases),
		allow([]string{"create", "update", "patch", "delete"}, cluster.Configs),
		allow([]string{"create", "patch", "delete"}, cluster.Pools, cluster.Jobs, cluster.AdmissionPolicies, cluster.AdmissionBindings),
		// OpenShift demands this of whoever makes a pool the owner of a config.
		allow([]string{"update"}, part(cluster.Pools, "finalizers")),
		allow([]string{"create", "patch"}, cluster.MachineSets),
		allow([]string{"patch", "delete"}, cluster.Machines),
		allow([]string{"get", "create", "update", "delete"}, cluster.Deployments),
		allow([]string{"get"}, cluster.ServiceAccounts, cluster.ClusterRoles, cluster.ClusterRoleBindings))
	nodeAccess := slices.Concat(
		allow([]string{"create", "delete"}, cluster.Namespaces),
		allow([]string{"create", "delete", "deletecollection"}, cluster.Pods),
		allow([]string{"get", "create"}, part(cluster.Pods, "exec")),
		[]rbacv1.PolicyRule{{Verbs: []string{"use"}, APIGroups: []string{"security.openshift.io"}, Resources: []string{"securitycontextconstraints"}, ResourceNames: []string{"privileged"}}})
	return []*rbacv1.ClusterRole{
		role(LookRole, "The reports of oc mco. It can read MachineConfigs, which hold the pull secret.", look),
		role(ChangeRole, "The changes that oc mco makes through the API. A MachineConfig is root on every node.", slices.Concat(look, change)),
		role(NodeAccessRole, "What oc mco needs to reach a node's disk. This is root on every node.", slices.Concat(look, nodeAccess)),
	}
}

func role(name, description string, rules []rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{
		TypeMeta:   cluster.ClusterRoles.TypeMeta(),
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"kubernetes.io/description": description}},
		Rules:      rules,
	}
}

// allow gives one rule for each API group.
func allow(verbs []string, kinds ...cluster.Kind) (rules []rbacv1.PolicyRule) {
	for _, kind := range kinds {
		i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool { return rule.APIGroups[0] == kind.Group })
		if i < 0 {
			i, rules = len(rules), append(rules, rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{kind.Group}})
		}
		rules[i].Resources = append(rules[i].Resources, kind.Resource)
	}
	return rules
}

func part(kind cluster.Kind, subresource string) cluster.Kind {
	kind.Resource += "/" + subresource
	return kind
}
