// Package deploy runs the plugin inside the cluster, and holds the roles that it needs there or anywhere else.
package deploy

import (
	"encoding/json"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/monitoring"
)

const nodeAccessRole = "oc-mco-node-access"

var read = []string{"get", "list", "watch"}

// lookRules reach no Secret, and of the ConfigMaps only two that hold certificates and addresses.
var lookRules = slices.Concat(
	allow(read,
		cluster.Nodes, cluster.Pods, cluster.Volumes, cluster.Namespaces, cluster.DaemonSets, cluster.PDBs,
		cluster.Configs, cluster.Pools, cluster.ControllerConfigs, cluster.OSConfigs, cluster.OSBuilds, cluster.MachineConfigurations, cluster.Etcds,
		cluster.MachineSets, cluster.Machines, cluster.MachineHealthChecks, cluster.ClusterAPIMachineSets, cluster.MachineAutoscalers,
		cluster.ClusterVersions, cluster.ClusterOperators, cluster.Infrastructures, cluster.AdmissionPolicies, cluster.AdmissionBindings),
	allow(read, cluster.GeneratingKinds...),
	allow(read, cluster.Events, cluster.CSRs, cluster.TunedProfiles, cluster.ConfigNodes, cluster.OSImageStreams),
	allow(read, cluster.NodeConfigs, cluster.ClusterImagePolicies, cluster.NodeHealthChecks),
	allowNamed("get", cluster.ConfigMaps, "machine-config-server-ca", cluster.EtcdEndpoints))

// logRules are for the operator's namespace alone, since the logs of other pods may hold anything.
var logRules = allow([]string{"get"}, part(cluster.Pods, "log"))

// monitoringRules are for the gates of a rollout.
var monitoringRules = slices.Concat(allowNamed("get", cluster.ConfigMaps, monitoring.IngressCA),
	allowNamed("get", cluster.Routes, monitoring.Route), allowNamed("get", part(cluster.Prometheuses, "api"), "k8s"))

// ownLookRules are for our namespace. Its RoleBindings say whether it can be trusted.
var ownLookRules = allow(read, cluster.ConfigMaps, cluster.Leases, cluster.Jobs, cluster.Deployments, cluster.RoleBindings)

var changeRules = slices.Concat(
	monitoringRules,
	allow([]string{"patch"}, cluster.Nodes, cluster.MachineHealthChecks),
	allow([]string{"delete"}, cluster.Pods),
	allow([]string{"create"}, part(cluster.Pods, "eviction"), cluster.Events),
	allow([]string{"create", "update", "patch", "delete"}, cluster.Configs),
	allow([]string{"create", "update", "delete"}, cluster.GeneratingKinds...),
	allow([]string{"create", "patch", "delete"}, cluster.Pools, cluster.AdmissionPolicies, cluster.AdmissionBindings),
	// OpenShift demands this of whoever makes a pool the owner of a config.
	allow([]string{"update"}, part(cluster.Pools, "finalizers")),
	allow([]string{"update", "patch"}, cluster.OSConfigs),
	allow([]string{"delete"}, cluster.OSBuilds),
	allow([]string{"create", "patch", "delete"}, cluster.MachineSets),
	allow([]string{"patch", "delete"}, cluster.Machines))

var ownChangeRules = slices.Concat(
	allow([]string{"create", "update", "delete"}, cluster.ConfigMaps, cluster.Leases),
	allow([]string{"get", "list", "create", "delete"}, cluster.Secrets),
	allow([]string{"delete"}, cluster.Jobs, cluster.Deployments))

var userDataRules = allow([]string{"get", "list", "create", "patch", "delete"}, cluster.Secrets)

// nodeAccessRules cannot name a namespace, since each run makes its own.
var nodeAccessRules = slices.Concat(
	allow([]string{"create", "delete"}, cluster.Namespaces),
	allow([]string{"create", "delete", "deletecollection"}, cluster.Pods),
	allow([]string{"get", "create"}, part(cluster.Pods, "exec")),
	[]rbacv1.PolicyRule{{
		Verbs: []string{"use"}, APIGroups: []string{"security.openshift.io"},
		Resources: []string{"securitycontextconstraints"}, ResourceNames: []string{"privileged"},
	}})

// Roles gives the shipped roles, after the namespace that two of them are in.
func Roles() (documents []json.RawMessage, err error) {
	for _, object := range []runtime.Object{
		cluster.NewNamespace(cluster.OwnNamespace),
		clusterRole(cluster.LookRole, "The reports of oc mco. It can read MachineConfigs, which hold the pull secret.", lookRules),
		role(cluster.OwnNamespace, cluster.LookRole, "To read the records of oc mco.", ownLookRules),
		role(cluster.OperatorNamespace, cluster.LookRole, "To read the logs of the operator's pods.", logRules),
		clusterRole(cluster.ChangeRole, "The changes that oc mco makes through the API. A MachineConfig is root on every node.", lookRules, changeRules),
		role(cluster.OwnNamespace, cluster.ChangeRole, "To keep the records of oc mco, which say what an undo applies.", ownLookRules, ownChangeRules),
		role(cluster.MachineNamespace, cluster.ChangeRole, "To read and write user-data.", userDataRules),
		role(cluster.OperatorNamespace, cluster.ChangeRole, "To read the logs of the operator's pods.", logRules),
		clusterRole(nodeAccessRole, "What oc mco needs to reach a node's disk. This is root on every node.", lookRules, nodeAccessRules),
	} {
		document, err := cluster.Document(object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func clusterRole(name, description string, rules ...[]rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{TypeMeta: cluster.ClusterRoles.TypeMeta(), ObjectMeta: described("", name, description), Rules: slices.Concat(rules...)}
}

func role(namespace, name, description string, rules ...[]rbacv1.PolicyRule) *rbacv1.Role {
	return &rbacv1.Role{TypeMeta: cluster.Roles.TypeMeta(), ObjectMeta: described(namespace, name, description), Rules: slices.Concat(rules...)}
}

func described(namespace, name, description string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{"kubernetes.io/description": description}}
}

// allow gives one rule for each API group.
func allow(verbs []string, kinds ...cluster.Kind) (rules []rbacv1.PolicyRule) {
	for _, kind := range kinds {
		i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool { return rule.APIGroups[0] == kind.Group })
		if i < 0 {
			i = len(rules)
			rules = append(rules, rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{kind.Group}})
		}
		rules[i].Resources = append(rules[i].Resources, kind.Resource)
	}
	return rules
}

func allowNamed(verb string, kind cluster.Kind, names ...string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{kind.Group}, Resources: []string{kind.Resource}, ResourceNames: names}}
}

func part(kind cluster.Kind, subresource string) cluster.Kind {
	kind.Resource += "/" + subresource
	return kind
}
