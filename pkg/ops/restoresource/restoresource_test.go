package restoresource

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oc-mco/oc-mco/internal/change/record"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/scene"
)

const name = "70-a"

func source(contents string) *mco.Config {
	config := &mco.Config{}
	text := fmt.Sprintf(`{"metadata":{"name":%q,"uid":"stale","labels":{"%srole":"master"}},"spec":{"config":{"ignition":{"version":"3.2.0"},
		"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,%s"}}]}}}}`, name, scene.Key, contents)
	if err := json.Unmarshal([]byte(text), config); err != nil {
		panic(err)
	}
	return config
}

func saved(config *mco.Config) any {
	document, _ := json.Marshal(config)
	secret := record.Backup(cluster.Configs, name, document)
	secret.Namespace = cluster.OwnNamespace
	return secret
}

func TestPlans(t *testing.T) {
	one, two := source("one"), source("two")
	version := func(c *mco.Config) string { return c.Object().Digest()[:versionLength] }
	managed, invalid := source("one"), source("one")
	managed.Labels["argocd.argoproj.io/instance"] = "app"
	invalid.RawSpec = []byte(`{"fips":true}`)
	held := scene.Patch("master", "{metadata: {annotations: {%s: %s}}, spec: {paused: true}}", state.PausedByKey, state.RestoreOf(name, version(two)))
	for title, c := range map[string]struct {
		objects []any
		edits   []scene.Edit
		options Options
		want    []string
	}{
		"deleted":       {[]any{saved(one)}, nil, Options{}, []string{"Pause pool/master", "master-0: drain-and-reboot", "+one", "!pool/worker", "!Save"}},
		"overwritten":   {[]any{saved(one), two}, nil, Options{}, []string{"Save machineconfig/70-a", "-two", "+one"}},
		"there already": {[]any{saved(one), one}, nil, Options{}, []string{"steps: []"}},
		"no copy":       {nil, nil, Options{}, []string{"no copy of machineconfig/70-a"}},
		"two versions":  {[]any{saved(one), saved(two)}, nil, Options{}, []string{"choose a version", version(one), version(two)}},
		"one of them":   {[]any{saved(one), saved(two)}, nil, Options{Version: version(two)[:6]}, []string{"+two"}},
		"none of them":  {[]any{saved(one)}, nil, Options{Version: "x"}, []string{"no saved version", version(one)}},
		"interrupted":   {[]any{saved(one), saved(two)}, scene.With(held), Options{}, []string{"+two", "Unpause pool/master"}},
		"paused before": {[]any{saved(one)}, scene.With(scene.Paused("master")), Options{}, []string{"stays paused", "!Unpause", "disrupts: []"}},
		"in a rollout": {[]any{saved(one)}, scene.With(scene.Patch("master", `{metadata: {annotations: {%s: "1"}}}`, mco.RolloutKey)), Options{},
			[]string{"rollout: revision 1"}},
		"in git":         {[]any{saved(managed)}, nil, Options{}, []string{"gitops:"}},
		"irreconcilable": {[]any{saved(invalid)}, nil, Options{}, []string{"renders: with the copy, pool/master would be irreconcilable"}},
		"rendered":       {nil, nil, Options{Name: scene.WorkerConfig}, []string{"restore-rendered"}},
		"generated":      {nil, nil, Options{Name: "99-worker-generated-kubelet"}, []string{"the operator writes"}},
	} {
		t.Run(title, func(t *testing.T) {
			server := scene.Live(t, c.edits...)
			server.Put(append(c.objects, clustertest.Version(false))...)
			if c.options.DryRun = ops.DryRunClient; c.options.Name == "" {
				c.options.Name = name
			}
			result, err := Run(t.Context(), server.Handle, c.options)
			scene.Holds(t, scene.Text(t, result)+fmt.Sprint(err), c.want...)
		})
	}
}

func TestThePoolStaysPausedUnlessItRenders(t *testing.T) {
	for _, edits := range [][]scene.Edit{nil, {scene.Patch("00-master", "{spec: {kernelArguments: [unrendered]}}")}} {
		synctest.Test(t, func(t *testing.T) {
			server := scene.Live(t, edits...)
			server.Put(saved(source("one")), clustertest.Version(false))
			options := Options{Name: name}
			options.Timeout, options.Confirm = time.Hour, func(ops.Plan) error { return nil }
			_, err := Run(t.Context(), server.Handle, options)
			scene.Holds(t, fmt.Sprint(err), "has not rendered", "keeps pool/master paused")
			writes := strings.Join(server.Writes(), ", ")
			if pause := strings.Index(writes, "patch machineconfigpools/master"); pause < 0 || strings.Index(writes, "create machineconfigs/"+name) < pause {
				t.Errorf("the pause does not come first: %s", writes)
			}
			if !clustertest.Get[mco.Pool](server, cluster.Pools, "", "master").Spec.Paused {
				t.Error("the pool was let go")
			}
		})
	}
}
