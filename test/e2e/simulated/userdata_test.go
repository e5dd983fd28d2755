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
	metadata := cmp.Diff(want.GetLabels(), got.GetLabels()) + cmp.Diff(want.GetAnnotations(), got.GetAnnotations())
	if diff := cmp.Diff(want.Object["spec"], got.Object["spec"]) + metadata; diff != "" {
		c.T.Error(diff)
	}
	secretVersion := c.Secret(pool + "-user-data").ResourceVersion
	c.OC(command).Succeeds("unchanged")
	harness.Equal(c.T, "versions after a second run", getSet(c, name).GetResourceVersion()+c.Secret(pool+"-user-data").ResourceVersion,
		got.GetResourceVersion()+secretVersion)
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

func TestUserDataOverwritesOnlyWhenToldAndSavesFirst(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("taken")
	c.Create(`{apiVersion: v1, kind: Secret, metadata: {name: taken-user-data, namespace: openshift-machine-api}, data: {userData: bWluZQ==, extra: eA==}}`)
	c.OC("mco pool user-data taken --yes").Fails("--overwrite")
	harness.Equal(t, "userData", string(c.Secret("taken-user-data").Data["userData"]), "mine")

	result := harness.Decode[userdata.Result](t, c.OC("mco pool user-data taken --overwrite -o json").Succeeds().Out())
	harness.Equal(t, "replaced", strings.Contains(string(c.Secret("taken-user-data").Data["userData"]), "/config/taken"), true)
	backup := strings.TrimPrefix(result.Backups[0], "secret oc-mco/")
	c.Kubectl("get secret -n oc-mco "+backup+" -o", `go-template={{index .data "object.json" | base64decode}}`).Succeeds(`"userData":"bWluZQ=="`,
		`"extra":"eA=="`)
	c.OC("mco pool user-data taken").Succeeds("unchanged")
}
