package mco

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The pools that the operator treats specially.
const (
	MasterPool  = "master"
	WorkerPool  = "worker"
	ArbiterPool = "arbiter"
)

// RolloutKey is on a pool that a rollout has paused, and holds the revision.
const RolloutKey = "oc-mco/rollout"

// SyncKey is on a pool that was changed only to have the operator sync it.
const SyncKey = "oc-mco/sync"

// Pool is a MachineConfigPool.
type Pool = mcfgv1.MachineConfigPool

// PoolFor finds the pool of a node with these labels. The error says why there is none.
func PoolFor(nodeLabels map[string]string, pools []*Pool) (*Pool, error) {
	return assignerOf(pools).poolFor(nodeLabels)
}

// ErrSeveralPools matches the error of a node that more than one custom pool selects.
// The operator updates it from none, and from 4.19 its daemon is Degraded.
var ErrSeveralPools = errors.New("the operator allows one")

// InSeveralPools fails if more than one custom pool selects a node with these labels.
func InSeveralPools(nodeLabels map[string]string, pools []*Pool) error {
	if _, err := PoolFor(nodeLabels, pools); errors.Is(err, ErrSeveralPools) {
		return err
	}
	return nil
}

// assigner has parsed the pools' selectors once, for many nodes.
type assigner struct {
	pools     []*Pool
	selectors []labels.Selector
}

func assignerOf(pools []*Pool) assigner {
	a := assigner{pools: pools}
	for _, pool := range pools {
		a.selectors = append(a.selectors, parseSelector(pool.Spec.NodeSelector))
	}
	return a
}

// PoolsSelecting gives a function that lists the pools which select a node with some labels. It has parsed their selectors, for many nodes.
func PoolsSelecting(pools []*Pool) func(nodeLabels map[string]string) []*Pool {
	a := assignerOf(pools)
	return func(nodeLabels map[string]string) (selecting []*Pool) {
		for i, pool := range a.pools {
			if a.selectors[i].Matches(labels.Set(nodeLabels)) {
				selecting = append(selecting, pool)
			}
		}
		return selecting
	}
}

func (a assigner) poolFor(nodeLabels map[string]string) (*Pool, error) {
	if WindowsLabels(nodeLabels) {
		return nil, errors.New("it runs Windows, which the operator does not manage")
	}
	var master, worker, custom *Pool
	var customs []string
	for i, pool := range a.pools {
		switch {
		case !a.selectors[i].Matches(labels.Set(nodeLabels)):
		case Custom(pool):
			custom, customs = pool, append(customs, pool.Name)
		case pool.Name == MasterPool:
			master = pool
		case pool.Name == WorkerPool:
			worker = pool
		}
	}
	if len(customs) > 1 {
		return nil, fmt.Errorf("it belongs to %d custom pools (%s), and %w", len(customs), strings.Join(customs, ", "), ErrSeveralPools)
	} else if pool := cmp.Or(master, custom, worker); pool != nil {
		return pool, nil
	}
	return nil, errors.New("no pool selects it")
}

// Custom is true of arbiter too, when it comes to assigning nodes.
func Custom(pool *Pool) bool { return pool.Name != MasterPool && pool.Name != WorkerPool }

// RequiredForUpgrade reports a pool that an upgrade waits for, and so hangs on if it is paused.
func RequiredForUpgrade(pool *Pool) bool {
	_, labelled := pool.Labels["operator.machineconfiguration.openshift.io/required-for-upgrade"]
	return labelled || pool.Name == MasterPool || pool.Name == ArbiterPool
}

// ConditionOf is the zero value unless the condition is true of the pool, which may be nil.
func ConditionOf(pool *Pool, kind mcfgv1.MachineConfigPoolConditionType) mcfgv1.MachineConfigPoolCondition {
	if pool != nil {
		for _, condition := range pool.Status.Conditions {
			if condition.Type == kind && condition.Status == corev1.ConditionTrue {
				return condition
			}
		}
	}
	return mcfgv1.MachineConfigPoolCondition{}
}

// BehindSince is when the pool ceased to be updated, or zero.
func BehindSince(pool *Pool) time.Time {
	for _, condition := range pool.Status.Conditions {
		if condition.Type == mcfgv1.MachineConfigPoolUpdated && condition.Status == corev1.ConditionFalse {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

// MaxUnavailable is how many of a pool's nodes may be out at once.
func MaxUnavailable(pool *Pool, nodes int) int {
	if pool.Spec.MaxUnavailable == nil || pool.Name == ArbiterPool {
		return 1
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(pool.Spec.MaxUnavailable, nodes, false)
	if err != nil {
		return 1
	}
	return max(limit, 1)
}

// ServedConfig is what the config server gives a new machine of the pool. It
// hands out the target only once some node has updated to it.
func ServedConfig(pool *Pool) string {
	if pool.Status.UpdatedMachineCount > 0 {
		return pool.Spec.Configuration.Name
	}
	return pool.Status.Configuration.Name
}

// JoiningLabels is what a node that has the given labels must add for the pool
// to select it.
func JoiningLabels(pool *Pool, have map[string]string) (map[string]string, error) {
	selector, err := metav1.LabelSelectorAsSelector(pool.Spec.NodeSelector)
	if err != nil || pool.Spec.NodeSelector == nil || selector.Empty() {
		return nil, fmt.Errorf("pool/%s has no usable nodeSelector, so it selects no node", pool.Name)
	}
	requirements, _ := selector.Requirements()
	add := map[string]string{}
	for _, requirement := range requirements {
		if requirement.Matches(labels.Set(have)) {
			continue
		}
		key, values := requirement.Key(), requirement.ValuesUnsorted()
		if value, taken := have[key]; taken {
			return nil, fmt.Errorf("pool/%s selects nodes by %q, which the label %s=%s contradicts", pool.Name, requirement.String(), key, value)
		}
		if len(values) > 1 {
			return nil, fmt.Errorf("pool/%s selects nodes by %q, which allows several values; set the label yourself", pool.Name, requirement.String())
		}
		add[key] = strings.Join(values, "")
	}
	all := labels.Merge(have, add)
	if !selector.Matches(all) {
		return nil, fmt.Errorf("pool/%s selects nodes by %q, which adding %s does not satisfy", pool.Name, selector, slices.Sorted(maps.Keys(add)))
	}
	return add, nil
}

// BlamesPause reports whether the machine-config operator is Degraded over a pool that it requires, as a pause makes it.
// It does not always say paused: a source that was deleted is reported as not found.
func BlamesPause(condition configv1.ClusterOperatorStatusCondition, pool string) bool {
	return condition.Reason == "RequiredPoolsFailed" && slices.Contains(strings.Fields(strings.ReplaceAll(condition.Message, "'", " ")), pool)
}

// LeavingLabels lists the labels by which a pool selects a node, but for the cluster's own roles.
func LeavingLabels(pool *Pool, have map[string]string) (keys []string) {
	selector, err := metav1.LabelSelectorAsSelector(pool.Spec.NodeSelector)
	if err != nil {
		return nil
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		// The kubelet would only set its own again.
		domain, _, _ := strings.Cut(requirement.Key(), "/")
		kubelets := strings.HasSuffix(domain, "kubernetes.io") && domain != "node-role.kubernetes.io"
		own := slices.Contains([]string{RoleLabel(WorkerPool), RoleLabel(MasterPool), RoleLabel("control-plane")}, requirement.Key())
		if labels.Set(have).Has(requirement.Key()) && !own && !kubelets {
			keys = append(keys, requirement.Key())
		}
	}
	return keys
}
