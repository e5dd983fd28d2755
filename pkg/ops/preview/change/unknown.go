package change

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// unknown is a Skipped with what a base is compared by.
type unknown struct {
	Skipped
	// identity is the same for each version of an object, and content is "" unless the object alone says all that it does.
	identity, content string
	// lacksFiles marks a Butane config that needs --files-dir.
	lacksFiles bool
}

func (u *unknown) wrapped(within wrapping) {
	if u.content != "" {
		u.content += fmt.Sprint(within)
	}
}

func (r *reader) skip(object manifest.Object, why string) {
	object.Kind = cmp.Or(object.Kind, "document")
	what := object.Kind + "/" + object.Name
	if object.Name == "" {
		what = "this " + object.Kind
	}
	found := unknown{Skipped: Skipped{object.Kind, object.Name, object.File, fmt.Sprintf("%s: %s is not previewed: %s", object.Where(""), what, why)}}
	found.identity = fmt.Sprint(object.GroupKind, "/", object.Namespace, "/", object.Name)
	var tree any
	if object.Name != "" && object.GroupKind != manifest.Butane && !isTemplated(object) && json.Unmarshal(object.JSON, &tree) == nil {
		content, _ := json.Marshal(tree)
		// Where it lies decides which clusters get it.
		place, _ := filepath.Rel(r.root, cmp.Or(r.building, object.File))
		if r.root == manifest.Stdin {
			// Its base is one file.
			place = "."
		}
		found.content = fmt.Sprintln(place, r.building != "", string(content))
	} else if object.Name == "" {
		found.identity += filepath.Base(object.File)
	}
	r.unknown = append(r.unknown, found)
}

const (
	byAController = "a controller turns it into changes to nodes only once it is applied, so pause the pools first and compare their configs afterwards"
	renderIt      = "render it first, and give the result with -f"
)

// nodeKinds are those that change nodes in ways of their own, by KIND.GROUP.
var nodeKinds = map[string]string{
	"PerformanceProfile.performance.openshift.io":       byAController + " (expect a reboot)",
	"KataConfig.kataconfiguration.openshift.io":         byAController + " (expect a reboot)",
	"Tuned.tuned.openshift.io":                          byAController + ", and with machineConfigLabels that means a reboot",
	"SriovNetworkNodePolicy.sriovnetwork.openshift.io":  "the SR-IOV operator may drain and reboot nodes for it",
	"SriovNetworkPoolConfig.sriovnetwork.openshift.io":  "the SR-IOV operator may drain and reboot nodes for it",
	"NodeNetworkConfigurationPolicy.nmstate.io":         "it changes the network of nodes at once, outside any pool",
	"NodeMaintenance.nodemaintenance.medik8s.io":        "it drains a node",
	"NodeMaintenance.nodemaintenance.kubevirt.io":       "it drains a node",
	"NUMAResourcesOperator.nodetopology.openshift.io":   byAController,
	"ComplianceRemediation.compliance.openshift.io":     byAController,
	"ControlPlaneMachineSet.machine.openshift.io":       "a change to it replaces the masters",
	"ClusterVersion.config.openshift.io":                "it may start an upgrade, which reboots every node",
	"UpgradeConfig.upgrade.managed.openshift.io":        "it starts an upgrade, which reboots every node",
	"ClusterGroupUpgrade.ran.openshift.io":              "it enforces policies, which may change nodes",
	"ImageBasedUpgrade.lca.openshift.io":                "it starts an upgrade, which reboots every node",
	"BootModuleConfig.kmm.sigs.x-k8s.io":                byAController,
	"PinnedImageSet.machineconfiguration.openshift.io":  "it has nodes pull images, and restarts their CRI-O",
	"PolicyGenTemplate.ran.openshift.io":                "it is a generator's input; " + renderIt,
	"PolicyGenerator.policy.open-cluster-management.io": "it is a generator's input; " + renderIt,
	manifest.Ignition.Kind:                              "put it under spec.config of a MachineConfig",
	manifest.JSONPatch.Kind:                             "what it patches is not known; name it in a kustomization.yaml, and give that folder with -k",
	manifest.Chart.Kind:                                 "the charts that it depends on are elsewhere; " + renderIt,
}

