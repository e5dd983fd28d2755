package operator

import (
	"cmp"
	"context"
	"fmt"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// startRenderController looks at a pool when it changes, or the spec of a config that it owns or now selects.
// So it misses a config that is relabelled into the pool, or out of it.
func (o *Operator) startRenderController(ctx context.Context) {
	queue := kube.Work(ctx, "render", 2, o.onePool(o.render))
	o.pools.OnChange(queue.Later)
	o.configs.OnEvent(func(old, now *mcfgv1.MachineConfig) {
		if old != nil && now != nil && equality.Semantic.DeepEqual(old.Spec, now.Spec) {
			return
		}
		config := cmp.Or(now, old)
		for _, p := range o.pools.List() {
			if metav1.IsControlledBy(config, p) || kube.Selects(p.Spec.MachineConfigSelector, config.Labels) {
				queue.Later(p.Name)
			}
		}
	})
}

// render runs while paused, recreates only the present target, and never
// touches an older rendered config.
func (o *Operator) render(ctx context.Context, p *pool) error {
	if err := o.generatorsCompleted(p); err != nil {
		return err
	}
	controller, err := o.MCO.ControllerConfigs().Get(ctx, "machine-config-controller", metav1.GetOptions{})
	if err != nil {
		return err
	}
	defaults := o.cluster.RenderDefaults
	defaults.Release, defaults.OSImage = controller.Annotations[ondisk.ReleaseVersionKey], controller.Spec.BaseOSContainerImage
	rendered, sources, err := o.merge(p, defaults)
	status := p.Status.DeepCopy()
	if err != nil {
		setCondition(status, mcfgv1.MachineConfigPoolRenderDegraded, true, "", fmt.Sprintf("Failed to render configuration for pool %s: %v", p.Name, err))
		return o.saveStatus(ctx, p, status)
	}
	if err := o.store(ctx, p, rendered); err != nil {
		return err
	}
	target := mcfgv1.MachineConfigPoolStatusConfiguration{ObjectReference: corev1.ObjectReference{Name: rendered.Name}, Source: sources}
	if !equality.Semantic.DeepEqual(p.Spec.Configuration, target) {
		p.Spec.Configuration = target
		_, err := o.MCO.MachineConfigPools().Update(ctx, p, metav1.UpdateOptions{})
		return err
	}
	setCondition(status, mcfgv1.MachineConfigPoolRenderDegraded, false, "", "")
	return o.saveStatus(ctx, p, status)
}

func (o *Operator) merge(p *pool, defaults mco.RenderDefaults) (*mco.Config, []corev1.ObjectReference, error) {
	var sources []*mco.Config
	var references []corev1.ObjectReference
	for _, config := range o.configs.List() {
		if kube.Selects(p.Spec.MachineConfigSelector, config.Labels) {
			sources = append(sources, kube.ForRules(config))
			references = append(references, corev1.ObjectReference{APIVersion: mcfgv1.GroupVersion.String(), Kind: "MachineConfig", Name: config.Name})
		}
	}
	rendered, err := mco.Render(p.Name, sources, defaults, mco.RenderRulesOf(defaults.Release))
	if err != nil {
		return nil, nil, err
	}
	if old, found := o.configs.Get(p.Spec.Configuration.Name); found && old.Name != rendered.Name {
		if err := kube.Reconcilable(kube.ForRules(old), rendered); err != nil {
			return nil, nil, fmt.Errorf("reconciliation failed: %w", err)
		}
	}
	return rendered, references, nil
}

func (o *Operator) store(ctx context.Context, p *pool, rendered *mco.Config) error {
	existing, found := o.configs.Get(rendered.Name)
	if !found {
		config := &mcfgv1.MachineConfig{ObjectMeta: rendered.ObjectMeta, Spec: rendered.Spec}
		config.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p, mcfgv1.GroupVersion.WithKind("MachineConfigPool"))}
		_, err := o.MCO.MachineConfigs().Create(ctx, config, metav1.CreateOptions{})
		return err
	}
	if kube.ForRules(existing).HoldsContentOf(rendered.Name) {
		return nil
	}
	existing = existing.DeepCopy()
	existing.Spec = rendered.Spec
	_, err := o.MCO.MachineConfigs().Update(ctx, existing, metav1.UpdateOptions{})
	return err
}
