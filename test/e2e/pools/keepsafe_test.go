//go:build unix

package pools

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/prune"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestABackupStandsInForTheClusterAndRestoresAConfig(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(`{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: ` + kube.MachineNamespace + `}, stringData: {key: a}}`)
	file := filepath.Join(t.TempDir(), "backup")
	old, _ := c.Change(true, "/etc/a", "a")
	c.OC("mco backup "+file).Succeeds("2 pools", "4 nodes")
	info, err := os.Stat(file)
	harness.Must(t, err)
	harness.Equal(t, "mode", info.Mode(), 0o600)
	c.OC("mco backup " + file).Fails("never replaces")
	harness.Start(t, os.Environ(), "tar", "-tzf", file, "secrets/worker-user-data.json", "secrets/cloud.json").Fails("secrets/cloud.json: Not found",
		"\nsecrets/worker-user-data.json")
	c.OC("mco doctor --offline "+file).Exits(1, "pool-paused")
	c.OC("mco pool create a --dry-run -o yaml --offline " + file).Succeeds("a-user-data")

	c.DeleteConfig(old)
	c.Diagnosed("", "rendered-config-missing pool-paused", "oc mco protect")
	c.OC("mco restore-rendered --yes --skip-check force-files --via daemon --from-file " + file).Succeeds()
	harness.Equal(t, "restored", c.Config(old) != nil, true)
}

func TestPruneSparesWhatIsNeededEvenAtTheLastMoment(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	create(c, "churn", "")
	var made []string
	for i := range 4 {
		before := c.Target("churn")
		c.Create(lab.FileConfig("50-churn", "churn", "/etc/a", fmt.Sprint(i)))
		_, err := c.Rendered(c.Ctx(), "churn", before)
		harness.Must(t, err)
		made = append(made, before)
	}
	c.Settle()
	undone := c.Target("churn")
	c.OC("mco rollout start --yes -f " + harness.File(t, "a.yaml", lab.FileConfig("50-churn", "churn", "/etc/a", "last"))).Succeeds()
	// Until the pool's status has caught up, it names one more config.
	c.Settle()
	deleted := func(flags string) []string {
		names := harness.Decode[prune.Result](t, c.OC("mco prune -o json "+flags).Succeeds().Out()).Deleted
		return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(append(made, undone), name) })
	}
	harness.Equal(t, "by count", len(deleted("--dry-run=server --keep 1")), 3)

	// Between the plan and the deletions, something comes to need a config.
	file := filepath.Join(t.TempDir(), "backup.tar.gz")
	late := `{apiVersion: v1, kind: ConfigMap, metadata: {name: reset-late, namespace: oc-mco, labels: {oc-mco/record: reset, oc-mco/format-version: "1"}},
  data: {record.json: '{"target":"` + made[1] + `"}'}}`
	cluster, err := ops.Connect(c.Clients.Config)
	harness.Must(t, err)
	options := prune.Options{Backup: file}
	options.Confirm = func(ops.Plan) error {
		c.Create(late)
		return nil
	}
	_, err = prune.Run(c.Ctx(), cluster, options)
	harness.Must(t, err)
	harness.Equal(t, "gone, kept for an undo, and kept at the last moment",
		fmt.Sprint(c.Config(made[0]) == nil, c.Config(undone) != nil, c.Config(made[1]) != nil), "true true true")
	harness.Must(t, c.Delete(c.Ctx(), []byte(late)))
	c.OC("mco prune --keep 0 --yes --backup " + file + "2").Succeeds("Deleted 1 rendered config")
	c.OC("mco show " + made[0] + " --offline " + file).Succeeds("/etc/chrony.conf")
	c.OC("mco rollout undo --yes").Succeeds()
	c.Diagnosed("", "")
}

func TestProtectRefusesDeletionsButNotTheOperators(t *testing.T) {
	c := harness.Use(t, shared)
	const remove = "mco protect --remove --yes"
	t.Cleanup(func() { c.OC(remove).Succeeds() })
	c.OC("mco protect --dry-run -o yaml").Succeeds("kind: ValidatingAdmissionPolicyBinding")
	c.OC("mco protect").Succeeds("are protected")
	c.OC("mco protect -o json").Succeeds(`"changed": []`)
	create(c, "doomed", "-f "+configFile(c, "50-doomed"))
	t.Cleanup(func() { c.DeleteConfig("50-doomed") })
	config, workers := c.Target("doomed"), c.Target("worker")
	c.Kubectl("delete mc "+config).Exits(1, "is in use by pool/doomed")
	c.OC("mco pool add-node doomed worker-1 --yes").Succeeds()

	c.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: operator},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: machine-config-controller, namespace: ` + kube.OperatorNamespace + `}]}`)
	c.Kubectl("delete --dry-run=server mc " + config + " --as system:serviceaccount:" + kube.OperatorNamespace + ":machine-config-controller").Succeeds()

	// While the worker pool is paused, the node stays on the config of a pool that is gone.
	harness.Must(t, c.Pause(c.Ctx(), "worker", true))
	c.Kubectl("delete mcp doomed").Succeeds()
	c.Kubectl("delete mc "+config).Exits(1, "is in use by node/worker-1")
	harness.Equal(t, "healthy without its pool", lab.DoneOn(config)(c.Node("worker-1")), true)
	harness.Must(t, c.Pause(c.Ctx(), "worker", false))
	c.Await("worker-1", lab.DoneOn(workers))
	awaitGone(c, config)
	c.Kubectl("label node worker-1 " + kube.NodeRole + "doomed-").Succeeds()
	c.Kubectl("delete secret doomed-user-data" + inMachineAPI).Succeeds()

	c.OC(remove).Succeeds("not protected")
	c.Kubectl("delete --dry-run=server mc " + workers).Succeeds()
	c.OC("mco protect").Succeeds()
	c.Kubectl("delete --dry-run=server mc "+workers).Exits(1, "is in use by")
}
