//go:build unix

package simulated

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/scene"
)

// smallPool moves nodes into the new pool "small", and back after the test, so that a rollout is short.
func smallPool(c harness.Cluster, nodes ...string) (config string) {
	c.T.Helper()
	const name = "small"
	config, home := c.NewPool(name), c.Pool("worker").Spec.Configuration.Name
	relabel := func(label, config string) {
		for _, node := range nodes {
			harness.Must(c.T, c.Apply(c.Ctx(), fmt.Appendf(nil, `{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s}}}`, node, label)))
		}
		for _, node := range nodes {
			c.Await(node, lab.DoneOn(config))
		}
	}
	relabel(kube.NodeRole+name+`: ""`, config)
	c.T.Cleanup(func() { relabel("", home) })
	c.Settle()
	return config
}

func TestDoctorUnpausesAPool(t *testing.T) {
	c := harness.Use(t, shared)
	smallPool(c, "worker-0")
	c.OC("patch mcp small --type merge -p", `{"spec":{"paused":true}}`).Succeeds()
	c.Create(lab.FileConfig("70-small", "small", "/etc/a", "a"))
	c.Mend("", c.Diagnosed("", "pool-paused", "by kubectl-patch", "machineconfig/70-small"))
}

func TestDoctorFreesAPoolThatACordonStalls(t *testing.T) {
	c := harness.Use(t, shared)
	smallPool(c, "worker-0", "worker-1")
	c.Kubectl("cordon worker-1").Succeeds()
	c.Create(lab.FileConfig("70-small", "small", "/etc/a", "a"))
	c.Diagnosed("", "rollout-budget-exhausted", "worker-1 has been cordoned")
	finding := c.Kubectl("mco doctor -o json").Findings()[0]
	harness.Equal(t, "spelt for kubectl", finding.Remedy[0], "kubectl uncordon worker-1")
	c.Mend("", finding)
}

func TestDoctorNamesThePodAndBudgetThatBlockADrain(t *testing.T) {
	for rule, remedy := range harness.InOrder(map[string]string{"minAvailable: 1": "scale deployment/db", "maxUnavailable: 0": "patch pdb keep-db"}) {
		t.Run(rule, func(t *testing.T) {
			c := harness.Use(t, shared)
			smallPool(c, "worker-0")
			c.Create(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: db, namespace: apps},
  spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}},
  spec: {containers: [{name: db, image: db}], affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
    {weight: 100, preference: {matchExpressions: [{key: ` + kube.NodeRole + `small, operator: Exists}]}}]}}}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep-db, namespace: apps}, spec: {` + rule + `, selector: {matchLabels: {app: db}}}}`)
			c.Kubectl("wait -n apps pdb/keep-db --for=jsonpath={.status.currentHealthy}=1").Succeeds()
			c.Create(lab.FileConfig("70-small", "small", "/etc/a", "a"))
			finding := c.Diagnosed("", "drain-blocked", "pod apps/db-", "budget keep-db", remedy)
			harness.Equal(t, "the state when it was found", c.Node("worker-0").Annotations[kube.State], "Working")
			c.Mend("", finding)
			c.Settle()
		})
	}
}

func TestDoctorTakesABadSourceOutOfTheRender(t *testing.T) {
	for id, config := range harness.InOrder(map[string]string{
		"render-failed":         "{ignition: {version: 3.6.0}}",
		"unreconcilable-change": "{ignition: {version: 3.2.0}, storage: {directories: [{path: /etc/d}]}}",
	}) {
		t.Run(id, func(t *testing.T) {
			c := harness.Use(t, shared)
			c.NewPool("heir")
			c.Create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
  metadata: {name: 70-bad, labels: {` + kube.Role + `: worker}}, spec: {config: ` + config + `}}`)
			c.Mend("", c.Diagnosed("", id, "pool/heir pool/worker machineconfig/70-bad"))
			harness.Equal(t, "the config is kept", c.Config("70-bad") != nil, true)
		})
	}
}

func TestDoctorSettlesWhichPoolANodeIsIn(t *testing.T) {
	c := harness.Use(t, shared)
	config := smallPool(c, "worker-0")
	c.NewPool("other")
	c.Kubectl("label node worker-0 " + kube.NodeRole + "other=").Succeeds()
	c.Mend("", c.Diagnosed("", "pool-membership-conflict", "node/worker-0", "2 custom pools"))
	harness.Equal(t, "it stays where it was", lab.DoneOn(config)(c.Node("worker-0")), true)

	c.Create(strings.Replace(lab.CustomPool("lonely"), "worker, ", "", 1) + "---\n" + lab.FileConfig("70-lonely", "lonely", "/etc/a", "a"))
	c.Mend("", c.Diagnosed("", "pool-membership-conflict", "pool/lonely does not inherit"))
}

