//go:build unix

package simulated

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/pkg/ops/userdata"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func machineSet(name, metadata, nodeLabels, provider string) string {
	return fmt.Sprintf(`{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {name: %s, namespace: openshift-machine-api, %s},
  spec: {template: {spec: {metadata: {labels: {%s}}, providerSpec: {value: {%s}}}}}}`, name, metadata, nodeLabels, provider)
}

func getSet(c harness.Cluster, name string) *unstructured.Unstructured {
	c.T.Helper()
	set, err := c.Dynamic.Resource(kube.MachineSets).Namespace(kube.MachineNamespace).Get(c.Ctx(), name, metav1.GetOptions{})
	harness.Must(c.T, err)
	return set
}

// wires demands that only the secret's name, its record and the node label change, and only once.
func wires(c harness.Cluster, pool, name, secretField string) {
	c.T.Helper()
	want := getSet(c, name)
	harness.Must(c.T, unstructured.SetNestedField(want.Object, pool+"-user-data", "spec", "template", "spec", "providerSpec", "value", secretField, "name"))
	harness.Must(c.T, unstructured.SetNestedField(want.Object, "", "spec", "template", "spec", "metadata", "labels", kube.NodeRole+pool))
	harness.Must(c.T, unstructured.SetNestedField(want.Object, name+"/"+pool+"-user-data", "metadata", "annotations", "oc-mco/user-data"))
	command := "mco pool user-data " + pool + " --machineset " + name
	c.OC(command + " --dry-run=server").Succeeds()
	harness.Equal(c.T, "version after a dry run", getSet(c, name).GetResourceVersion(), want.GetResourceVersion())
	c.OC(command).Succeeds()
	got := getSet(c, name)
	if diff := cmp.Diff(want.Object["spec"], got.Object["spec"]) + cmp.Diff(want.GetLabels(), got.GetLabels()) + cmp.Diff(want.GetAnnotations(), got.GetAnnotations()); diff != "" {
		c.T.Error(diff)
	}
	secretVersion := c.Secret(pool + "-user-data").ResourceVersion
	c.OC(command).Succeeds("unchanged")
	harness.Equal(c.T, "versions after a second run", getSet(c, name).GetResourceVersion()+c.Secret(pool+"-user-data").ResourceVersion, got.GetResourceVersion()+secretVersion)
}

func TestUserDataOnRealMachineSets(t *testing.T) {
	paths, _ := filepath.Glob(fixtures.Real(t, "machinesets/*"))
	harness.Equal(t, "some were found", len(paths) > 0, true)
	for _, path := range paths {
		platform, _, _ := strings.Cut(filepath.Base(path), ".")
		t.Run(platform, func(t *testing.T) {
			c := harness.Use(t, shared)
			text, err := os.ReadFile(path)
			harness.Must(t, err)
			set := &unstructured.Unstructured{}
			harness.Must(t, yaml.Unmarshal(text, set))
			set.SetResourceVersion("")
			sets := c.Dynamic.Resource(kube.MachineSets).Namespace(kube.MachineNamespace)
			_, err = sets.Create(c.Ctx(), set, metav1.CreateOptions{})
			harness.Must(t, err)
			t.Cleanup(func() { harness.Must(t, sets.Delete(c.Ctx(), set.GetName(), metav1.DeleteOptions{})) })
			c.NewPool(platform)
			field := "userDataSecret"
			if platform == "baremetal" {
				field = "userData"
			}
			wires(c, platform, set.GetName(), field)
		})
	}
}

func TestUserDataOnTheOtherPlatforms(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("other")
	for name, provider := range map[string]string{
		"nutanix": "kind: NutanixMachineProviderConfig, vcpuSockets: 4, memorySize: 16Gi",
		"ibm":     "kind: IBMCloudMachineProviderSpec, profile: bx2-4x16",
		"powervs": "kind: PowerVSMachineProviderConfig, processors: 0.5, memoryGiB: 32",
	} {
		c.Create(machineSet(name, "", "team: a", provider+", userDataSecret: {name: worker-user-data}"))
		wires(c, "other", name, "userDataSecret")
	}
}

