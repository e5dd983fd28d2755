package operator

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// A test works the builder through its MachineOSConfig.
const (
	// BuildsWait is an annotation that holds a build up for as long as it is there.
	BuildsWait = "lab/builds-wait"
	// FailingStep fails the build of a Containerfile that has it.
	FailingStep = "RUN false"
)

// builder stands in for the machine-os-builder. It runs no Job, and its images are only digests.
type builder struct {
	*Operator
	// seen has the generation of each MachineOSConfig at the last look. The real one acts on the event, and in the end drops one that fails.
	seen map[string]int64
}

func (o *Operator) startBuilder(ctx context.Context) {
	o.osConfigs = kube.Watch(ctx, o.MCO.RESTClient(), "machineosconfigs", &mcfgv1.MachineOSConfig{}, fields.Everything())
	o.osBuilds = kube.Watch(ctx, o.MCO.RESTClient(), "machineosbuilds", &mcfgv1.MachineOSBuild{}, fields.Everything())
	queue := kube.Work(ctx, "builder", 1, builder{o, map[string]int64{}}.sync)
	all := func(string) {
		for _, config := range o.osConfigs.List() {
			queue.Later(config.Name)
		}
	}
	o.osConfigs.OnChange(all)
	o.osBuilds.OnChange(all)
	o.pools.OnChange(all)
}

func (b builder) sync(ctx context.Context, name string) error {
	config, err := b.MCO.MachineOSConfigs().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	p, err := b.MCO.MachineConfigPools().Get(ctx, config.Spec.MachineConfigPool.Name, metav1.GetOptions{})
	if err != nil || p.Status.Configuration.Name == "" {
		return err
	}
	current, found := b.osBuilds.Get(config.Annotations[kube.CurrentBuild])
	_, rebuild := config.Annotations[kube.Rebuild]
	// 4.21 does not look at a pool that has gone back to the config which it last finished.
	retargeted := p.Spec.Configuration.Name != p.Status.Configuration.Name ||
		(found && current.Spec.MachineConfig.Name != p.Spec.Configuration.Name && b.playsBefore("4.21"))
	due := rebuild || !found || retargeted || b.seen[string(config.UID)] != config.Generation
	// Only a build of its own is kept from a Degraded pool. The real one's reuseImageForNewMOSB does not ask.
	degraded := holds(p, mcfgv1.MachineConfigPoolNodeDegraded) || holds(p, mcfgv1.MachineConfigPoolRenderDegraded)
	if due && (!degraded || (found && !rebuild && b.keepsImage(config, p))) {
		if config, err = b.turnTo(ctx, config, p, rebuild); err != nil {
			return err
		}
	}
	b.seen[string(config.UID)] = config.Generation
	return b.advance(ctx, config, p)
}

func (o *Operator) playsBefore(release string) bool {
	return kube.PlaysBefore(release, o.pools, o.configs)
}

func holds(p *pool, kind mcfgv1.MachineConfigPoolConditionType) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c mcfgv1.MachineConfigPoolCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func buildIs(build *mcfgv1.MachineOSBuild, kind mcfgv1.BuildProgress) bool {
	return build != nil && meta.IsStatusConditionTrue(build.Status.Conditions, string(kind))
}

