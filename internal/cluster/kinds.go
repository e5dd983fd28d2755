package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// Kind is a type of API object.
type Kind struct {
	schema.GroupVersionResource
	Name string
}

// GroupKind is how manifests name the kind.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Name} }

// TypeMeta is how an object names it.
func (k Kind) TypeMeta() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: k.GroupVersion().String(), Kind: k.Name}
}

func kind(group, version, resource, name string) Kind {
	return Kind{schema.GroupVersionResource{Group: group, Version: version, Resource: resource}, name}
}

const operatorGroup = "machineconfiguration.openshift.io"

// The kinds that the plugin uses.
var (
	Nodes                 = kind("", "v1", "nodes", "Node")
	Pods                  = kind("", "v1", "pods", "Pod")
	Secrets               = kind("", "v1", "secrets", "Secret")
	ConfigMaps            = kind("", "v1", "configmaps", "ConfigMap")
	Events                = kind("", "v1", "events", "Event")
	Namespaces            = kind("", "v1", "namespaces", "Namespace")
	Volumes               = kind("", "v1", "persistentvolumes", "PersistentVolume")
	DaemonSets            = kind("apps", "v1", "daemonsets", "DaemonSet")
	Deployments           = kind("apps", "v1", "deployments", "Deployment")
	Jobs                  = kind("batch", "v1", "jobs", "Job")
	ServiceAccounts       = kind("", "v1", "serviceaccounts", "ServiceAccount")
	ClusterRoles          = kind("rbac.authorization.k8s.io", "v1", "clusterroles", "ClusterRole")
	ClusterRoleBindings   = kind("rbac.authorization.k8s.io", "v1", "clusterrolebindings", "ClusterRoleBinding")
	Roles                 = kind("rbac.authorization.k8s.io", "v1", "roles", "Role")
	RoleBindings          = kind("rbac.authorization.k8s.io", "v1", "rolebindings", "RoleBinding")
	Leases                = kind("coordination.k8s.io", "v1", "leases", "Lease")
	PDBs                  = kind("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")
	Configs               = kind(operatorGroup, "v1", "machineconfigs", "MachineConfig")
	Pools                 = kind(operatorGroup, "v1", "machineconfigpools", "MachineConfigPool")
	ControllerConfigs     = kind(operatorGroup, "v1", "controllerconfigs", "ControllerConfig")
	ConfigNodes           = kind(operatorGroup, "v1", "machineconfignodes", "MachineConfigNode")
	OSConfigs             = kind(operatorGroup, "v1", "machineosconfigs", mco.KindOSConfig)
	OSImageStreams        = kind(operatorGroup, "v1", "osimagestreams", "OSImageStream")
	MachineSets           = kind("machine.openshift.io", "v1beta1", "machinesets", "MachineSet")
	Machines              = kind("machine.openshift.io", "v1beta1", "machines", "Machine")
	MachineHealthChecks   = kind("machine.openshift.io", "v1beta1", "machinehealthchecks", "MachineHealthCheck")
	Routes                = kind("route.openshift.io", "v1", "routes", "Route")
	Prometheuses          = kind("monitoring.coreos.com", "v1", "prometheuses", "Prometheus")
	ClusterAPIMachineSets = kind("cluster.x-k8s.io", "v1beta1", "machinesets", "MachineSet")
	MachineConfigurations = kind("operator.openshift.io", "v1", "machineconfigurations", "MachineConfiguration")
	Etcds                 = kind("operator.openshift.io", "v1", "etcds", "Etcd")
	ClusterVersions       = kind("config.openshift.io", "v1", "clusterversions", "ClusterVersion")
	Infrastructures       = kind("config.openshift.io", "v1", "infrastructures", "Infrastructure")
	MachineAutoscalers    = kind("autoscaling.openshift.io", "v1beta1", "machineautoscalers", "MachineAutoscaler")
	OSBuilds              = kind(operatorGroup, "v1", "machineosbuilds", "MachineOSBuild")
	AdmissionPolicies     = kind("admissionregistration.k8s.io", "v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy")
	AdmissionBindings     = kind("admissionregistration.k8s.io", "v1", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding")
	ClusterOperators      = kind("config.openshift.io", "v1", "clusteroperators", "ClusterOperator")
	CSRs                  = kind("certificates.k8s.io", "v1", "certificatesigningrequests", "CertificateSigningRequest")
	NodeConfigs           = kind("config.openshift.io", "v1", "nodes", "Node")
	ClusterImagePolicies  = kind("config.openshift.io", "v1", "clusterimagepolicies", "ClusterImagePolicy")
	NodeHealthChecks      = kind("remediation.medik8s.io", "v1alpha1", "nodehealthchecks", "NodeHealthCheck")
	TunedProfiles         = kind("tuned.openshift.io", "v1", "profiles", "Profile")
	KubeletConfigs        = kind(operatorGroup, "v1", "kubeletconfigs", mco.KindKubeletConfig)
	RuntimeConfigs        = kind(operatorGroup, "v1", "containerruntimeconfigs", mco.KindRuntimeConfig)
	DigestMirrorSets      = kind("config.openshift.io", "v1", "imagedigestmirrorsets", mco.KindDigestMirrorSet)
	TagMirrorSets         = kind("config.openshift.io", "v1", "imagetagmirrorsets", mco.KindTagMirrorSet)
	ContentSourcePolicies = kind("operator.openshift.io", "v1alpha1", "imagecontentsourcepolicies", mco.KindContentSourcePolicy)
	Images                = kind("config.openshift.io", "v1", "images", mco.KindImage)
)

// GeneratingKinds are those from which the operator generates MachineConfigs.
var GeneratingKinds = []Kind{KubeletConfigs, RuntimeConfigs, DigestMirrorSets, TagMirrorSets, ContentSourcePolicies, Images}

// ChangeKinds are those that a change may hold.
var ChangeKinds = append([]Kind{Configs, Pools, Nodes, MachineConfigurations, OSConfigs}, GeneratingKinds...)

// ChangeKind is the zero value unless one of ChangeKinds has the name.
func ChangeKind(name string) Kind {
	if i := slices.IndexFunc(ChangeKinds, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return ChangeKinds[i]
	}
	return Kind{}
}

// offlineKinds is what is kept of offline files. Each has the only namespace
// in which a must-gather is searched for it, or "".
var offlineKinds = map[Kind]string{
	Nodes: "", Pods: OperatorNamespace, Secrets: MachineNamespace, ConfigMaps: OperatorNamespace, DaemonSets: OperatorNamespace, PDBs: "",
	Configs: "", Pools: "", ControllerConfigs: "", OSConfigs: "", MachineSets: "", Machines: "", ClusterAPIMachineSets: "",
	MachineConfigurations: "", Etcds: "", ClusterVersions: "", ClusterOperators: "", Infrastructures: "", MachineAutoscalers: "", OSBuilds: "",
	Volumes: "", MachineHealthChecks: "", Events: "", CSRs: "", TunedProfiles: "", ConfigNodes: "", OSImageStreams: "",
	NodeConfigs: "", ClusterImagePolicies: "", NodeHealthChecks: "",
	KubeletConfigs: "", RuntimeConfigs: "", DigestMirrorSets: "", TagMirrorSets: "", ContentSourcePolicies: "", Images: "",
}

// Namespaces that the plugin works in.
const (
	OperatorNamespace = mco.Namespace
	MachineNamespace  = machineapi.Namespace
	// OwnNamespace holds our Leases, records and backups.
	OwnNamespace = "oc-mco"
)

// NewNamespace is one whose pods may run on any node. A cluster's default selector would keep them off masters.
func NewNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{TypeMeta: Namespaces.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{NodeSelectorKey: ""}}}
}
