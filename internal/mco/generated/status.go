package generated

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// builtInKey marks the pools that get a config for registries.
const builtInKey = "machineconfiguration.openshift.io/mco-built-in"

// Unaccepted is "" for a KubeletConfig or ContainerRuntimeConfig that lets its pools render, and otherwise follows its name in a sentence.
func Unaccepted(object *mco.Object) string {
	// The two kinds' conditions have the same fields.
	var status mcfgv1.KubeletConfigStatus
	if json.Unmarshal(object.Status, &status) != nil || len(status.Conditions) == 0 ||
		// Before 4.14 the status of a KubeletConfig has no generation.
		(status.ObservedGeneration != object.Generation && status.ObservedGeneration != 0) {
		return "has not been accepted yet"
	}
	last := status.Conditions[len(status.Conditions)-1]
	if last.Type == "Success" || (last.Type == "Accepted" && last.Status == corev1.ConditionTrue) {
		return ""
	}
	return "is rejected: " + strings.TrimPrefix(last.Message, "Error: ")
}

// HoldsRender is Unaccepted as the render controller of a release sees it. From 4.14 that also waits for a status without a generation, as an
// object may have kept from an earlier release.
func HoldsRender(object *mco.Object, release string) string {
	var status mcfgv1.KubeletConfigStatus
	_ = json.Unmarshal(object.Status, &status)
	if why := Unaccepted(object); why != "" || status.ObservedGeneration == object.Generation || mco.ReleaseBefore(release, "4.14") {
		return why
	}
	return fmt.Sprintf("is at generation %d, and its status has no observedGeneration", object.Generation)
}

// Reaches reports whether a pool's config depends on an object, which may be nil, or whether the object can keep it from rendering.
func Reaches(object *mco.Object, pool *mco.Pool, pools []*mco.Pool) bool {
	switch {
	case object == nil:
		return false
	case object.Kind == mco.KindConfig:
		return mco.Selects(pool.Spec.MachineConfigSelector, object.Labels)
	case object.Kind == mco.KindOSConfig:
		return mco.OSConfigSpecOf(object).MachineConfigPool.Name == pool.Name
	}
	return slices.ContainsFunc(pools, func(owner *mco.Pool) bool {
		gets := isBuiltIn(owner)
		if slices.Contains(mco.PerPoolKinds, object.Kind) {
			gets = holdsUp(object, owner) ||
				slices.ContainsFunc(object.Finalizers, func(name string) bool { return strings.HasPrefix(name, "99-"+owner.Name+"-generated-") })
		}
		return gets && SelectsRole(pool, owner.Name)
	})
}

// SelectsPool reports whether a KubeletConfig or ContainerRuntimeConfig, which may be nil, gets a config for the pool.
func SelectsPool(object *mco.Object, pool *mco.Pool) bool {
	return object != nil && mco.Selects(selectorOf(object), pool.Labels)
}

// SelectsRole reports whether a pool takes the configs that are generated for a role.
func SelectsRole(pool *mco.Pool, role string) bool {
	return mco.Selects(pool.Spec.MachineConfigSelector, map[string]string{ondisk.RoleKey: role})
}

func isBuiltIn(pool *mco.Pool) bool {
	value, found := pool.Labels[builtInKey]
	return found && value == ""
}
