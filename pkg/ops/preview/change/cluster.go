package change

import (
	"context"
	"fmt"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// present is the cluster, as far as a change needs it.
type present struct {
	effects.Cluster
	gaps cluster.Gaps
	// objects has those that a change may name, by Ref.
	objects map[string]*mco.Object
	// unread says why a kind could not be listed, and unserved has those that the cluster lacks.
	unread   map[string]error
	unserved map[string]bool
}

// readCluster takes the kinds and the MachineConfigs that a change names.
func readCluster(ctx context.Context, c *cluster.Cluster, kinds, names []string) (p *present, err error) {
	p = &present{objects: map[string]*mco.Object{}, unread: map[string]error{}, unserved: map[string]bool{}}
	p.Bodies, p.Partial = map[string]*mco.Config{}, c.Offline()
	if p.Snapshot, err = c.PartialSnapshot(ctx, &p.gaps, cluster.Pools, cluster.Configs, cluster.Nodes); err != nil {
		return nil, err
	} else if !p.Captured.Pools {
		return nil, fmt.Errorf("this needs the pools (%s); %s", p.gaps.Why(cluster.Pools.Resource), p.gaps.Advice(c.Advice))
	}
	if err := p.readConfigs(ctx, c, slices.Concat(names, p.SourceNames(p.Pools...))); err != nil {
		return nil, err
	}
	for _, pool := range p.Pools {
		p.add(cluster.Pools, pool)
	}
	if slices.Contains(kinds, mco.KindNode) {
		for _, node := range p.Nodes {
			p.add(cluster.Nodes, node.Node)
		}
	}
	p.readOthers(ctx, c, kinds)
	// The self-check shows whether a render could do without these.
	p.Defaults, _ = c.RenderDefaults(ctx)
	p.Streams, _ = c.Streams(ctx)
	p.gaps.Note(cluster.UnreadOfLayering(p.Layering), p.LayeringUnread)
	if len(p.OSConfigs) == 0 && p.LayeringUnread != nil {
		p.unread[mco.KindOSConfig], p.LayeredUnread = p.LayeringUnread, !c.Offline()
	}
	for _, config := range p.OSConfigs {
		p.add(cluster.OSConfigs, config)
	}
	p.Policy, err = c.Policy(ctx)
	if !c.Offline() {
		p.gaps.Note(cluster.MachineConfigurations.Resource, err)
	}
	if knobs, err := cluster.Get[operatorv1.MachineConfiguration](ctx, c, cluster.MachineConfigurations, "", "cluster"); err == nil {
		p.OwnPolicy = &knobs.Spec.NodeDisruptionPolicy
	}
	p.Tolerated, err = c.ToleratedChanges(ctx)
	p.gaps.Note(cluster.MachineConfigurations.Resource, err)
	return p, ctx.Err()
}

func (p *present) add(kind cluster.Kind, typed any) {
	// It came from JSON.
	object, _ := mco.As[mco.Object](typed)
	object.TypeMeta = kind.TypeMeta()
	p.objects[mco.Ref(kind.Name, object.Name)] = object
}

func (p *present) readConfigs(ctx context.Context, c *cluster.Cluster, names []string) error {
	for _, pool := range p.Pools {
		names = append(names, pool.Spec.Configuration.Name)
	}
	for _, node := range p.Nodes {
		names = append(names, node.Current())
	}
	configs, err := c.ConfigsNamed(ctx, p.Snapshot, names)
	for _, config := range configs {
		p.Bodies[config.Name], p.objects[config.Name] = config, config.Object()
	}
	return err
}

// readOthers always reads the kinds that can keep a pool from rendering, and the rest only for a change to them.
func (p *present) readOthers(ctx context.Context, c *cluster.Cluster, changed []string) {
	changes := func(kinds ...string) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(changed, kind) })
	}
	kinds := slices.Clone(mco.PerPoolKinds)
	if changes(mco.RegistryKinds...) {
		kinds = append(kinds, mco.RegistryKinds...)
		p.ReleaseImage = releaseImage(ctx, c)
	}
	if changes(mco.KindMachineConfiguration) {
		kinds = append(kinds, mco.KindMachineConfiguration)
	}
	lists, failures := make([][]*mco.Object, len(kinds)), make([]error, len(kinds))
	var group errgroup.Group
	for i, kind := range kinds {
		group.Go(func() error {
			lists[i], failures[i] = cluster.List[mco.Object](ctx, c, cluster.ChangeKind(kind), "")
			return nil
		})
	}
	_ = group.Wait()
	for i, name := range kinds {
		kind, err := cluster.ChangeKind(name), failures[i]
		if p.unserved[name] = apierrors.IsNotFound(err); err != nil && !p.unserved[name] {
			p.Unread, p.unread[name] = append(p.Unread, name), err
			// Offline files hold no trace of a kind that has no objects, so the rules tell from the configs whether any are missing.
			if !c.Offline() {
				p.gaps.Note(kind.Resource, err)
			}
		}
		for _, object := range lists[i] {
			object.TypeMeta = kind.TypeMeta()
			p.objects[mco.Ref(name, object.Name)], p.Objects = object, append(p.Objects, object)
		}
	}
}

// releaseImage is "" if it cannot be read, which the rules then say.
func releaseImage(ctx context.Context, c *cluster.Cluster) string {
	if version, err := cluster.Get[configv1.ClusterVersion](ctx, c, cluster.ClusterVersions, "", "version"); err == nil && version.Status.Desired.Image != "" {
		return version.Status.Desired.Image
	} else if controller, err := cluster.Get[mcfgv1.ControllerConfig](ctx, c, cluster.ControllerConfigs, "", "machine-config-controller"); err == nil {
		return controller.Spec.ReleaseImage
	}
	return ""
}
