package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Layering reads the objects of image mode. A cluster without a MachineOSConfig has no build that matters, so it is asked only once.
func (c *Cluster) Layering(ctx context.Context) (l mco.Layering) {
	var configsErr, buildsErr error
	l.OSConfigs, configsErr = List[mco.OSConfig](ctx, c, OSConfigs, "")
	if len(l.OSConfigs) > 0 || c.Offline() {
		l.OSBuilds, buildsErr = List[mco.OSBuild](ctx, c, OSBuilds, "")
	}
	// The kinds came with 4.18.
	if configsErr != nil && !apierrors.IsNotFound(configsErr) {
		l.LayeringUnread = configsErr
	} else if len(l.OSConfigs) > 0 {
		l.LayeringUnread = buildsErr
	}
	l.LayeringKnown = l.LayeringUnread == nil
	return l
}

// UnreadOfLayering names the kind that LayeringUnread is about.
func UnreadOfLayering(l mco.Layering) string {
	if len(l.OSConfigs) > 0 {
		return OSBuilds.Resource
	}
	return OSConfigs.Resource
}

// Streams is nil unless the cluster chooses the OS of its pools by stream.
func (c *Cluster) Streams(ctx context.Context) (*mco.Streams, error) {
	streams, err := Get[mcfgv1.OSImageStream](ctx, c, OSImageStreams, "", "cluster")
	if Absent(err) {
		return nil, nil
	} else if err != nil || len(streams.Status.AvailableStreams) == 0 {
		return nil, err
	}
	return (*mco.Streams)(&streams.Status), nil
}

// Policy reads the node disruption policy in force, which is nil before 4.17.
func (c *Cluster) Policy(ctx context.Context) (*mco.Policy, error) {
	knobs, err := Get[operatorv1.MachineConfiguration](ctx, c, MachineConfigurations, "", "cluster")
	if err != nil {
		return nil, err
	}
	if policy := &knobs.Status.NodeDisruptionPolicyStatus.ClusterPolicies; len(policy.Files)+len(policy.Units)+len(policy.SSHKey.Actions) > 0 {
		return policy, nil
	}
	return nil, nil
}

// Disruption is what a node goes through between two rendered configs, under the policy in force. It fetches each once.
func (c *Cluster) Disruption(ctx context.Context, from, to string) (mco.Disruption, error) {
	find, _ := c.disruptions.LoadOrStore([2]string{from, to}, sync.OnceValues(func() (mco.Disruption, error) {
		old, oldErr := c.configAt(ctx, from, "")
		next, nextErr := c.configAt(ctx, to, "")
		policy, err := c.Policy(ctx)
		if Absent(err) {
			err = nil
		}
		if err = errors.Join(oldErr, nextErr, err); err != nil {
			return mco.Disruption{}, err
		}
		return mco.DisruptionOf(old, next, *cmp.Or(policy, new(mco.BuiltInPolicy(next.Release()))))
	}))
	disruption, err := find.(func() (mco.Disruption, error))()
	if err != nil {
		c.disruptions.Delete([2]string{from, to})
	}
	return disruption, err
}

// Version reads the ClusterVersion.
func (c *Cluster) Version(ctx context.Context) (*configv1.ClusterVersion, error) {
	return Get[configv1.ClusterVersion](ctx, c, ClusterVersions, "", "version")
}

// Upgrading reports whether the cluster is moving to another version.
func (c *Cluster) Upgrading(ctx context.Context) (bool, error) {
	version, err := c.Version(ctx)
	if err != nil {
		return false, err
	}
	return mco.Upgrading(version), nil
}

// ToleratedChanges lists the storage sections that may differ without making a config irreconcilable.
func (c *Cluster) ToleratedChanges(ctx context.Context) ([]operatorv1.IrreconcilableValidationOverridesStorage, error) {
	knobs, err := Get[operatorv1.MachineConfiguration](ctx, c, MachineConfigurations, "", "cluster")
	if Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return knobs.Spec.IrreconcilableValidationOverrides.Storage, nil
}

// RenderDefaults reads what the ControllerConfig adds to a render.
func (c *Cluster) RenderDefaults(ctx context.Context) (mco.RenderDefaults, error) {
	controller, err := Get[mcfgv1.ControllerConfig](ctx, c, ControllerConfigs, "", "machine-config-controller")
	if err != nil {
		return mco.RenderDefaults{}, err
	}
	return mco.RenderDefaults{
		OSImage: controller.Spec.BaseOSContainerImage, ExtensionsImage: controller.Spec.BaseOSExtensionsContainerImage,
		Release: controller.Annotations[ondisk.ReleaseVersionKey],
	}, nil
}
