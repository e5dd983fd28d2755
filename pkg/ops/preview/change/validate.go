package change

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// maxStoredSize is what etcd takes in one request.
const maxStoredSize = 3 << 19

// decoders check the types of an object's values, and find its unknown fields.
var decoders = map[string]func(manifest.Object) ([]lint.Remark, error){
	mco.KindConfig: decode[mcfgv1.MachineConfig], mco.KindPool: decode[mco.Pool], mco.KindNode: decode[corev1.Node],
	mco.KindMachineConfiguration: decode[operatorv1.MachineConfiguration], mco.KindImage: decode[configv1.Image],
	mco.KindKubeletConfig: decode[mcfgv1.KubeletConfig], mco.KindRuntimeConfig: decode[mcfgv1.ContainerRuntimeConfig],
	mco.KindDigestMirrorSet: decode[configv1.ImageDigestMirrorSet], mco.KindTagMirrorSet: decode[configv1.ImageTagMirrorSet],
	mco.KindContentSourcePolicy: decode[operatorv1alpha1.ImageContentSourcePolicy], mco.KindOSConfig: decode[mco.OSConfig],
}

func decode[T any](object manifest.Object) ([]lint.Remark, error) {
	_, err := cluster.Decode[T](object)
	return lint.UnknownFields[T](object.Kind, object.JSON), err
}

// validate refuses what the API server would, as far as that shows in the file alone.
func validate(object manifest.Object) ([]lint.Remark, error) {
	kind := cluster.ChangeKind(object.Kind)
	if slices.Contains([]string{mco.KindKubeletConfig, mco.KindRuntimeConfig, mco.KindNode}, kind.Name) {
		// These hold quantities. Their metadata may hold a short commit that reads like one.
		var parts struct{ Spec, Status json.RawMessage }
		_ = json.Unmarshal(object.JSON, &parts)
		if number := cmp.Or(lint.HugeNumber(parts.Spec), lint.HugeNumber(parts.Status)); number != "" {
			return nil, fmt.Errorf("%s: %.40s is out of range; give a quantity such as 500Mi", object.Where("spec"), number)
		}
	}
	remarks, err := decoders[kind.Name](object)
	if err != nil {
		return nil, err
	}
	for _, remark := range remarks {
		if strings.EqualFold(remark.Field, "kind") || strings.EqualFold(remark.Field, "apiVersion") {
			return nil, fmt.Errorf("%s: the fields are kind and apiVersion, with exactly that spelling", object.Where(remark.Field))
		}
	}
	written, _ := cluster.Decode[metav1.PartialObjectMetadata](object)
	// An item of a typed list has only its list's.
	if object.Group != kind.Group || (written.APIVersion != "" && written.APIVersion != kind.GroupVersion().String()) {
		return nil, fmt.Errorf("%s: a %s needs apiVersion: %s", object.Where("apiVersion"), object.Kind, kind.GroupVersion())
	} else if len(validation.IsDNS1123Subdomain(object.Name)) > 0 {
		return nil, fmt.Errorf("%s: the API would refuse metadata.name %q; use lower-case letters, digits, - and a dot", object.Where("metadata.name"),
			object.Name)
	} else if len(object.JSON) > maxStoredSize {
		return nil, fmt.Errorf("%s: the API would refuse %s, which is over the limit of 1.5 MiB; a config is no way to ship large files",
			object.Where(""), mco.Mention(kind.Name, object.Name))
	}
	metadata := field.NewPath("metadata")
	for _, problem := range slices.Concat(metavalidation.ValidateLabels(written.Labels, metadata.Child("labels")),
		apivalidation.ValidateAnnotations(written.Annotations, metadata.Child("annotations")),
		apivalidation.ValidateFinalizers(written.Finalizers, metadata.Child("finalizers")),
		apivalidation.ValidateOwnerReferences(written.OwnerReferences, metadata.Child("ownerReferences"))) {
		return nil, fmt.Errorf("%s: the API would refuse %w", object.Where(problem.Field), problem)
	}
	return remarks, nil
}

// refusal is the first field at which an object breaks the schema of its kind.
type refusal struct{ field, message string }

