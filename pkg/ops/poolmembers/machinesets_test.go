package poolmembers

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestPlansWithTaintsAndMachineSets(t *testing.T) {
	with := func(run func(context.Context, *ops.Cluster, Options) (*Result, error), options Options) pooltest.Command {
		return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
			options.Pool, options.ChangeOptions = "infra", o
			_, err := run(ctx, c, options)
			return err
		}
	}
	taint := func(effect corev1.TaintEffect) []corev1.Taint { return []corev1.Taint{{Key: "a", Effect: effect}} }
	tainted := pooltest.Worker("infra-0", pooltest.Role("infra"), func(n *corev1.Node) { n.Spec.Taints = taint(corev1.TaintEffectNoSchedule) })
	set := func(replicas int, patches ...string) []any {
		return []any{pooltest.UserData("infra-user-data", "infra", ""),
			pooltest.Set("set-b", replicas, append(patches, pooltest.Joins("infra"), pooltest.BootsFrom("infra-user-data"))...)}
	}
	deleting := with(Delete, Options{MachineSets: DeleteSets})
	golden.Assert(t, "taints-and-machinesets", pooltest.Plans(t,
		pooltest.Row("add by labels, with a taint",
			with(Add, Options{Selector: "node-role.kubernetes.io/worker", Taints: taint(corev1.TaintEffectNoSchedule)})),
		pooltest.Row("a taint that ends pods", with(Add, Options{Nodes: []string{"worker-0"}, Taints: taint(corev1.TaintEffectNoExecute)})),
		pooltest.Row("remove, with its taint", with(Remove, Options{Nodes: []string{"infra-0"}, Taints: taint(corev1.TaintEffectNoSchedule)}), tainted),
		pooltest.Row("back to worker", with(Delete, Options{MachineSets: SetsToWorker}), set(1)...),
		pooltest.Row("delete an empty set", deleting, set(0)...),
		pooltest.Row("one with replicas", deleting, set(1)...),
		pooltest.Row("one with a machine left", deleting, append(set(0), pooltest.Machine("b-0", "set-b", "infra-0"))...),
		pooltest.Row("one that is autoscaled", deleting,
			set(0, `{metadata: {annotations: {machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "3"}}}`)...),
		pooltest.Row("a misspelt fate", with(Delete, Options{MachineSets: "keep"})),
	))
}