func TestDoctorMendsUserData(t *testing.T) {
	for secret, text := range harness.InOrder(map[string]string{"absent-user-data": "does not exist", "worker-user-data-managed": "cannot read"}) {
		t.Run(secret, func(t *testing.T) {
			c := harness.Use(t, shared)
			c.Create(machineSet("old-image", "", "", "image: rhcos-412-86-1, userDataSecret: {name: "+secret+"}"))
			c.Mend("", c.Diagnosed("", "new-node-cannot-join", "machineset/old-image", text))
		})
	}
	c := harness.Use(t, shared)
	t.Run("for a pool that is then deleted", func(t *testing.T) {
		c := harness.Cluster{Lab: c.Lab, T: t}
		c.NewPool("brief")
		c.OC("mco pool user-data brief").Succeeds()
	})
	c.Mend("", c.Diagnosed("", "new-node-cannot-join", "secret/brief-user-data asks for pool/brief"))
}

func TestDoctorsRemedyHoldsANodeThatWasToldToLoseADeletedSource(t *testing.T) {
	c := harness.Use(t, shared)
	without := smallPool(c, "worker-0")
	source := lab.FileConfig("70-small", "small", "/etc/a", "a")
	c.Create(source)
	with, err := c.Rendered(c.Ctx(), "small", without)
	harness.Must(t, err)
	c.Settle()
	reboots := c.CountReboots()

	harness.Must(t, c.Pause(c.Ctx(), "small", true))
	c.DeleteConfig("70-small")
	_, err = c.Rendered(c.Ctx(), "small", with)
	harness.Must(t, err)
	c.LoseConfig(with)
	harness.Must(t, c.Annotate(c.Ctx(), "worker-0", map[string]string{kube.DesiredConfig: without}))

	// A simulated node has no disk to restore from, so only the source can bring the config back.
	hold, _, _ := strings.Cut(c.Diagnosed("", "rendered-config-missing pool-paused", "70-small was deleted too", "annotate node worker-0").Remedy[0], " && ")
	c.Typed(hold).Succeeds()
	harness.Must(t, c.Apply(c.Ctx(), []byte(source)))
	c.Await("worker-0", lab.DoneOn(with))
	harness.Must(t, c.Pause(c.Ctx(), "small", false))
	c.Settle()
	harness.Equal(t, "reboots", reboots(), "")
}

func TestDoctorLeavesAWindowsMachineSetAlone(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(machineSet("windows", "", "", "userDataSecret: {name: windows-user-data}"))
	c.Diagnosed("", "new-node-cannot-join")
	c.Kubectl("patch machineset windows -n openshift-machine-api --type merge -p",
		`{"spec":{"template":{"metadata":{"labels":{"machine.openshift.io/os-id":"Windows"}}}}}`).Succeeds()
	c.Diagnosed("", "")
}

func TestDoctorListsWhatItMayNotReadAndGoesOn(t *testing.T) {
	c := harness.Use(t, shared)
	c.Change(true, "/etc/a", "a")
	c.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pools},
 rules: [{apiGroups: ["*"], resources: [machineconfigpools], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: pools},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pools}, subjects: [{kind: User, name: pools}]}`)
	c.Diagnosed("", "pool-paused old-config-served")
	c.Diagnosed("--as pools", "pool-paused", "--as=pools")
	unread := harness.Decode[doctor.Result](t, c.OC("mco doctor --as pools -o json").Exits(1).Out()).Unread
	harness.Equal(t, "listed", strings.Contains(fmt.Sprint(unread), "{nodes you may not read them}"), true)
	c.OC("mco status --as pools").Succeeds("0/30", "Not read: nodes")
	c.OC("mco status -w --as pools").Fails("may not")
	c.OC("mco status -l a=b --as pools").Fails("no node can be shown")
	c.OC("mco doctor pool/master --as pools").Fails("No problems found in what could be read", "incomplete")
	c.OC("mco doctor --as nobody").Fails("you may not read them")
}

func TestPreviewForetellsAnUpdateInWhichDoctorFindsNothing(t *testing.T) {
	c := harness.Use(t, shared)
	old := smallPool(c, "worker-0", "worker-1", "worker-2")
	change := lab.FileConfig("70-small", "small", "/etc/a", "a\n")
	pools := harness.Decode[preview.Result](t, c.OC("mco preview -o json -f", harness.File(t, "change.yaml", change)).Succeeds().Out()).Pools
	small := pools[1]
	harness.Equal(t, "forecast", fmt.Sprint(small.Name, small.Exact, small.Reboot, small.Nodes), "smalltrue true 3")
	harness.Equal(t, "the preview wrote nothing", c.Config("70-small") == nil && c.Config(small.Rendered) == nil, true)

	c.Create(change)
	next, err := c.Rendered(c.Ctx(), "small", old)
	harness.Must(t, err)
	harness.Equal(t, "the rendered name", small.Rendered, next)
	c.Eventually(func() error {
		harness.Equal(t, "findings mid-update", harness.IDs(c.OC("mco doctor -o json").Findings()), "")
		return c.Settled(c.Ctx())
	})
	c.OC("mco diff "+old+" pool/small").Exits(1, "+++ b/etc/a")
	c.OC("mco blame node/worker-0 /etc/a").Succeeds("70-small")
}

func TestDoctorWithdrawsADrainThatNoUpdateNeeds(t *testing.T) {
	c := harness.Use(t, shared)
	config := c.Pool("worker").Spec.Configuration.Name
	c.Kubectl("annotate node worker-0 --overwrite machineconfiguration.openshift.io/desiredDrain=drain-" + config).Succeeds()
	c.Kubectl("wait node/worker-0 --for=jsonpath={.spec.unschedulable}=true").Succeeds()
	c.Mend("", c.Diagnosed("", "drain-without-update", "node/worker-0"))
	c.Settle()
	harness.Equal(t, "it is cordoned", c.Node("worker-0").Spec.Unschedulable, false)
}

func TestDoctorNamesAKubeletConfigThatSelectsNoPool(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: KubeletConfig, metadata: {name: dense},
  spec: {machineConfigPoolSelector: {matchLabels: {kubelet: dense}}, kubeletConfig: {maxPods: 400}}}`)
	c.Paste(c.Diagnosed("", "node-config-failed", "kubeletconfig/dense", "kubelet=dense"))
	c.Kubectl("delete kubeletconfig dense").Succeeds()
	c.Diagnosed("", "")
}