var (
	// clusterSettings are the kinds of config.openshift.io that end up in the operator's own configs.
	clusterSettings = []string{"Node", "Proxy", "APIServer", "FeatureGate", "Infrastructure", "ImagePolicy", "ClusterImagePolicy",
		"CRIOCredentialProviderConfig", "Network"}
	// operatorsOwn are the kinds of the operator's group that only it writes.
	operatorsOwn = []string{"ControllerConfig", "MachineConfigNode", "MachineOSBuild"}
	// readByOperator are the Secrets and ConfigMaps that it passes on to nodes.
	readByOperator = []string{
		"openshift-config/pull-secret", "openshift-config/user-ca-bundle", "openshift-config/cloud-provider-config",
		mco.Namespace + "/machine-config-osimageurl", mco.Namespace + "/image-registry-override-drain",
	}
	// nodeFields are those with which a kind that is otherwise harmless has MachineConfigs made.
	nodeFields = map[string]*regexp.Regexp{
		"Network.operator.openshift.io":              regexp.MustCompile(`\b(migration|ipsecConfig)"?\s*:\s*[{\n]`),
		"ScanSetting.compliance.openshift.io":        regexp.MustCompile(`\bauto(Apply|Update)Remediations"?\s*:\s*[t{]`),
		"ComplianceSuite.compliance.openshift.io":    regexp.MustCompile(`\bauto(Apply|Update)Remediations"?\s*:\s*[t{]`),
		"ScanSettingBinding.compliance.openshift.io": regexp.MustCompile(`default-auto-apply`),
	}
	// mentions finds such an object, a patch of one or a command for one, within another object or a text.
	// A rule of a role or a constraint has "kinds", and a group without a version.
	mentions = regexp.MustCompile(`(machineconfiguration|performance|tuned|sriovnetwork)\.openshift\.io/v\d|variant\W+openshift\b|` +
		`\bkind\W+(MachineConfig\w*|KubeletConfig|ContainerRuntimeConfig|PerformanceProfile|Tuned|Proxy|APIServer|FeatureGate)\b|` +
		`\b(Image(Digest|Tag)MirrorSet|ImageContentSourcePolicy|registrySources|nodeDisruptionPolicy)\b|` +
		`\b(oc|kubectl) +((label|annotate|patch|delete) +(nodes?|mcp?|machineconfig\w*|kubeletconfigs?)|(adm +)?(drain|upgrade))\b`)
	// observing are the fields that only refer to other objects.
	observing = []string{"ignoreDifferences", "healthChecks", "healthCheckExprs", "ownerReferences", "managedFields", "status"}
	// inert kinds may hold any text.
	inert = []string{"ConfigMap", "Secret", "CustomResourceDefinition", "AppProject", "ArgoCD", "PrometheusRule",
		"ValidatingAdmissionPolicy", "Event", "ClusterServiceVersion"}
	// transforms matches the fields of a Kustomization that make its output differ from its files.
	transforms = regexp.MustCompile(`"(patches\w*|replacements|transformers|generators|helmCharts|components|namePrefix|nameSuffix|commonLabels|labels)"\s*:|` +
		`://|github\.com|"\.\./`)
)

// whyNotPreviewed is "" for an object that is previewed, or leaves nodes alone.
func whyNotPreviewed(client advice.Client, object manifest.Object) string {
	kind := object.GroupKind
	switch field := nodeFields[kind.String()]; {
	case kind == manifest.Unrendered && mayRenderNodeKinds(object):
		return renderIt + ", as in " + advice.Local("helm template CHART").Into(client.MCO("preview -f -")).String()
	case kind == manifest.Unrendered:
		return ""
	case isPreviewed(object) && isTemplated(object):
		return "it has placeholders; " + renderIt
	case isPreviewed(object) && bytes.Contains(object.JSON, []byte(`"$patch"`)):
		return nodeKinds[manifest.JSONPatch.Kind]
	case isPreviewed(object):
		return ""
	case placeholder.MatchString(kind.Kind):
		return "it has placeholders; " + renderIt
	case nodeKinds[kind.String()] != "":
		return nodeKinds[kind.String()]
	case kind.Group == configv1.GroupName && slices.Contains(clusterSettings, kind.Kind), field != nil && field.Match(object.JSON),
		slices.Contains(readByOperator, object.Namespace+"/"+object.Name):
		return fmt.Sprintf("the operator makes configs of it only once it is applied; pause the pool, apply it, and read %s before you unpause",
			client.MCO("diff pool/NAME"))
	case kind.Group == cluster.Configs.Group && !slices.Contains(operatorsOwn, kind.Kind), resemblesMirrorSet(kind):
		return "check the spelling of its kind; if that is right, what it does to nodes is not known"
	case isKustomization(object) && (transforms.Match(object.JSON) || object.File == "standard input"):
		return "it changes the files beside it; give its folder with -k"
	case kind.Group != cluster.Configs.Group && !slices.Contains(inert, kind.Kind) && !isKustomization(object) && carriesNodeKinds(object.JSON):
		return "it carries or patches objects that change nodes; give those in files of their own"
	}
	return ""
}

// resemblesMirrorSet is for a kind that is not previewed. The groups of the mirror sets have many others, which are passed over.
func resemblesMirrorSet(kind schema.GroupKind) bool {
	similar := lint.MostSimilar(kind.Kind, mco.RegistryKinds)
	return similar != "" && similar != mco.KindImage && kind.Group == cluster.ChangeKind(similar).Group
}

func carriesNodeKinds(document []byte) bool {
	var tree any
	if !mentions.Match(document) || json.Unmarshal(document, &tree) != nil {
		return false
	}
	document, _ = json.Marshal(withoutFields(tree, observing))
	return mentions.Match(document)
}

func withoutFields(tree any, names []string) any {
	switch value := tree.(type) {
	case map[string]any:
		for key, child := range value {
			if value[key] = withoutFields(child, names); slices.Contains(names, key) {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			withoutFields(item, names)
		}
	}
	return tree
}

func isKustomization(object manifest.Object) bool {
	return (object.Kind == "Kustomization" || object.Kind == "Component") && (object.Group == "" || object.Group == "kustomize.config.k8s.io")
}
