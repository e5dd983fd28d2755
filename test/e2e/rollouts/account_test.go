//go:build unix

package rollouts

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

const (
	detached  = "mco rollout start --yes --detach --plugin-image localhost/oc-mco:dev "
	asAccount = " --as system:serviceaccount:oc-mco:oc-mco-rollout "
)

// handOver starts a detached rollout. Simulated nodes run no pods, so it runs the Job's command line here, as the Job's account.
func handOver(c harness.Cluster, flags string) (job *batchv1.Job, pod *harness.Process) {
	c.T.Helper()
	c.T.Cleanup(func() { c.Kubectl("delete jobs --all -n oc-mco").Succeeds() })
	workstation := c.OC(detached + flags)
	c.Eventually(func() error {
		jobs, err := c.Core.BatchV1().Jobs("oc-mco").List(c.Ctx(), metav1.ListOptions{})
		if err != nil || len(jobs.Items) == 0 {
			return errors.Join(err, errors.New("no Job after: "+workstation.Said()))
		}
		job = &jobs.Items[0]
		return nil
	})
	pod = runPod(c, job)
	workstation.Succeeds("drives it")
	return job, pod
}

func runPod(c harness.Cluster, job *batchv1.Job) *harness.Process {
	return c.OC("mco" + asAccount + strings.Join(job.Spec.Template.Spec.Containers[0].Args, " "))
}

func awaitNoRights(c harness.Cluster) {
	c.T.Helper()
	c.Eventually(func() error {
		if left := c.Kubectl("get clusterrolebindings,clusterroles,rolebindings,roles -n oc-mco -o name").Succeeds().Out(); strings.Contains(left,
			"oc-mco-rollout") {
			return errors.New("some are left in " + left)
		}
		return nil
	})
}

func TestAJobHasFewRightsAndOnlyWhileItLasts(t *testing.T) {
	c := use(t)
	// The first release left this.
	c.Kubectl("create clusterrolebinding oc-mco-change-for-oc-mco-rollout --clusterrole cluster-admin --serviceaccount oc-mco:oc-mco-rollout").Succeeds()
	job, pod := handOver(c, "--manual --max-unavailable 100% -f "+change(c, "worker", "a"))
	harness.Equal(t, "where it may run", fmt.Sprint(job.Spec.Template.Spec.NodeSelector), "map[kubernetes.io/os:linux node-role.kubernetes.io/master:]")
	for _, right := range []string{"get secrets -n kube-system", "delete secrets -n openshift-machine-api", "list configmaps -n kube-system",
		"create machineconfigs"} {
		c.Kubectl("auth can-i "+right+asAccount).Exits(1, "no")
	}
	owner := c.Kubectl("get clusterrolebinding oc-mco-" + job.Name + " -o jsonpath={.metadata.ownerReferences[0].kind}").Succeeds().Out()
	harness.Equal(t, "what the binding goes with at the latest", owner, "Namespace")

	// An eviction leaves the rights to the next pod.
	c.AwaitOutput(pod, "promot")
	harness.Must(t, pod.Process.Signal(syscall.SIGTERM))
	pod.Fails("interrupted")
	pod = runPod(c, job)
	c.OC("mco rollout promote").Succeeds()
	pod.Succeeds()
	harness.Equal(t, "the nodes that were moved", aimedAt(c, "worker"), workers)
	awaitNoRights(c)
	runPod(c, job).Succeeds("has no rights, so it ends")
}

func TestADeletedJobTakesItsRightsAlong(t *testing.T) {
	c := use(t)
	job, pod := handOver(c, "--manual -f "+change(c, "worker", "a"))
	c.AwaitOutput(pod, "promot")
	c.Kubectl("delete job -n oc-mco " + job.Name).Succeeds()
	harness.Must(t, pod.Process.Signal(syscall.SIGTERM))
	pod.Fails("interrupted")
	awaitNoRights(c)
	c.OC("mco rollout abort").Succeeds()
}

func TestAJobThatCouldNotUnpauseIsNeverStarted(t *testing.T) {
	c := use(t)
	c.Deny("machineconfiguration.openshift.io", "machineconfigpools", "request.userInfo.username.startsWith('system:serviceaccount:oc-mco:')",
		"annotate mcp worker a=b --as system:serviceaccount:oc-mco:any --as-group system:masters")
	workstation := c.OC(detached + "-f " + change(c, "worker", "a"))
	c.AwaitOutput(workstation, "No rollout was started")
	workstation.Fails("serviceaccount/oc-mco-rollout could not do the work", "unpause pool/worker", "this cluster is managed")
	harness.Equal(t, "paused, and applied", fmt.Sprint(c.Pool("worker").Spec.Paused, c.Config("70-rollout-worker") != nil), "false false")
	awaitNoRights(c)
}

func TestAJobThatIsToUndoAFailureHasTheRightsToDoSo(t *testing.T) {
	c := use(t)
	old := c.Target("worker")
	blockDrain(c)
	_, pod := handOver(c, "--on-failure undo --skip-check ssh --node-timeout 2s --canary worker-1 -f "+change(c, "worker", "a"))
	pod.Succeeds()
	c.OC("mco rollout history").Succeeds("failed, undone by 2")
	harness.Equal(t, "the target", c.Target("worker"), old)
	awaitNoRights(c)
}