func TestDoctorSeesAKubeletWaitForItsCertificate(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(fmt.Sprintf(`{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: csr-a},
  spec: {signerName: kubernetes.io/kubelet-serving, usages: [digital signature, server auth], request: %s}}`, scene.Request(t, "worker-0")))
	c.Paste(c.Diagnosed("--stuck-after=1s", "certificates-pending", "certificate approve csr-a"))
	c.Kubectl("certificate approve csr-a").Succeeds()
	c.Diagnosed("--stuck-after=1s", "")
	c.Kubectl("delete csr csr-a").Succeeds()
}

func TestDoctorMendsAMaxUnavailableThatIsText(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("small")
	c.Kubectl("patch mcp small --type merge -p", `{"spec":{"maxUnavailable":"2"}}`).Succeeds()
	c.Mend("", c.Diagnosed("", "max-unavailable-invalid", "pool/small", "by kubectl-patch"))
}

func TestDoctorPausesAPoolWhoseNodesWantDifferentKernelArguments(t *testing.T) {
	const key = " tuned.openshift.io/bootcmdline"
	c := harness.Use(t, shared)
	old := smallPool(c, "worker-0", "worker-1")
	t.Cleanup(func() { harness.Must(t, c.Pause(c.Ctx(), "small", false)) })
	c.Kubectl("annotate node worker-0" + key + "=isolcpus=2-3").Succeeds()
	c.Kubectl("annotate node worker-1" + key + "=isolcpus=2-7").Succeeds()
	// The cordon keeps the update from ending.
	c.Kubectl("cordon worker-0").Succeeds()
	t.Cleanup(func() {
		c.Kubectl("annotate node worker-0 worker-1" + key + "-").Succeeds()
		c.Kubectl("uncordon worker-0").Succeeds()
		c.Kubectl("wait mcp/small --for=jsonpath={.spec.configuration.name}=" + old).Succeeds()
	})
	c.Create(lab.FileConfig("50-nto-small", "small", "/etc/a", "a"))
	c.Paste(c.Diagnosed("--stuck-after 1s", "config-flapping rollout-budget-exhausted", "isolcpus=2-7", "pool pause small"))
	harness.Equal(t, "paused", c.Pool("small").Spec.Paused, true)
}

func TestDoctorGivesAMachineSetItsUserDataBack(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("own")
	c.Create(machineSet("undone", "", "", "kind: AWSMachineProviderConfig, userDataSecret: {name: worker-user-data}"))
	t.Cleanup(func() { c.Kubectl("delete secret own-user-data -n " + kube.MachineNamespace).Succeeds() })
	c.OC("mco pool user-data own --machineset undone").Succeeds()
	c.Kubectl("patch machineset undone -n "+kube.MachineNamespace+" --type merge -p",
		`{"spec":{"template":{"spec":{"providerSpec":{"value":{"userDataSecret":{"name":"worker-user-data-managed"}}}}}}}`).Succeeds()
	c.Mend("", c.Diagnosed("", "user-data-replaced", "machineset/undone", `"name":"own-user-data"`))
}