func (r *refusal) when(broken bool, field, format string, args ...any) {
	if broken && r.message == "" {
		*r = refusal{field, fmt.Sprintf(format, args...)}
	}
}

func oneOf[T ~string](r *refusal, field string, value T, allowed ...T) {
	r.when(!slices.Contains(allowed, value), field, "%q is not one of %q", value, slices.DeleteFunc(allowed, func(v T) bool { return v == "" }))
}

func unique(r *refusal, field string, values []string) {
	r.when(sets.New(values...).Len() < len(values), field, "it lists one value twice")
}

// checkSchema refuses what the API server would of an object after the merge.
func checkSchema(edit mco.Edit, release string) error {
	var r refusal
	object := edit.Wanted
	spec := mco.SpecOf[map[string]json.RawMessage](object)
	r.when(spec == nil && (mco.Generates(edit.Kind) || edit.Kind == mco.KindMachineConfiguration), "spec", "it is required")
	switch edit.Kind {
	case mco.KindConfig:
		r.when(len(spec["config"]) > 0 && spec["config"][0] != '{', "spec.config", "it must be a map")
	case mco.KindPool:
		pool := mco.SpecOf[mcfgv1.MachineConfigPoolSpec](object)
		checkSelector(&r, "spec.machineConfigSelector", pool.MachineConfigSelector)
		checkSelector(&r, "spec.nodeSelector", pool.NodeSelector)
	case mco.KindKubeletConfig:
		kubelet := mco.SpecOf[mcfgv1.KubeletConfigSpec](object)
		checkSelector(&r, "spec.machineConfigPoolSelector", kubelet.MachineConfigPoolSelector)
		r.when(len(spec["kubeletConfig"]) > 0 && spec["kubeletConfig"][0] != '{', "spec.kubeletConfig", "it must be a map")
		level := *cmp.Or(kubelet.LogLevel, new(int32))
		r.when((level < 0 || level > 10) && !mco.ReleaseBefore(release, "4.22"), "spec.logLevel", "it must be from 0 to 10")
		if profile := kubelet.TLSSecurityProfile; profile != nil {
			oneOf(&r, "spec.tlsSecurityProfile.type", profile.Type, "", "Old", "Intermediate", "Modern", "Custom")
			oneOf(&r, "spec.tlsSecurityProfile.custom.minTLSVersion", cmp.Or(profile.Custom, &configv1.CustomTLSProfile{}).MinTLSVersion,
				"", "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13")
		}
	case mco.KindRuntimeConfig:
		runtime := mco.SpecOf[mcfgv1.ContainerRuntimeConfigSpec](object)
		checkSelector(&r, "spec.machineConfigPoolSelector", runtime.MachineConfigPoolSelector)
		if r.when(runtime.ContainerRuntimeConfig == nil, "spec.containerRuntimeConfig", "it is required"); r.message == "" &&
			!mco.ReleaseBefore(release, "4.21") {
			oneOf(&r, "spec.containerRuntimeConfig.defaultRuntime", runtime.ContainerRuntimeConfig.DefaultRuntime, "", "crun", "runc")
		}
	case mco.KindDigestMirrorSet, mco.KindTagMirrorSet, mco.KindContentSourcePolicy:
		checkMirrors(&r, object, release)
	case mco.KindOSConfig:
		checkOSConfig(&r, edit, release)
	case mco.KindImage:
		checkRegistrySources(&r, mco.SpecOf[configv1.ImageSpec](object).RegistrySources, release)
	case mco.KindMachineConfiguration:
		checkPolicy(&r, mco.SpecOf[operatorv1.MachineConfigurationSpec](object).NodeDisruptionPolicy)
	}
	if r.message == "" {
		return nil
	}
	return fmt.Errorf("%s: the API would refuse this: %s", edit.Place(r.field), r.message)
}

func checkSelector(r *refusal, field string, selector *metav1.LabelSelector) {
	for i, requirement := range cmp.Or(selector, &metav1.LabelSelector{}).MatchExpressions {
		r.when(requirement.Key == "" || requirement.Operator == "", fmt.Sprintf("%s.matchExpressions[%d]", field, i), "it needs a key and an operator")
	}
}

