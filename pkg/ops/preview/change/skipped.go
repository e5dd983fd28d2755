package change

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// nodeSettings are the kinds of config.openshift.io that end up in generated configs.
var nodeSettings = []string{"Node", "Proxy", "Image", "APIServer", "FeatureGate", "ImagePolicy", "ClusterImagePolicy"}

// operatorsOwn are the kinds of the operator's group that only it writes.
var operatorsOwn = []string{"ControllerConfig", "MachineConfigNode", "MachineOSBuild"}

var (
	// transforms matches the fields of a Kustomization that make its output differ from its files.
	transforms = regexp.MustCompile(`"(patches\w*|replacements|transformers|components|namePrefix|nameSuffix|commonLabels)"\s*:`)
	wrapped    = regexp.MustCompile(`machineconfiguration\.openshift\.io/v1|"(PerformanceProfile|machineConfigLabels)"`)
)

// insteadOfPreview says what to do about an object that changes nodes and cannot be previewed. It is "" for one that leaves nodes alone.
func insteadOfPreview(client advice.Client, object manifest.Object) string {
	kind := object.GroupKind
	viaController := fmt.Sprintf("the operator turns it into a MachineConfig only once it is applied; pause the pool, apply it, and read %s before you unpause",
		client.MCO("diff pool/NAME"))
	switch kind.Kind {
	case "KubeletConfig", "ContainerRuntimeConfig", "PerformanceProfile":
		return viaController + " (expect a reboot)"
	case "ImageDigestMirrorSet", "ImageTagMirrorSet", "ImageContentSourcePolicy":
		return viaController
	case "MachineOSConfig":
		return "it has a new OS image built, and the pool reboots into that"
	case "MachineConfiguration":
		return "the policy in force is used; apply this one first, since it touches no node"
	case manifest.Butane.Kind:
		return "convert it first: " + advice.Local("butane FILE").Into(client.MCO("preview -f -")).String()
	case manifest.Ignition.Kind:
		return "put it under spec.config of a MachineConfig"
	}
	switch {
	case kind.Group == configv1.GroupName && slices.Contains(nodeSettings, kind.Kind):
		return viaController
	case kind.Group == cluster.Configs.Group && !slices.Contains(operatorsOwn, kind.Kind):
		return "check the spelling of its kind; if that is right, what it does to nodes is not known"
	case kind.Kind == "Tuned" && bytes.Contains(object.JSON, []byte(`"machineConfigLabels"`)):
		return viaController + " (expect a reboot)"
	case kind.Kind == "Node" && kind.Group == "":
		return "its labels may move the node to another pool; the pool add-node command plans that"
	case kind.Kind == "Kustomization" && kind.Group != "kustomize.toolkit.fluxcd.io" && transforms.Match(object.JSON):
		return "it changes the files beside it; build it first: " + client.Kube("kustomize DIR").Into(client.MCO("preview -f -")).String()
	case (strings.HasSuffix(kind.Group, ".open-cluster-management.io") || kind.Group == "hive.openshift.io" || kind.Kind == "Template") &&
		wrapped.Match(object.JSON):
		return "it carries objects that change nodes; give those in files of their own"
	}
	return ""
}
