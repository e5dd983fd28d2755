//go:build linux

package nodes

import (
	"fmt"
	"path"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestDoctorShowsAFullDisk(t *testing.T) {
	c := harness.Use(t, shared)
	old, next := c.ChangePool("worker", true, lab.FileConfig("70-change", "worker", "/etc/attempt.conf", "new\n")+"  kernelArguments: [attempt=1]\n")
	c.On("worker-1", "touch "+daemon.OSStepFails)
	annotate(c, "worker-1", kube.DesiredConfig, next)
	finding := c.Diagnosed("node/worker-1", "os-update-failed pool-paused old-config-served", "the disk is full")
	c.Typed(finding.Remedy[0]).Succeeds("Avail")
	annotate(c, "worker-1", kube.DesiredConfig, old)
	c.Await("worker-1", lab.DoneOn(old))
	c.On("worker-1", "rm "+daemon.OSStepFails)
}

func TestDoctorNamesTheSourceOfAPathThatIsMountedOver(t *testing.T) {
	c := harness.Use(t, shared)
	c.On("worker-1", "mkdir -p "+path.Dir(quietFile)+"; touch "+quietFile+"; mount --bind "+quietFile+" "+quietFile)
	old, next := c.Change(true, quietFile, "new\n")
	annotate(c, "worker-1", kube.DesiredConfig, next)
	finding := c.Diagnosed("node/worker-1", "node-update-failed pool-paused old-config-served", "a mount point", "comes from machineconfig/70-change")
	c.Typed(finding.Remedy[0]).Succeeds("device or resource busy")
	c.On("worker-1", "umount "+quietFile)
	c.Await("worker-1", lab.DoneOn(next))
	c.Revert(old)
	annotate(c, "worker-1", kube.DesiredConfig, old)
	c.Await("worker-1", lab.DoneOn(old))
	// The daemon may have put back the empty file that it found.
	c.On("worker-1", "rm -f "+quietFile)
}

// operatorPod runs a script under the name of one of the operator's programs, which the lab runs outside the cluster.
func operatorPod(name, script string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: %[2]s}, spec: {strategy: {type: Recreate}, selector: {matchLabels: {k8s-app: %[1]s}},
  template: {metadata: {labels: {k8s-app: %[1]s}}, spec: {nodeName: master-0, hostNetwork: true, terminationGracePeriodSeconds: 0,
    containers: [{name: %[1]s, image: %[3]q, command: [sh, -c, %[4]q]}]}}}}
`, name, kube.OperatorNamespace, kube.ToolsImage, script)
}

func TestDoctorReadsTheLogsOfTheController(t *testing.T) {
	const controller, own = "machine-config-controller", " -n " + kube.OperatorNamespace
	c := harness.Use(t, shared)
	t.Cleanup(func() { c.Kubectl("wait --for=delete pods -l k8s-app,k8s-app!=machine-config-daemon" + own).Succeeds() })
	c.Create(operatorPod("machine-config-operator", kube.Idle) + operatorPod("machine-config-server", kube.Idle) +
		operatorPod(controller, "echo panic: boom; exit 2"))
	crash := c.Diagnosed("", "operator-pod-down", "its last log says: panic: boom")
	c.Typed(crash.Remedy[0]).Succeeds("Restart Count")
	c.Eventually(func() error { return c.Typed(crash.Remedy[1] + " | grep boom").Wait() })

	c.Kubectl("scale --replicas=0 deployment/" + controller + own).Succeeds()
	c.Paste(c.Diagnosed("", "operator-pod-down", "has no pod"))

	harness.Must(t, c.Apply(c.Ctx(), []byte(operatorPod(controller, "echo failed to uncordon node worker-1: refused; "+kube.Idle))))
	c.Kubectl("scale --replicas=1 deployment/" + controller + own).Succeeds()
	const request = "uncordon-refused"
	before := c.Node("worker-1").Annotations[kube.DesiredDrain]
	c.Deny("", "nodes", fmt.Sprintf("object.metadata.?annotations[?%q].orValue('') == %q", kube.LastAppliedDrain, request),
		"annotate --overwrite node worker-1 "+kube.LastAppliedDrain+"="+request)
	annotate(c, "worker-1", kube.DesiredDrain, request)
	t.Cleanup(func() { annotate(c, "worker-1", kube.DesiredDrain, before) })
	waiting := c.Diagnosed("--stuck-after 10s", "uncordon-not-applied", "the controller's log says: failed to uncordon node worker-1")
	c.Typed(waiting.Remedy[0]).Succeeds("refused")
}

func TestDoctorListsABackupThatIsInTheWay(t *testing.T) {
	const folder = "/etc/nmstate/openshift/blocked"
	const backup = "/etc/machine-config-daemon/noorig" + folder
	c := harness.Use(t, shared)
	c.On("worker-1", "rm -rf "+backup+"; mkdir -p "+path.Dir(backup)+"; touch "+backup)
	old, next := c.Change(true, folder+"/a.yml", "new\n")
	annotate(c, "worker-1", kube.DesiredConfig, next)
	finding := c.Diagnosed("node/worker-1", "backup-file-failed pool-paused old-config-served", backup)
	c.Typed(finding.Remedy[0]).Succeeds(" blocked\n")
	c.Typed(finding.Remedy[1]).Succeeds("Marking Degraded")
	c.On("worker-1", "rm "+backup)
	c.Await("worker-1", lab.DoneOn(next))
	c.Revert(old)
}

func TestDoctorReadsTheLogOfAMetricsProxyThatCrashes(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(func() {
		c.Kubectl("wait --for=delete pod/kube-rbac-proxy-crio-worker-0 -n " + kube.OperatorNamespace).Succeeds()
	})
	c.Create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: kube-rbac-proxy-crio-worker-0, namespace: %s},
  spec: {nodeName: worker-0, hostNetwork: true, terminationGracePeriodSeconds: 0, containers: [{name: kube-rbac-proxy-crio, image: %q,
    terminationMessagePolicy: FallbackToLogsOnError, command: [sh, -c, "echo open kubelet-server-current.pem: no such file; exit 1"]}]}}`,
		kube.OperatorNamespace, kube.ToolsImage))
	finding := c.Diagnosed("--stuck-after 1s", "metrics-proxy-down", "node/worker-0", "no serving certificate")
	c.Eventually(func() error { return c.Typed(finding.Remedy[0] + " | grep kubelet-server-current.pem").Wait() })
	c.Typed(finding.Remedy[1]).Succeeds()
}
