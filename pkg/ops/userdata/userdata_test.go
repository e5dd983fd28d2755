package userdata

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func with(options Options) pooltest.Command {
	return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		options.ChangeOptions = o
		_, err := Run(ctx, c, options)
		return err
	}
}

func forSet(pool string) pooltest.Command { return with(Options{Pool: pool, MachineSet: "set-a"}) }

func including(text string) pooltest.Command {
	return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		return with(Options{Pool: "worker", MachineSet: "set-a", Include: []string{"-"}, Stdin: strings.NewReader(text)})(ctx, c, o)
	}
}

func ignitionOf(version, sections string) string {
	return pooltest.Patch("{ignition: {version: " + version + "}, " + sections + "}")
}

// sized is user-data of about so many KiB.
func sized(kib int) string {
	return pooltest.UserData("worker-user-data", "worker", strings.Repeat("a", kib<<10/4*3))
}

const managedPointer = `{"ignition":{"config":{"merge":[{"source":"https://api-int:22623/config/worker"}]},"version":"3.5.0"}}`

// managed is like the operator's own secret.
const managed = `{apiVersion: v1, kind: Secret, metadata: {name: worker-user-data-managed, namespace: openshift-machine-api,
  labels: {` + ondisk.ManagedCAKey + `: "true"}, ownerReferences: [{kind: MachineConfigPool, name: worker}]},
  stringData: {disableTemplating: "true", userData: '` + managedPointer + `'}}`

func TestACopyOfTheManagedSecretStillRotates(t *testing.T) {
	s := pooltest.World(t, managed)
	if err := with(Options{Pool: "infra", FromSecret: machineapi.ManagedWorkerSecret})(t.Context(), s.Handle, pooltest.Yes); err != nil {
		t.Fatal(err)
	}
	got := clustertest.Get[corev1.Secret](s, cluster.Secrets, cluster.MachineNamespace, "infra-user-data")
	want := map[string][]byte{"disableTemplating": []byte("true"), "userData": []byte(strings.Replace(managedPointer, "worker", "infra", 1))}
	if len(got.Labels)+len(got.OwnerReferences) > 0 || !reflect.DeepEqual(got.Data, want) {
		t.Errorf("got %v with %s", got.ObjectMeta, got.Data)
	}
}

func TestPlans(t *testing.T) {
	own := pooltest.UserData("infra-user-data", "infra", "")
	copied := pooltest.Patch(own, "{metadata: {annotations: {oc-mco/copied-from: worker-user-data}}}")
	onManaged := []any{
		managed, pooltest.Set("set-a", 1, pooltest.BootsFrom(machineapi.ManagedWorkerSecret)), pooltest.Set("set-b", 0, pooltest.BootsFrom("none")),
	}
	golden.Assert(t, "plans", pooltest.Plans(t,
		pooltest.Row("only the secret", with(Options{Pool: "infra"})),
		pooltest.Row("with a MachineSet", forSet("infra")),
		pooltest.Row("nothing to do", forSet("infra"), own, pooltest.Set("set-a", 1, pooltest.BootsFrom("infra-user-data"), pooltest.Joins("infra"))),
		pooltest.Row("overwriting", with(Options{Pool: "infra", Overwrite: true}), pooltest.UserData("infra-user-data", "other", "")),
		pooltest.Row("an old config is served", with(Options{Pool: "infra"}),
			pooltest.Pool("infra", pooltest.InfraConfig, "{spec: {configuration: {name: next}}}")),
		pooltest.Row("workers boot from two secrets", with(Options{Pool: "infra"}),
			pooltest.UserData("a", "worker", ""), pooltest.UserData("b", "worker", ""), pooltest.Set("set-a", 1,
				pooltest.BootsFrom("a")), pooltest.Set("set-b", 0, pooltest.BootsFrom("b"))),
		pooltest.Row("workers boot from the managed secret", with(Options{Pool: "infra"}), onManaged),
		pooltest.Row("the source of an earlier run is kept", with(Options{Pool: "infra"}), onManaged, copied),
		pooltest.Row("a MachineSet with a newer spec", forSet("infra"), onManaged, copied),
		pooltest.Row("the content is kept", with(Options{Pool: "infra", MachineSet: "set-a", FromSecret: "infra-user-data"}), onManaged, copied),
		pooltest.Row("no such MachineSet", with(Options{Pool: "infra", MachineSet: "absent"})),
		pooltest.Row("a MachineSet without a secret", forSet("infra"), pooltest.Set("set-a", 1, pooltest.Provider("userDataSecret: null"))),
		pooltest.Row("no such secret", with(Options{Pool: "infra", FromSecret: "absent"})),
		pooltest.Row("a fragment without overwrite", including(ignitionOf("3.2.0", `storage: {files: [{path: /etc/a, contents: {source: "data:,a"}}]}`))),
		pooltest.Row("a misspelt fragment", including(ignitionOf("3.2.0", "storge: {}"))),
		pooltest.Row("a fragment with kernel arguments", including(pooltest.Config("a", "worker", "", "{spec: {kernelArguments: [a]}}"))),
	))
}

