package poolcreate

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

// create makes pool/new, unless the options name another, with the configs as its -f.
func create(options Options, configs ...string) pooltest.Command {
	return func(ctx context.Context, c *ops.Cluster, o ops.ChangeOptions) error {
		options.ChangeOptions = o
		options.Pool = cmp.Or(options.Pool, "new")
		if len(configs) > 0 {
			options.Files = []string{"-"}
			options.Stdin = strings.NewReader(strings.Join(configs, "\n---\n"))
		}
		_, err := Run(ctx, c, options)
		return err
	}
}

var fromA = Options{FromMachineSets: []string{"set-a"}}

func TestPlans(t *testing.T) {
	config := pooltest.Config("50-new", "worker", pooltest.File("/etc/new"))
	both := Options{FromMachineSets: []string{"set-a", "set-b"}, Replicas: 1, InstanceStorage: "/var/scratch", Disks: 2}
	golden.Assert(t, "plans", pooltest.Plans(t,
		pooltest.Row("only the pool", create(Options{})),
		pooltest.Row("everything", create(both, config), pooltest.Set("set-b", 0, pooltest.Joins("infra"), pooltest.BootsFrom("own")),
			pooltest.UserData("own", "infra", "")),
		pooltest.Row("a config for a pool that exists", create(Options{Pool: "infra"}, config)),
		pooltest.Row("the config's name is taken", create(Options{}, config), pooltest.Config("50-new", "other", "")),
		pooltest.Row("the pool's name is taken", create(Options{}), pooltest.Pool("new", "", "{spec: {nodeSelector: {matchLabels: {a: b}}}}")),
		pooltest.Row("the MachineSet's name is taken", create(fromA), pooltest.Set("new-a", 0)),
		pooltest.Row("a source for masters", create(fromA), pooltest.Set("set-a", 1, pooltest.Joins("master"))),
	))
}

func TestNothingBootsBeforeThePoolServesItsConfigs(t *testing.T) {
	const served = "{spec: {configuration: {source: [{name: 50-new}]}}}"
	const first = "create machineconfigs/50-new, create machineconfigpools/new"
	for rendered, want := range map[string]string{
		pooltest.Pool("new", ""):                       first,
		pooltest.Pool("new", "rendered-new-a"):         first,
		pooltest.Pool("new", "rendered-new-a", served): first + ", create secrets/new-user-data, create machinesets/new-a",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := pooltest.World(t)
			time.AfterFunc(time.Minute, func() { s.Put(rendered) })
			err := create(fromA, pooltest.Config("50-new", "", ""))(t.Context(), s.Handle, pooltest.Yes)
			if got := pooltest.Writes(s); got != want || (err != nil) != (want == first) {
				t.Errorf("got %v after %s, want %s", err, got, want)
			}
		})
	}
}