// turnTo makes the build of the pool's target and the present spec, or takes up the one that exists. It deletes those that have not succeeded.
func (b builder) turnTo(ctx context.Context, config *mcfgv1.MachineOSConfig, p *pool, rebuild bool) (*mcfgv1.MachineOSConfig, error) {
	inputs, err := json.Marshal([]any{p.Spec.Configuration, config.Spec})
	if err != nil {
		return nil, err
	}
	name, builds := fmt.Sprintf("%s-%.16x", config.Name, sha256.Sum256(inputs)), b.MCO.MachineOSBuilds()
	for _, other := range b.osBuilds.List() {
		superseded := other.Name != name && !buildIs(other, mcfgv1.MachineOSBuildSucceeded)
		if other.Spec.MachineOSConfig.Name == config.Name && (superseded || (rebuild && other.Name == config.Annotations[kube.CurrentBuild])) {
			if err := builds.Delete(ctx, other.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
	}
	pushSpec := string(config.Spec.RenderedImagePushSpec)
	_, err = builds.Create(ctx, &mcfgv1.MachineOSBuild{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(config, mcfgv1.GroupVersion.WithKind("MachineOSConfig"))},
			Labels: map[string]string{
				kube.Prefix + "target-machine-config-pool": p.Name, kube.Prefix + "rendered-machine-config": p.Spec.Configuration.Name,
				kube.Prefix + "machine-os-config": config.Name,
			},
		},
		Spec: mcfgv1.MachineOSBuildSpec{
			MachineConfig:         mcfgv1.MachineConfigReference{Name: p.Spec.Configuration.Name},
			MachineOSConfig:       mcfgv1.MachineOSConfigReference{Name: config.Name},
			RenderedImagePushSpec: mcfgv1.ImageTagFormat(repositoryOf(pushSpec) + ":" + name),
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	} else if config.Annotations[kube.CurrentBuild] == name && !rebuild {
		return config, nil
	}
	delete(config.Annotations, kube.Rebuild)
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, kube.CurrentBuild, name)
	return b.MCO.MachineOSConfigs().Update(ctx, config, metav1.UpdateOptions{})
}

func repositoryOf(tagged string) string { return tagged[:strings.LastIndex(tagged, ":")] }

// advance takes the current build one step further, or passes its outcome on.
func (b builder) advance(ctx context.Context, config *mcfgv1.MachineOSConfig, p *pool) error {
	if config.Annotations[kube.CurrentBuild] == "" {
		return nil
	}
	build, err := b.MCO.MachineOSBuilds().Get(ctx, config.Annotations[kube.CurrentBuild], metav1.GetOptions{})
	if err != nil {
		return err
	} else if err := b.reportBuild(ctx, p, build); err != nil {
		return err
	}
	fails := slices.ContainsFunc(config.Spec.Containerfile,
		func(file mcfgv1.MachineOSContainerfile) bool { return strings.Contains(file.Content, FailingStep) })
	switch _, waits := config.Annotations[BuildsWait]; {
	case buildIs(build, mcfgv1.MachineOSBuildSucceeded):
		return b.publish(ctx, config, build)
	case buildIs(build, mcfgv1.MachineOSBuildFailed), buildIs(build, mcfgv1.MachineOSBuildInterrupted), waits && buildIs(build, mcfgv1.MachineOSBuilding):
		return nil
	case len(build.Status.Conditions) == 0 && b.keepsImage(config, p):
		build.Status.DigestedImagePushSpec = config.Status.CurrentImagePullSpec
		setProgress(build, mcfgv1.MachineOSBuildSucceeded)
	case len(build.Status.Conditions) == 0:
		// The API keeps whole seconds, and wants the end after the start.
		build.Status.BuildStart = new(metav1.NewTime(time.Now().Add(-time.Second)))
		setProgress(build, mcfgv1.MachineOSBuildPrepared)
	case buildIs(build, mcfgv1.MachineOSBuildPrepared):
		setProgress(build, mcfgv1.MachineOSBuilding)
	case fails:
		build.Status.BuildEnd = new(metav1.Now())
		setProgress(build, mcfgv1.MachineOSBuildFailed)
	default:
		// No two builds give the same digest.
		image := fmt.Sprintf("%s@sha256:%x", repositoryOf(string(build.Spec.RenderedImagePushSpec)), sha256.Sum256([]byte(build.UID)))
		build.Status.BuildEnd, build.Status.DigestedImagePushSpec = new(metav1.Now()), mcfgv1.ImageDigestFormat(image)
		setProgress(build, mcfgv1.MachineOSBuildSucceeded)
	}
	_, err = b.MCO.MachineOSBuilds().UpdateStatus(ctx, build, metav1.UpdateOptions{})
	return err
}

// keepsImage compares only the two configs of the pool. So a Containerfile that changes while such an update waits is not built.
func (b builder) keepsImage(config *mcfgv1.MachineOSConfig, p *pool) bool {
	old, oldFound := b.configs.Get(p.Status.Configuration.Name)
	next, nextFound := b.configs.Get(p.Spec.Configuration.Name)
	return !b.playsBefore("4.20") && oldFound && nextFound && old.Name != next.Name && config.Status.CurrentImagePullSpec != "" &&
		old.Spec.OSImageURL == next.Spec.OSImageURL && old.Spec.KernelType == next.Spec.KernelType &&
		slices.Equal(old.Spec.Extensions, next.Spec.Extensions) && slices.Equal(old.Spec.KernelArguments, next.Spec.KernelArguments)
}

func setProgress(build *mcfgv1.MachineOSBuild, progress mcfgv1.BuildProgress) {
	for _, kind := range []mcfgv1.BuildProgress{
		mcfgv1.MachineOSBuildPrepared, mcfgv1.MachineOSBuilding, mcfgv1.MachineOSBuildFailed, mcfgv1.MachineOSBuildInterrupted, mcfgv1.MachineOSBuildSucceeded,
	} {
		condition := metav1.Condition{Type: string(kind), Status: metav1.ConditionFalse, Reason: string(kind), Message: "Build " + string(kind)}
		if kind == progress {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&build.Status.Conditions, condition)
	}
}

func (b builder) publish(ctx context.Context, config *mcfgv1.MachineOSConfig, build *mcfgv1.MachineOSBuild) error {
	if config.Status.CurrentImagePullSpec == build.Status.DigestedImagePushSpec && config.Status.MachineOSBuild.Name == build.Name {
		return nil
	}
	config.Status.CurrentImagePullSpec, config.Status.ObservedGeneration = build.Status.DigestedImagePushSpec, config.Generation
	config.Status.MachineOSBuild = &mcfgv1.ObjectReference{Name: build.Name, Group: mcfgv1.GroupName, Resource: "machineosbuilds"}
	_, err := b.MCO.MachineOSConfigs().UpdateStatus(ctx, config, metav1.UpdateOptions{})
	return err
}

// reportBuild degrades the pool for a failed build, from 4.20.
func (b builder) reportBuild(ctx context.Context, p *pool, build *mcfgv1.MachineOSBuild) error {
	failed, status := buildIs(build, mcfgv1.MachineOSBuildFailed), p.Status.DeepCopy()
	switch {
	case b.playsBefore("4.20") || failed == holds(p, mcfgv1.MachineConfigPoolImageBuildDegraded):
		return nil
	case failed:
		setCondition(status, mcfgv1.MachineConfigPoolImageBuildDegraded, true, "BuildFailed",
			fmt.Sprintf("Failed to build OS image for pool %s (MachineOSBuild: %s): Failed: Build Failed", p.Name, build.Name))
	default:
		setCondition(status, mcfgv1.MachineConfigPoolImageBuildDegraded, false, "BuildSucceeded", "")
	}
	return b.saveStatus(ctx, p, status)
}

// goal is where the node controller sends the nodes of a pool. It sends none while the image of a layered pool waits.
type goal struct {
	config, image  string
	layered, waits bool
}

// goalOf takes the first build of the target, which may be that of an earlier Containerfile. From 4.21 the current one comes before it.
func (o *Operator) goalOf(p *pool) goal {
	g, configs := goal{config: p.Spec.Configuration.Name}, o.osConfigs.List()
	i := slices.IndexFunc(configs, func(config *mcfgv1.MachineOSConfig) bool { return config.Spec.MachineConfigPool.Name == p.Name })
	if i < 0 {
		return g
	}
	var ours *mcfgv1.MachineOSBuild
	for _, build := range o.osBuilds.List() {
		preferred := build.Name == configs[i].Annotations[kube.CurrentBuild] && !o.playsBefore("4.21")
		if build.Spec.MachineOSConfig.Name == configs[i].Name && build.Spec.MachineConfig.Name == g.config && (ours == nil || preferred) {
			ours = build
		}
	}
	g.layered, g.image = true, string(configs[i].Status.CurrentImagePullSpec)
	g.waits = !buildIs(ours, mcfgv1.MachineOSBuildSucceeded) || string(ours.Status.DigestedImagePushSpec) != g.image
	return g
}

// isSetOn reports whether a node has been told to go there.
func (g goal) isSetOn(node *corev1.Node) bool {
	image, hasImage := node.Annotations[kube.DesiredImage]
	return node.Annotations[kube.DesiredConfig] == g.config && hasImage == g.layered && image == g.image
}
