//go:build linux

package nodes

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const detached = " --yes --detach --plugin-image localhost/oc-mco:dev "

// loadPlugin puts the plugin's image on the control plane. After the test, no rights of a workload may be left.
func loadPlugin(c harness.Cluster) {
	for _, node := range []string{"master-0", "master-1", "master-2"} {
		archive, err := os.Open(harness.Bin("lab-images", "oc-mco.tar"))
		harness.Must(c.T, err)
		load, err := c.Console(c.Ctx(), node, "sh", "-c", "ctr -n k8s.io images ls -q | grep -q /oc-mco: || ctr -n k8s.io images import -")
		harness.Must(c.T, err)
		load.Stdin = archive
		harness.Must(c.T, errors.Join(load.Run(), archive.Close()))
	}
	c.T.Cleanup(func() {
		c.Kubectl("delete jobs,deployments --all -n oc-mco --cascade=foreground").Succeeds()
		c.Eventually(func() error {
			if left := c.Kubectl("get clusterrolebindings -o name -l oc-mco/unattended").Succeeds().Out(); left != "" {
				return errors.New("left: " + left)
			}
			return nil
		})
		c.ForgetRollouts()
	})
}

// isFinishedByItsJob needs the Job to lose a pod, by a reboot or by what it does meanwhile.
func isFinishedByItsJob(c harness.Cluster, line, rebooted string, meanwhile func()) {
	c.T.Helper()
	boots := c.CountReboots()
	job := harness.Decode[rollout.Result](c.T, c.OC(line+" -o json"+detached).Succeeds().Out()).Rollout.Job
	c.OC(line + detached).Succeeds("job/" + job + " drives it")
	c.OC(line+" --yes").Fails("job/"+job+" drives revision 1", "--take-over")
	meanwhile()

	c.OC("mco rollout status -w"+c.As("look")).Succeeds("Revision 1: succeeded", "job-name="+job)
	c.Kubectl("wait -n oc-mco --for condition=Complete job/" + job).Succeeds()
	harness.Equal(c.T, "reboots", boots(), rebooted)
	ended, err := c.Core.BatchV1().Jobs("oc-mco").Get(c.Ctx(), job, metav1.GetOptions{})
	harness.Must(c.T, err)
	harness.Equal(c.T, "it lost a pod", ended.Status.Failed > 0, true)
	c.NothingHeld()
}

func TestADetachedRolloutOutlivesTheEvictionOfItsDriver(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	// That is faster than the operator, which goes one node at a time.
	t.Cleanup(func() { c.OC("mco rollout undo --yes --max-unavailable 2").Succeeds() })
	start := "mco rollout start -f " + harness.File(t, "change.yaml", lab.FileConfig("70-rollout-detached", "worker", "/etc/detached", "yes"))
	c.OC(start+" --yes --detach --plugin-image "+agentImage).Fails("job", "No rollout was started")
	harness.Equal(t, "left by a wrong image", c.Kubectl("get jobs,mc -A -o name --ignore-not-found -l oc-mco/lease").Succeeds().Out(), "")
	harness.Equal(t, "applied with a wrong image", c.Config("70-rollout-detached") != nil, false)

	isFinishedByItsJob(c, start, "worker-0 worker-1", func() { c.Kubectl("delete pods -n oc-mco --all").Succeeds() })
	harness.Equal(t, "the file", c.On("worker-0", "cat /etc/detached")+c.On("worker-1", "cat /etc/detached"), "yesyes")
	c.NothingLeft()
}

func TestADetachedRestartOutlivesTheRebootUnderItsDriver(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	isFinishedByItsJob(c, "mco rollout restart pool/master --via daemon", "master-0 master-1 master-2", func() {})
}

func TestAJobKeepsAPauseAndIsSteeredFromAnywhere(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	start := "mco rollout start --manual -f " + harness.File(t, "change.yaml", lab.FileConfig("70-rollout-quiet", "worker", quietFile, "a: b"))
	// It begins on a workstation, and is then left to a Job.
	local := c.OC(start + " --yes")
	c.AwaitOutput(local, "promot")
	c.OC("mco rollout resume" + detached).Fails("--take-over")
	c.OC("mco rollout resume --take-over" + detached).Succeeds("drives it")
	local.Fails("another run took over")

	c.OC("mco rollout pause").Succeeds()
	c.OC("mco rollout promote").Succeeds()
	state := func() rollout.Rollout {
		return harness.Decode[rollout.Rollout](t, c.OC("mco rollout status -o json").Exits(1).Out())
	}
	first, watcher := state().Driver, c.OC("mco rollout status -w")
	c.Kubectl("delete pods -n oc-mco --all").Succeeds()
	c.Eventually(func() error {
		if now := state(); now.Driver == first {
			harness.Equal(t, "the state between two pods", now.State, rollout.Paused)
			return errors.New("no other pod drives it")
		}
		return nil
	})
	harness.Equal(t, "state and progress under the next pod", fmt.Sprint(state().State, state().Passed), "paused1")
	c.OC("mco rollout resume").Succeeds()
	watcher.Succeeds("has to start another pod", "Revision 1: succeeded")
}

