package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// AdmitDeletion fails if deleting the machines would lose or strand a bound volume, or if the volumes cannot be read.
func (c *Cluster) AdmitDeletion(ctx context.Context, s *mco.Snapshot, deletion mco.Deletion) error {
	volumes, err := c.volumes(ctx)
	if err != nil {
		return fmt.Errorf("the volumes could not be read, so it is not known which would be lost: %w", err)
	}
	return s.AdmitDeletion(deletion, volumes)
}

func (c *Cluster) volumes(ctx context.Context) ([]mco.Volume, error) {
	listed, err := List[corev1.PersistentVolume](ctx, c, Volumes, "")
	if err != nil {
		return nil, err
	}
	volumes := make([]mco.Volume, len(listed))
	pods := map[string][]*corev1.Pod{}
	for i := range volumes {
		volume := &volumes[i]
		volume.PersistentVolume = listed[i]
		if !volume.Bound() || !volume.Unpinned() {
			continue
		}
		claim := volume.Spec.ClaimRef
		if _, read := pods[claim.Namespace]; !read {
			if pods[claim.Namespace], err = List[corev1.Pod](ctx, c, Pods, claim.Namespace); err != nil {
				return nil, err
			}
		}
		for _, pod := range pods[claim.Namespace] {
			if usesClaim(pod, claim.Name) {
				volume.UsedOn = append(volume.UsedOn, pod.Spec.NodeName)
			}
		}
	}
	return volumes, nil
}

func usesClaim(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	})
}