func TestUserDataFromTheManagedSecretStillRotates(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("metal")
	c.Create(machineSet("metal", "", "", "userData: {name: worker-user-data-managed}"))
	c.OC("mco pool user-data metal").Succeeds("secret/worker-user-data-managed")
	source, copied := c.Secret("worker-user-data-managed"), c.Secret("metal-user-data")
	harness.Equal(t, "labels and owners", len(copied.Labels)+len(copied.OwnerReferences), 0)
	harness.Equal(t, "userData", string(copied.Data["userData"]), strings.Replace(string(source.Data["userData"]), "/config/worker", "/config/metal", 1))
	harness.Equal(t, "disableTemplating", string(copied.Data["disableTemplating"]), "true\n")
}

func TestUserDataKeepsItsSourceAsMachineSetsMove(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("moving")
	c.Create(machineSet("cloud", "", "", "userDataSecret: {name: worker-user-data}"))
	c.Create(machineSet("metal", "", "", "userData: {name: worker-user-data-managed}"))
	c.OC("mco pool user-data moving --machineset cloud").Succeeds()
	c.OC("mco pool user-data moving").Succeeds("unchanged")
	c.OC("mco pool user-data moving --machineset metal").Fails("spec 3.2.0 where the copy would be in 3.5.0", "boot from it: cloud", "--from-secret=moving-user-data")
	c.OC("mco pool user-data moving --machineset metal --from-secret=moving-user-data").Succeeds("machineset/metal written")
	harness.Equal(t, "the spec is kept", strings.Contains(string(c.Secret("moving-user-data").Data["userData"]), "3.2.0"), true)
}

func TestUserDataOverwritesOnlyWhenToldAndSavesFirst(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("taken")
	c.Create(`{apiVersion: v1, kind: Secret, metadata: {name: taken-user-data, namespace: openshift-machine-api}, data: {userData: bWluZQ==, extra: eA==}}`)
	c.OC("mco pool user-data taken --yes").Fails("--overwrite")
	harness.Equal(t, "userData", string(c.Secret("taken-user-data").Data["userData"]), "mine")

	result := harness.Decode[userdata.Result](t, c.OC("mco pool user-data taken --overwrite -o json").Succeeds().Out())
	harness.Equal(t, "replaced", strings.Contains(string(c.Secret("taken-user-data").Data["userData"]), "/config/taken"), true)
	backup := strings.TrimPrefix(result.Backups[0], "secret oc-mco/")
	c.Kubectl("get secret -n oc-mco "+backup+" -o", `go-template={{index .data "object.json" | base64decode}}`).Succeeds(`"userData":"bWluZQ=="`, `"extra":"eA=="`)
	c.OC("mco pool user-data taken").Succeeds("unchanged")
}

func TestUserDataRefusals(t *testing.T) {
	c := harness.Use(t, shared)
	const provider = "userDataSecret: {name: worker-user-data}"
	c.OC("mco pool user-data absent").Fails("pool/absent does not exist")
	c.Create(`{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool, metadata: {name: unrendered},
  spec: {machineConfigSelector: {matchLabels: {a: b}}, nodeSelector: {matchLabels: {a: b}}}}`)
	c.OC("mco pool user-data unrendered").Fails("has not rendered")

	c.NewPool("first")
	c.NewPool("second")
	c.Create(machineSet("of-first", "", kube.NodeRole+`first: ""`, provider))
	c.OC("mco pool user-data second --machineset of-first").Fails("2 custom pools")
	c.OC("mco pool user-data master --machineset of-first").Fails("cannot make master nodes")
	c.OC("mco pool user-data second --machineset absent").Fails("machineset/absent was not found")
	c.Create(machineSet("in-git", `annotations: {argocd.argoproj.io/tracking-id: "machines:x"}`, "", provider))
	c.OC("mco pool user-data second --machineset in-git").Fails("Argo CD application machines", `"name":"second-user-data"`)

	secrets := c.Kubectl("get secrets -n " + kube.MachineNamespace + " -o name").Succeeds().Out()
	for _, pool := range []string{"absent", "unrendered", "second"} {
		harness.Equal(t, pool+" has a secret", strings.Contains(secrets, pool+"-user-data\n"), false)
	}
}

func TestUserDataWarnsWhenAnOldConfigIsServed(t *testing.T) {
	c := harness.Use(t, shared)
	old, next := c.Change(true, "/etc/extra.conf", "extra\n")
	c.Settle()
	c.OC("mco pool user-data worker").Succeeds("would get " + old + ", not the pool's target " + next)
}