func checkMirrors(r *refusal, object *mco.Object, release string) {
	// The old kind's schema checks next to nothing, and the controller rejects the rest.
	isSet := object.Kind != mco.KindContentSourcePolicy
	r.when(isSet && mco.ReleaseBefore(release, "4.13"), "kind", "the kind came with 4.13; use an ImageContentSourcePolicy")
	for _, rule := range generated.MirrorRules(object) {
		r.when(rule.Source == "", rule.Field, "it needs a source")
		if field, message := rule.Malformed(); isSet {
			r.when(message != "", field, "%s", message)
			oneOf(r, rule.Field+".mirrorSourcePolicy", rule.Policy, "", configv1.NeverContactSource, configv1.AllowContactingSource)
			unique(r, rule.Field+".mirrors", rule.Mirrors)
		}
	}
}

func checkRegistrySources(r *refusal, sources configv1.RegistrySources, release string) {
	const field = "spec.registrySources"
	search := sources.ContainerRuntimeSearchRegistries
	r.when(search != nil && len(search) == 0, field+".containerRuntimeSearchRegistries", "it cannot be empty; leave it out")
	unique(r, field+".containerRuntimeSearchRegistries", search)
	// On earlier releases the controller rejects these.
	if mco.ReleaseBefore(release, "4.23") {
		return
	}
	r.when(sources.AllowedRegistries != nil && sources.BlockedRegistries != nil, field, "it has both allowed and blocked registries; keep one list")
	for _, scope := range slices.Concat(sources.AllowedRegistries, sources.BlockedRegistries, sources.InsecureRegistries) {
		r.when(!generated.IsSource(scope), field, "%q is not a registry, a repository or a wildcard, without a scheme, tag or digest", scope)
	}
}

var unitName = regexp.MustCompile(`^[\w:.\\-]+\..*$`)

var unitType = regexp.MustCompile(`\.(service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$`)

func checkPolicy(r *refusal, policy operatorv1.NodeDisruptionPolicyConfig) {
	const field, mostRules, mostActions = "spec.nodeDisruptionPolicy", 50, 10
	checkUnit := func(field string, name operatorv1.NodeDisruptionPolicyServiceName) {
		r.when(!unitName.MatchString(string(name)) || !unitType.MatchString(string(name)), field, "%q is not the name of a unit, such as crio.service", name)
	}
	checkActions := func(field string, actions []operatorv1.NodeDisruptionPolicySpecAction) {
		r.when(actions == nil || len(actions) > mostActions, field, "it needs a list of up to %d actions", mostActions)
		for i, action := range actions {
			field := fmt.Sprintf("%s.actions[%d]", field, i)
			oneOf(r, field+".type", action.Type, "Reboot", "Drain", "Reload", "Restart", "DaemonReload", "None")
			r.when((action.Type == "Reboot" || action.Type == "None") && len(actions) > 1, field, "%s must be the only action", action.Type)
			r.when((action.Type == "Reload") != (action.Reload != nil), field, "the type Reload and the field reload go together")
			r.when((action.Type == "Restart") != (action.Restart != nil), field, "the type Restart and the field restart go together")
			if action.Reload != nil {
				checkUnit(field+".reload.serviceName", action.Reload.ServiceName)
			} else if action.Restart != nil {
				checkUnit(field+".restart.serviceName", action.Restart.ServiceName)
			}
		}
	}
	r.when(len(policy.Files) > mostRules || len(policy.Units) > mostRules, field, "it may have %d files and as many units", mostRules)
	var paths, units []string
	for i, rule := range policy.Files {
		paths = append(paths, rule.Path)
		r.when(rule.Path == "", fmt.Sprintf("%s.files[%d]", field, i), "it needs a path")
		checkActions(fmt.Sprintf("%s.files[%d]", field, i), rule.Actions)
	}
	for i, rule := range policy.Units {
		units = append(units, string(rule.Name))
		checkUnit(fmt.Sprintf("%s.units[%d].name", field, i), rule.Name)
		checkActions(fmt.Sprintf("%s.units[%d]", field, i), rule.Actions)
	}
	if policy.SSHKey.Actions != nil {
		checkActions(field+".sshkey", policy.SSHKey.Actions)
	}
	unique(r, field+".files", paths)
	unique(r, field+".units", units)
}