func TestSharedChecks(t *testing.T) {
	pooltest.Check(t, "one-pool",
		pooltest.Refused("a second custom role", forSet("infra"), "2 custom pools", pooltest.Pool("gpu", ""), pooltest.Set("set-a", 1, pooltest.Joins("gpu"))),
		pooltest.Refused("masters", forSet("master"), "cannot make master nodes"),
		pooltest.Refused("another pool's role", forSet("worker"), "it would belong to pool/infra", pooltest.Set("set-a", 1, pooltest.Joins("infra"))))
	pooltest.Check(t, "gitops",
		pooltest.Refused("the owner", forSet("infra"), "Argo CD application machines", pooltest.Set("set-a", 1, pooltest.InGit)),
		pooltest.Refused("the change to make", forSet("infra"), `"name":"infra-user-data"`, pooltest.Set("set-a", 1, pooltest.InGit)))
}

func TestOtherFieldsOfAProviderSurvive(t *testing.T) {
	for _, provider := range []string{
		"kind: NutanixMachineProviderConfig, vcpuSockets: 4, memorySize: 16Gi",
		"kind: IBMCloudMachineProviderSpec, profile: bx2-4x16",
		"kind: PowerVSMachineProviderConfig, processors: 0.5, memoryGiB: 32",
	} {
		before := pooltest.Set("set-a", 1, pooltest.Provider(provider), "{spec: {template: {spec: {metadata: {labels: {team: a}}}}}}")
		s := pooltest.World(t, before)
		err := errors.Join(forSet("infra")(t.Context(), s.Handle, pooltest.Yes), forSet("infra")(t.Context(), s.Handle, pooltest.Yes))
		got := cluster.WithoutServerFields(clustertest.Get[unstructured.Unstructured](s, cluster.MachineSets, cluster.MachineNamespace, "set-a"))
		want := pooltest.Object(pooltest.Patch(before, pooltest.BootsFrom("infra-user-data"), pooltest.Joins("infra"),
			"{metadata: {annotations: {oc-mco/user-data: set-a/infra-user-data}}}"))
		if err != nil || !reflect.DeepEqual(got, want) || strings.Count(pooltest.Writes(s), "patch") != 1 {
			t.Errorf("got %v after %s: %v, want %v", err, pooltest.Writes(s), got, want)
		}
	}
}

func TestAMachineSetThatChangesAfterThePlanIsLeftAlone(t *testing.T) {
	for want, patch := range map[string]string{
		errChanged.Error(): pooltest.BootsFrom("other"),
		"in charge":        "{spec: {authoritativeAPI: ClusterAPI}}",
	} {
		s := pooltest.World(t)
		err := forSet("infra")(t.Context(), s.Handle, ops.ChangeOptions{Show: func(ops.Plan) { s.Put(pooltest.Set("set-a", 1, patch)) }})
		if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(pooltest.Writes(s), "patch") {
			t.Errorf("got %v after %s, want %q", err, pooltest.Writes(s), want)
		}
	}
}
