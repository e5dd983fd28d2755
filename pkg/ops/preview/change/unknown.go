package change

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// unknown is a Skipped with what a base is compared by.
type unknown struct {
	Skipped
	// identity is the same for each version of an object, and content is "" unless the object alone says all that it does.
	identity, content string
}

func (r *reader) skip(object manifest.Object, why string) {
	what := object.Kind + "/" + object.Name
	if object.Name == "" {
		what = "this " + object.Kind
	}
	found := unknown{Skipped: Skipped{object.Kind, object.Name, object.File, fmt.Sprintf("%s: %s is not previewed: %s", object.Where(""), what, why)}}
	found.identity = fmt.Sprint(object.GroupKind, "/", object.Namespace, "/", object.Name)
	var tree any
	if object.Name != "" && object.Group+object.Kind != "Butane" && !isTemplated(object) && json.Unmarshal(object.JSON, &tree) == nil {
		content, _ := json.Marshal(tree)
		found.content = string(content)
	} else if object.Name == "" {
		found.identity += filepath.Base(object.File)
	}
	r.unknown = append(r.unknown, found)
}

const (
	byAController = "a controller turns it into changes to nodes only once it is applied"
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
	"MachineOSConfig.machineconfiguration.openshift.io": "it has a new OS image built, and the pool reboots into that",
	"PinnedImageSet.machineconfiguration.openshift.io":  "it has nodes pull images, and restarts their CRI-O",
	"PolicyGenTemplate.ran.openshift.io":                "it is a generator's input; " + renderIt,
	"PolicyGenerator.policy.open-cluster-management.io": "it is a generator's input; " + renderIt,
	manifest.Ignition.Kind:                              "put it under spec.config of a MachineConfig",
	manifest.JSONPatch.Kind:                             "what it patches is not known; name it in a kustomization.yaml, and give that folder with -k",
	manifest.Chart.Kind:                                 "the charts that it depends on are elsewhere; " + renderIt,
}

var (
	// clusterSettings are the kinds of config.openshift.io that end up in the operator's own configs.
	clusterSettings = []string{"Node", "Proxy", "APIServer", "FeatureGate", "Infrastructure", "ImagePolicy", "ClusterImagePolicy", "CRIOCredentialProviderConfig"}
	// operatorsOwn are the kinds of the operator's group that only it writes.
	operatorsOwn = []string{"ControllerConfig", "MachineConfigNode", "MachineOSBuild"}
	// readByOperator are the Secrets and ConfigMaps that it passes on to nodes.
	readByOperator = []string{
		"openshift-config/pull-secret", "openshift-config/user-ca-bundle", "openshift-config/cloud-provider-config",
		mco.Namespace + "/machine-config-osimageurl", mco.Namespace + "/image-registry-override-drain",
	}
	// nodeFields are those with which a kind that is otherwise harmless has MachineConfigs made.
	nodeFields = map[string]*regexp.Regexp{
		"Network.operator.openshift.io":              regexp.MustCompile(`"(migration|ipsecConfig)"\s*:\s*\{`),
		"ScanSetting.compliance.openshift.io":        regexp.MustCompile(`"auto(Apply|Update)Remediations"\s*:\s*true`),
		"ComplianceSuite.compliance.openshift.io":    regexp.MustCompile(`"auto(Apply|Update)Remediations"\s*:\s*true`),
		"ScanSettingBinding.compliance.openshift.io": regexp.MustCompile(`"default-auto-apply"`),
	}
	// mentions finds a manifest of such a kind within another object or a text. A rule of a role names the group, and no version.
	mentions = regexp.MustCompile(`(machineconfiguration|performance|tuned|sriovnetwork)\.openshift\.io/v\d|variant\W+openshift\b|` +
		`\b(Image(Digest|Tag)MirrorSet|ImageContentSourcePolicy|registrySources|nodeDisruptionPolicy)\b`)
	// inert kinds may hold any text.
	inert = []string{"ConfigMap", "Secret", "CustomResourceDefinition", "Application", "ApplicationSet", "AppProject", "ArgoCD", "PrometheusRule",
		"ValidatingAdmissionPolicy", "Event", "ClusterServiceVersion"}
	// transforms matches the fields of a Kustomization that make its output differ from its files.
	transforms = regexp.MustCompile(`"(patches\w*|replacements|transformers|generators|helmCharts|components|namePrefix|nameSuffix|commonLabels|labels)"\s*:`)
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
	case nodeKinds[kind.String()] != "":
		return nodeKinds[kind.String()]
	case kind.Group == configv1.GroupName && slices.Contains(clusterSettings, kind.Kind), field != nil && field.Match(object.JSON),
		kind.Group == "" && slices.Contains(readByOperator, object.Namespace+"/"+object.Name):
		return fmt.Sprintf("the operator makes configs of it only once it is applied; pause the pool, apply it, and read %s before you unpause",
			client.MCO("diff pool/NAME"))
	case kind.Group == cluster.Configs.Group && !slices.Contains(operatorsOwn, kind.Kind):
		return "check the spelling of its kind; if that is right, what it does to nodes is not known"
	case isKustomization(object) && (transforms.Match(object.JSON) || object.File == "standard input"):
		return "it changes the files beside it; give its folder with -k"
	case kind.Group != cluster.Configs.Group && kind.Kind != "" && !slices.Contains(inert, kind.Kind) && !isKustomization(object) && mentionsNodeKinds(object.JSON):
		return "it carries or names objects that change nodes; give those in files of their own"
	}
	return ""
}

