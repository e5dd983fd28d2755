package mco

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// The kinds that a change may hold.
const (
	KindConfig               = "MachineConfig"
	KindPool                 = "MachineConfigPool"
	KindNode                 = "Node"
	KindMachineConfiguration = "MachineConfiguration"
	KindOSConfig             = "MachineOSConfig"
	KindKubeletConfig        = "KubeletConfig"
	KindRuntimeConfig        = "ContainerRuntimeConfig"
	KindDigestMirrorSet      = "ImageDigestMirrorSet"
	KindTagMirrorSet         = "ImageTagMirrorSet"
	KindContentSourcePolicy  = "ImageContentSourcePolicy"
	KindImage                = "Image"
)

// The kinds from which the operator generates MachineConfigs: one for each object and pool, or one from all the objects.
var (
	PerPoolKinds  = []string{KindKubeletConfig, KindRuntimeConfig}
	RegistryKinds = []string{KindDigestMirrorSet, KindTagMirrorSet, KindContentSourcePolicy, KindImage}
)

// Generates reports whether the operator makes MachineConfigs from objects of the kind.
func Generates(kind string) bool {
	return slices.Contains(PerPoolKinds, kind) || slices.Contains(RegistryKinds, kind)
}

// Object is an object of any kind, with its spec as written.
type Object struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec,omitempty"`
	Status            json.RawMessage `json:"status,omitempty"`
}

// Object is nil for nil.
func (c *Config) Object() *Object {
	if c == nil {
		return nil
	}
	return &Object{TypeMeta: metav1.TypeMeta{APIVersion: mcfgv1.GroupVersion.String(), Kind: KindConfig}, ObjectMeta: c.ObjectMeta, Spec: c.RawSpec}
}

// As converts an object from one Go type to another.
func As[T any](object any) (*T, error) {
	converted := new(T)
	data, err := json.Marshal(object)
	if err != nil {
		return converted, err
	}
	return converted, kjson.Unmarshal(data, converted)
}

// SpecOf is for an object that the API server has taken or would take, so that it decodes.
func SpecOf[T any](object *Object) (spec T) {
	_ = kjson.Unmarshal(object.Spec, &spec)
	return spec
}

// Digest covers what a render depends on, however it is spelt, and no field that the API server would drop. It is "" for nil.
func (o *Object) Digest() string {
	if o == nil {
		return ""
	}
	switch o.Kind {
	case KindConfig:
		return digest(o.Labels, SpecOf[mcfgv1.MachineConfigSpec](o))
	case KindPool:
		return digest(o.Labels, SpecOf[mcfgv1.MachineConfigPoolSpec](o))
	case KindOSConfig:
		return digest(o.Labels, OSConfigSpecOf(o))
	case KindKubeletConfig:
		return digest(o.Labels, SpecOf[mcfgv1.KubeletConfigSpec](o))
	case KindRuntimeConfig:
		return digest(o.Labels, withoutZeroSizes(SpecOf[mcfgv1.ContainerRuntimeConfigSpec](o)))
	case KindDigestMirrorSet:
		return digest(o.Labels, SpecOf[configv1.ImageDigestMirrorSetSpec](o))
	case KindTagMirrorSet:
		return digest(o.Labels, SpecOf[configv1.ImageTagMirrorSetSpec](o))
	case KindContentSourcePolicy:
		return digest(o.Labels, SpecOf[operatorv1alpha1.ImageContentSourcePolicySpec](o))
	case KindImage:
		return digest(o.Labels, SpecOf[configv1.ImageSpec](o))
	}
	return digest(o.Labels, o.Spec)
}

// OSConfigSpecOf fills in what the API server does.
func OSConfigSpecOf(object *Object) mcfgv1.MachineOSConfigSpec {
	spec := SpecOf[mcfgv1.MachineOSConfigSpec](object)
	for i, file := range spec.Containerfile {
		spec.Containerfile[i].ContainerfileArch = cmp.Or(file.ContainerfileArch, mcfgv1.NoArch)
	}
	return spec
}

// withoutZeroSizes leaves out what older controllers add when they write the object.
func withoutZeroSizes(spec mcfgv1.ContainerRuntimeConfigSpec) mcfgv1.ContainerRuntimeConfigSpec {
	if settings := spec.ContainerRuntimeConfig; settings != nil {
		for _, size := range []**resource.Quantity{&settings.LogSizeMax, &settings.OverlaySize} {
			if *size != nil && (*size).IsZero() {
				*size = nil
			}
		}
	}
	return spec
}

// Ref names an object in a record: a MachineConfig by its name alone, and any other as Kind/name.
func Ref(kind, name string) string { return strings.TrimPrefix(kind+"/"+name, KindConfig+"/") }

// SplitRef is the inverse of Ref.
func SplitRef(ref string) (kind, name string) {
	if kind, name, found := strings.Cut(ref, "/"); found {
		return kind, name
	}
	return KindConfig, ref
}

// Mention names an object in a message.
func Mention(kind, name string) string {
	if kind == KindPool {
		kind = "pool"
	}
	return strings.ToLower(kind) + "/" + name
}

// Edit is one object before and after a change. Live is nil if the cluster has none or it is not known, and Wanted for a deletion.
type Edit struct {
	Kind, Name   string
	Live, Wanted *Object
	// File holds it, or held it in the base. Document is the object as it was written there, and Where gives FILE:LINE of a field.
	File     string
	Document json.RawMessage
	Where    func(field string) string
}

// Ref names it in a record.
func (e Edit) Ref() string { return Ref(e.Kind, e.Name) }

func (e Edit) String() string { return Mention(e.Kind, e.Name) }

// Place names a field in the user's own file, or the whole object for "".
func (e Edit) Place(field string) string {
	place := e.String()
	if e.Where != nil {
		place = e.Where(field) + ": " + place
	}
	return strings.TrimSuffix(place+": "+field, ": ")
}

// ChangesSpec is stricter than a Digest, since a controller may tell an empty list from none.
func (e Edit) ChangesSpec() bool {
	if e.Kind == KindOSConfig && e.Live != nil && e.Wanted != nil {
		return digest(nil, OSConfigSpecOf(e.Live)) != digest(nil, OSConfigSpecOf(e.Wanted))
	}
	return e.Live == nil || e.Wanted == nil || !reflect.DeepEqual(SpecOf[any](e.Live), SpecOf[any](e.Wanted))
}

// Alters reports whether the labels or the spec change.
func (e Edit) Alters() bool { return e.Live.Digest() != e.Wanted.Digest() }

// InOrderOfWrites deletes a generating object before another is made, which may get the names of its configs.
func InOrderOfWrites(a, b Edit) int {
	turn := func(e Edit) int {
		if Generates(e.Kind) && e.Wanted == nil {
			return 0
		}
		return 1
	}
	return cmp.Or(turn(a)-turn(b), cmp.Compare(a.Ref(), b.Ref()))
}

// ChangesTrustedCA reports an edit of Image/cluster that daemons write to their nodes at once, without a render.
func (e Edit) ChangesTrustedCA() bool {
	return e.Kind == KindImage && e.Live != nil && e.Wanted != nil &&
		SpecOf[configv1.ImageSpec](e.Live).AdditionalTrustedCA != SpecOf[configv1.ImageSpec](e.Wanted).AdditionalTrustedCA
}
