package cluster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// DebugLabel marks our debug pods and their namespaces, whose names start with DebugPrefix.
const (
	DebugLabel  = "oc-mco/debug"
	DebugPrefix = "oc-mco-debug-"
)

// UnattendedLabel marks the pods in which the plugin itself runs. Our drain spares them, or a run would call off
// the drain of its own node for ever. The daemon's drain or the reboot ends them, once there is no going back.
const UnattendedLabel = "oc-mco/unattended"

// DrainPermissions are what a cordon and Drain need.
var DrainPermissions = slices.Concat(Nodes.Permissions("", "patch"), Pods.Permissions("", "list", "get", "create/eviction"), DaemonSets.Permissions("", "get"))

// Drain empties a cordoned node as the operator would: it honours PDBs, and deletes unmanaged pods and emptyDir data.
// It waits for as long as ctx lasts, and tells stuck what holds it up. It leaves a NotReady node alone, since its pods could not finish.
func (c *Cluster) Drain(ctx context.Context, node mco.Node, report, stuck func(string)) error {
	if !node.Ready() {
		return nil
	}
	helper := &drain.Helper{
		Ctx: ctx, Client: forDrain{Clients: c.Core}, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
		AdditionalFilters: []drain.PodFilter{spareOurs}, EvictErrorRetryDelay: 2 * time.Second, Out: io.Discard, ErrOut: io.Discard,
		OnPodDeletionOrEvictionFinished: func(pod *corev1.Pod, _ bool, err error) {
			if err == nil {
				report("evicted pod " + pod.Namespace + "/" + pod.Name)
			}
		},
	}
	finished := make(chan error, 1)
	go func() { finished <- runDrain(helper, node.Name, stuck) }()
	obstacles := ""
	for patience := time.Second; ; patience = min(2*patience, 30*time.Second) {
		select {
		case err := <-finished:
			if err == nil || obstacles == "" || ctx.Err() == nil {
				return err
			}
			return fmt.Errorf("%s; add a replica, move the pod or relax its budget", obstacles)
		case <-time.After(patience):
			if now := c.obstacles(helper, node.Name); now != "" && now != obstacles {
				obstacles = now
				stuck(obstacles)
			}
		}
	}
}

// spareOurs does not go by a label alone, which anyone can put on a pod. Only an admin can run one in the host's PID namespace.
func spareOurs(pod corev1.Pod) drain.PodDeleteStatus {
	_, debugs := pod.Labels[DebugLabel]
	_, drives := pod.Labels[UnattendedLabel]
	if (debugs && pod.Spec.HostPID && strings.HasPrefix(pod.Namespace, DebugPrefix)) || (drives && pod.Namespace == OwnNamespace) {
		return drain.MakePodDeleteStatusSkip()
	}
	return drain.MakePodDeleteStatusOkay()
}

// runDrain tries again as the operator would. The helper flattens its errors, so a refusal cannot be told by its type.
func runDrain(helper *drain.Helper, node string, report func(string)) error {
	var first sync.Once
	policy := retry.Policy{
		If: func(err error) bool {
			return !strings.Contains(err.Error(), "is forbidden") && !strings.Contains(err.Error(), "Unauthorized")
		},
		Delay: helper.EvictErrorRetryDelay, MaxDelay: helper.EvictErrorRetryDelay,
		OnRetry: func(err error, _ time.Duration) { first.Do(func() { report("draining again after: " + err.Error()) }) },
	}
	return policy.Do(helper.Ctx, func(context.Context) error { return drain.RunNodeDrain(helper, node) })
}

// obstacles is only for messages, so it gives "" if it cannot find out.
func (c *Cluster) obstacles(helper *drain.Helper, node string) string {
	remaining, problems := helper.GetPodsForDeletion(node)
	if len(problems) > 0 {
		return ""
	}
	pdbs, err := List[policyv1.PodDisruptionBudget](helper.Ctx, c, PDBs, "")
	if err != nil {
		return ""
	}
	var obstacles []string
	budgets := mco.BudgetsOf(pdbs)
	for _, pod := range remaining.Pods() {
		if obstacle, found := budgets.ObstacleTo(&pod, c.Now()); found {
			obstacles = append(obstacles, obstacle.String())
		}
	}
	slices.Sort(obstacles)
	return strings.Join(obstacles, "; ")
}