func mentionsNodeKinds(text []byte) bool {
	// Few texts get past this, and it is many times quicker.
	return (bytes.Contains(text, []byte("openshift")) || bytes.Contains(text, []byte("MirrorSet"))) && mentions.Match(text)
}

func isKustomization(object manifest.Object) bool {
	return (object.Kind == "Kustomization" || object.Kind == "Component") && (object.Group == "" || object.Group == "kustomize.config.k8s.io")
}

var placeholder = regexp.MustCompile(`\{\{|\$\{|\$\(\w+\)`)

// isTemplated does not look into the spec of a MachineConfig, whose units and files have such marks of their own.
func isTemplated(object manifest.Object) bool {
	var parts struct {
		Metadata struct{ Name, Labels json.RawMessage }
		Spec     json.RawMessage
	}
	_ = json.Unmarshal(object.JSON, &parts)
	if object.Kind == mco.KindConfig || !isPreviewed(object) {
		parts.Spec = nil
	}
	return placeholder.Match(slices.Concat(parts.Metadata.Name, parts.Metadata.Labels, parts.Spec))
}

var (
	kindLine    = regexp.MustCompile(`(?m)^kind:\s*["']?([^\s"']*)`)
	versionLine = regexp.MustCompile(`(?m)^apiVersion:\s*["']?([^\s"']*)`)
	// emits matches an action in the first column that writes text, which may be a whole object.
	emits = regexp.MustCompile(`(?m)^\{\{-?\s*(include|template|toYaml|tpl|\.|\$\w*\s*[-|}.])`)
)

// mayRenderNodeKinds is false only of a template whose objects are plainly of other kinds.
func mayRenderNodeKinds(template manifest.Object) bool {
	kinds, versions := kindLine.FindAllSubmatch(template.Text, -1), versionLine.FindAllSubmatch(template.Text, -1)
	for i, match := range kinds {
		kind, version := string(match[1]), ""
		if len(versions) == len(kinds) {
			version = string(versions[i][1])
		}
		object := manifest.Object{GroupKind: schema.FromAPIVersionAndKind(version, kind).GroupKind(), JSON: template.Text}
		named := slices.ContainsFunc(readByOperator, func(name string) bool { return bytes.Contains(template.Text, []byte(" "+filepath.Base(name))) })
		if kind == "" || placeholder.MatchString(kind) || isPreviewed(object) || isWrapper(object) || named || whyNotPreviewed(advice.Client{}, object) != "" {
			return true
		}
	}
	name := filepath.ToSlash(template.File)
	inChart := strings.Contains("/"+name, "/templates/") && !strings.HasPrefix(filepath.Base(name), "_")
	onlyInert := len(kinds) > 0 && !slices.ContainsFunc(kinds, func(match [][]byte) bool { return !slices.Contains(inert, string(match[1])) })
	return (mentionsNodeKinds(template.Text) && !onlyInert) || ((inChart || len(kinds) > 0) && emits.Match(template.Text))
}
