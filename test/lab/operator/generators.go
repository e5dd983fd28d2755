package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

var generatingResources = map[string]schema.GroupVersionResource{
	mco.KindKubeletConfig:       mcfgv1.GroupVersion.WithResource("kubeletconfigs"),
	mco.KindRuntimeConfig:       mcfgv1.GroupVersion.WithResource("containerruntimeconfigs"),
	mco.KindImage:               {Group: "config.openshift.io", Version: "v1", Resource: "images"},
	mco.KindDigestMirrorSet:     {Group: "config.openshift.io", Version: "v1", Resource: "imagedigestmirrorsets"},
	mco.KindTagMirrorSet:        {Group: "config.openshift.io", Version: "v1", Resource: "imagetagmirrorsets"},
	mco.KindContentSourcePolicy: {Group: "operator.openshift.io", Version: "v1alpha1", Resource: "imagecontentsourcepolicies"},
}

// startGenerators stands in for the kubelet config controller even beside the operator's own programs, in which that one does not start.
func (o *Operator) startGenerators(ctx context.Context) {
	o.generating = map[string]kube.Cache[*unstructured.Unstructured]{}
	for kind, resource := range generatingResources {
		o.generating[kind] = kube.WatchAny(ctx, o.Dynamic.Resource(resource))
	}
	kinds := []string{mco.KindKubeletConfig}
	if o.cluster.Programs == nil {
		kinds = mco.PerPoolKinds
		queue := kube.Work(ctx, "registries", 1, o.syncRegistries)
		for _, kind := range mco.RegistryKinds {
			o.generating[kind].OnChange(func(string) { queue.Later("cluster") })
		}
	}
	for _, kind := range kinds {
		o.generating[kind].OnChange(kube.Work(ctx, kind, 1, func(ctx context.Context, name string) error { return o.generate(ctx, kind, name) }).Add)
	}
}

func (o *Operator) objectsOf(kinds ...string) (objects []*mco.Object) {
	for _, kind := range kinds {
		for _, cached := range o.generating[kind].List() {
			object, _ := mco.As[mco.Object](cached.Object)
			objects = append(objects, object)
		}
	}
	return objects
}

func (o *Operator) forRules(objects []*mco.Object) generated.Cluster {
	c := generated.Cluster{Release: o.cluster.Release, Pools: o.pools.List(), Configs: map[string]*mco.Config{}, Objects: objects}
	for _, config := range o.configs.List() {
		c.Configs[config.Name] = kube.ForRules(config)
	}
	return c
}

// generatorsCompleted keeps a pool from rendering, without a word on the pool.
func (o *Operator) generatorsCompleted(p *pool) error {
	for _, object := range o.objectsOf(mco.PerPoolKinds...) {
		selector, err := metav1.LabelSelectorAsSelector(mco.SpecOf[mcfgv1.KubeletConfigSpec](object).MachineConfigPoolSelector)
		if err != nil || (selector.Matches(labels.Set(p.Labels)) && generated.Unaccepted(object) != "") {
			return errors.Join(fmt.Errorf("%s has not completed", object.Kind), err)
		}
	}
	return nil
}

// generate is one sync of a KubeletConfig or ContainerRuntimeConfig.
func (o *Operator) generate(ctx context.Context, kind, name string) error {
	client := o.Dynamic.Resource(generatingResources[kind])
	stored, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	object, _ := mco.As[mco.Object](stored.Object)
	if object.DeletionTimestamp != nil && len(object.Finalizers) > 0 {
		if err := o.MCO.MachineConfigs().Delete(ctx, object.Finalizers[0], metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		stored.SetFinalizers(object.Finalizers[1:])
		_, err := client.Update(ctx, stored, metav1.UpdateOptions{})
		return err
	} else if generated.Unaccepted(object) == "" {
		return nil
	}
	result := generated.Predict(o.forRules(o.objectsOf(kind)), []mco.Edit{{Kind: kind, Name: name, Wanted: object}}, o.pools.List())
	failures := slices.Collect(maps.Values(result.Unknown))
	for _, rejection := range result.Rejected {
		failures = append(failures, rejection.Message)
	}
	for _, configName := range slices.Sorted(maps.Keys(result.Written)) {
		if _, named := stored.GetAnnotations()[generated.SuffixKey]; !named {
			// The operator drops every other annotation here.
			_, suffix, _ := strings.Cut(configName[strings.LastIndex(configName, "-generated-")+len("-generated-"):], "-")
			stored.SetAnnotations(map[string]string{generated.SuffixKey: suffix})
		}
		if !slices.Contains(stored.GetFinalizers(), configName) {
			stored.SetFinalizers(append(stored.GetFinalizers(), configName))
		}
		if stored, err = client.Update(ctx, stored, metav1.UpdateOptions{}); err != nil {
			return err
		} else if err := o.storeGenerated(ctx, result.Written[configName].Config, stored); err != nil {
			return err
		}
	}
	condition := map[string]any{"type": "Success", "status": "True", "message": "Success"}
	if len(failures) > 0 {
		condition = map[string]any{"type": "Failure", "status": "True", "message": "Error: " + failures[0]}
	}
	stored.Object["status"] = map[string]any{"observedGeneration": stored.GetGeneration(), "conditions": []any{condition}}
	if _, err := client.UpdateStatus(ctx, stored, metav1.UpdateOptions{}); err != nil || len(failures) == 0 {
		return err
	}
	return errors.New(failures[0])
}

// syncRegistries does nothing without Image/cluster, and on an error leaves the configs as they are.
func (o *Operator) syncRegistries(ctx context.Context, _ string) error {
	image, found := o.generating[mco.KindImage].Get("cluster")
	if !found {
		return nil
	}
	var edits []mco.Edit
	for _, object := range o.objectsOf(mco.RegistryKinds...) {
		edits = append(edits, mco.Edit{Kind: object.Kind, Name: object.Name, Wanted: object})
	}
	cluster := o.forRules(nil)
	maps.DeleteFunc(cluster.Configs, func(name string, _ *mco.Config) bool { return strings.HasSuffix(name, "-generated-registries") })
	result := generated.Predict(cluster, edits, cluster.Pools)
	if len(result.Rejected)+len(result.Unknown) > 0 {
		return fmt.Errorf("could not update registries config: %v %v", result.Rejected, result.Unknown)
	}
	for _, role := range []string{mco.MasterPool, mco.WorkerPool} {
		name := "99-" + role + "-generated-registries"
		config := result.Written[name].Config
		if config == nil {
			config = &mco.Config{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{ondisk.RoleKey: role}}}
			config.Spec.Config.Raw = []byte(`{"ignition":{"version":"3.5.0"}}`)
		}
		if err := o.storeGenerated(ctx, config, image); err != nil {
			return err
		}
	}
	return nil
}

func (o *Operator) storeGenerated(ctx context.Context, made *mco.Config, owner *unstructured.Unstructured) error {
	config := &mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: made.Name, Labels: made.Labels}, Spec: made.Spec}
	config.Annotations = map[string]string{ondisk.GeneratedByKey: o.cluster.ControllerVersion}
	config.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	existing, err := o.MCO.MachineConfigs().Get(ctx, made.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = o.MCO.MachineConfigs().Create(ctx, config, metav1.CreateOptions{})
	} else if err == nil && !equality.Semantic.DeepEqual(existing.Spec, config.Spec) {
		config.ResourceVersion = existing.ResourceVersion
		_, err = o.MCO.MachineConfigs().Update(ctx, config, metav1.UpdateOptions{})
	}
	return err
}