func TestAJobUndoesAFailureThatItCanReach(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	change := harness.File(t, "change.yaml", lab.FileConfig("70-rollout-quiet", "worker", quietFile, "a: b"))
	old := c.Target("worker")
	c.OC("mco rollout start --soak 1h --on-failure undo --canary " + victim + detached + "-f " + change).Succeeds()
	c.Await(victim, lab.DoneOn(c.Target("worker")))
	c.Settle()
	wasReset := edit(c, 1)
	c.Kubectl("wait -n oc-mco --for condition=Complete --timeout 10m jobs --all").Succeeds()
	c.OC("mco rollout history").Succeeds("failed, undone by 2")
	harness.Equal(t, "the target", c.Target("worker"), old)
	wasReset()
	c.NothingHeld()
}

func TestTheNextPodUncordonsWhatAnAbortLeftRebooting(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	c.OC("mco rollout restart pool/master --via daemon" + detached).Succeeds()
	// No pod can follow the one that goes down with its node.
	c.Kubectl("taint nodes -l " + kube.NodeRole + "master closed:NoSchedule").Succeeds()
	c.Eventually(func() error {
		if said := c.OC("mco rollout status").Exits(1).Out(); !strings.Contains(said, "untolerated taint") {
			return errors.New(said)
		}
		return nil
	})
	c.OC("mco rollout resume --yes").Fails("--take-over")
	c.OC("mco rollout abort").Succeeds("was rebooting")
	c.Kubectl("taint nodes -l " + kube.NodeRole + "master closed-").Succeeds()
	c.Kubectl("wait -n oc-mco --for condition=Complete --timeout 10m jobs --all").Succeeds()
	c.NothingHeld()
}

func TestADeploymentServesTheRequestOfItsOwnNode(t *testing.T) {
	c := harness.Use(t, shared)
	loadPlugin(c)
	const install = "mco reset --requested --watch --via daemon --timeout 10m"
	c.OC(install+" --yes --detach --plugin-image localhost/absent:dev").Fails("ErrImageNeverPull", "No Deployment is left")
	objects := c.OC(install + detached + "--dry-run -o yaml").Succeeds().Out()
	c.Kubectl("apply --dry-run=server -f "+harness.File(t, "objects.yaml", objects)).Succeeds("deployment.apps/oc-mco-reset created",
		"serviceaccount/oc-mco-reset")
	c.OC(install + detached).Succeeds("deployment/oc-mco-reset serves")

	// The pod can report before its kubelet does.
	var own string
	c.Eventually(func() error {
		running, err := c.Core.CoreV1().Pods("oc-mco").List(c.Ctx(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
		if err != nil || len(running.Items) != 1 {
			return errors.Join(errors.New("not exactly one pod is running"), err)
		}
		own = running.Items[0].Spec.NodeName
		return nil
	})
	boots := c.CountReboots()
	annotate(c, own, reset.RequestKey, "true")
	c.Await(own, func(node *corev1.Node) bool { return node.Annotations[reset.RequestKey] == "" })
	outcome := harness.Decode[reset.Outcome](t, c.Node(own).Annotations[reset.OutcomeKey])
	harness.Equal(t, "the outcome, with "+outcome.Message, outcome.Result, reset.Succeeded)
	harness.Equal(t, "reboots", boots(), own)
	c.NothingHeld()
}

func TestAWatchOutlivesItsDebugNamespace(t *testing.T) {
	c := harness.Use(t, shared)
	watch := c.OC("mco reset --requested --watch --yes --via debug --timeout 10m")
	for _, node := range []string{"worker-0", "worker-1"} {
		annotate(c, node, reset.RequestKey, "true")
		c.AwaitOutput(watch, "node/"+node+": Succeeded")
		// That is what any other run does to one that is a day old.
		c.Kubectl("delete namespaces --wait=false -l oc-mco/debug").Succeeds("deleted")
	}
	harness.Must(t, watch.Process.Signal(os.Interrupt))
	watch.Succeeds()
}
