//go:build unix

package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// These stand in for the cluster version operator. Only the OS image and the release's name change.

var clusterVersions = schema.GroupVersionResource{Group: "config.openshift.io", Version: "v1", Resource: "clusterversions"}

func (l *Lab) patchVersion(ctx context.Context, status string, values ...any) error {
	version, err := l.Dynamic.Resource(clusterVersions).Get(ctx, "version", metav1.GetOptions{})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"status":{"observedGeneration":%d,%s}}`, version.GetGeneration(), fmt.Sprintf(status, values...))
	_, err = l.Dynamic.Resource(clusterVersions).Patch(ctx, "version", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (l *Lab) setProgressing(ctx context.Context, status string) error {
	return l.patchVersion(ctx, `"conditions":[{"type":"Progressing","status":%q,"lastTransitionTime":%q}]`, status, time.Now().UTC().Format(time.RFC3339))
}

func imageOf(what, version string) string {
	return fmt.Sprintf("registry.example.com/%s@sha256:%x", what, sha256.Sum256([]byte(version)))
}

// OfferUpgrade makes a version the one available update.
func (l *Lab) OfferUpgrade(ctx context.Context, version string) error {
	return l.patchVersion(ctx, `"availableUpdates":[{"version":%q,"image":%q}]`, version, imageOf("release", version))
}

// BeginUpgrade has the ClusterVersion say Progressing. The operator, which goes last, has not changed yet.
func (l *Lab) BeginUpgrade(ctx context.Context, version string) error {
	return errors.Join(l.patchVersion(ctx, `"availableUpdates":[],"desired":{"version":%q}`, version), l.setProgressing(ctx, "True"))
}

// FinishUpgrade gives the operator the new release, and waits for the master pool alone, as an upgrade does.
func (l *Lab) FinishUpgrade(ctx context.Context, version string) error {
	image := imageOf("os", version)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},"spec":{"baseOSContainerImage":%q}}`, ondisk.ReleaseVersionKey, version, image)
	if _, err := l.MCO.ControllerConfigs().Patch(ctx, "machine-config-controller", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	for _, role := range []string{"master", "worker"} {
		patch := fmt.Appendf(nil, `{"spec":{"osImageURL":%q}}`, image)
		if _, err := l.MCO.MachineConfigs().Patch(ctx, "00-"+role, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	err := kube.Until(ctx, func() error {
		for _, role := range []string{"master", "worker"} {
			pool, err := l.MCO.MachineConfigPools().Get(ctx, role, metav1.GetOptions{})
			if err != nil {
				return err
			}
			name := map[string]string{"master": pool.Status.Configuration.Name, "worker": pool.Spec.Configuration.Name}[role]
			if config, err := l.MCO.MachineConfigs().Get(ctx, name, metav1.GetOptions{}); err != nil || config.Spec.OSImageURL != image {
				return errors.Join(err, fmt.Errorf("pool %s has not reached %s", role, version))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.setProgressing(ctx, "False")
}
