package mco

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func objects[T any](t *testing.T, path, kind string) map[string]*T {
	t.Helper()
	found := map[string]*T{}
	for _, object := range must(manifest.Load([]string{path}, nil)).Objects {
		if object.Kind == kind {
			found[object.Name] = new(T)
			if err := json.Unmarshal(object.JSON, found[object.Name]); err != nil {
				t.Fatal(err)
			}
		}
	}
	return found
}

func selectedBy(pool *Pool, configs map[string]*Config) []*Config {
	selector := must(metav1.LabelSelectorAsSelector(pool.Spec.MachineConfigSelector))
	return slices.DeleteFunc(slices.Collect(maps.Values(configs)), func(c *Config) bool { return !selector.Matches(labels.Set(c.Labels)) })
}

type outcome struct {
	Verdict, Rendered     string
	Reboot, Drain         bool
	Actions, Files, Units []string
}

func outcomeOf(pool *Pool, configs map[string]*Config, policy operatorv1.NodeDisruptionPolicyClusterStatus) outcome {
	old := configs[pool.Spec.Configuration.Name]
	defaults := RenderDefaults{OSImage: old.Spec.OSImageURL, ExtensionsImage: old.Spec.BaseOSExtensionsContainerImage}
	next, err := Render(pool.Name, selectedBy(pool, configs), defaults, AllRenderRules[0])
	switch {
	case err != nil:
		return outcome{Verdict: "invalid"}
	case next.Name == old.Name:
		return outcome{Verdict: "unchanged", Rendered: next.Name}
	case len(must(Irreconcilable(old, next, nil))) > 0:
		return outcome{Verdict: "irreconcilable", Rendered: next.Name}
	}
	d := must(DisruptionOf(old, next, policy))
	var actions []string
	for _, action := range d.Actions {
		name := string(action.Type)
		if action.Reload != nil {
			name += ":" + string(action.Reload.ServiceName)
		} else if action.Restart != nil {
			name += ":" + string(action.Restart.ServiceName)
		}
		actions = append(actions, name)
	}
	slices.Sort(actions)
	return outcome{Verdict: "ok", Rendered: next.Name, Reboot: d.Reboot, Drain: d.Drain, Actions: slices.Compact(actions), Files: d.Files, Units: d.Units}
}

func TestRulesGiveTheOperatorsAnswers(t *testing.T) {
	cluster := fixtures.Vector("cluster.yaml")
	pools, existing := objects[Pool](t, cluster, "MachineConfigPool"), objects[Config](t, cluster, "MachineConfig")
	policy := objects[operatorv1.MachineConfiguration](t, cluster, "MachineConfiguration")["cluster"].Status.NodeDisruptionPolicyStatus.ClusterPolicies
	var cases map[string]map[string]outcome
	if err := json.Unmarshal(must(os.ReadFile(fixtures.Vector("preview/expected.json"))), &cases); err != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for name, byPool := range cases {
		t.Run(name, func(t *testing.T) {
			configs := maps.Clone(existing)
			maps.Copy(configs, objects[Config](t, fixtures.Vector("preview/"+name+".yaml"), "MachineConfig"))
			for pool, want := range byPool {
				got := outcomeOf(pools[pool], configs, policy)
				if want.Verdict == "irreconcilable" && want.Rendered == "" {
					got.Rendered = ""
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("pool %s (-want +got):\n%s", pool, diff)
				}
			}
		})
	}
}

func TestCensoredRealConfigsDoNotMatchTheirNames(t *testing.T) {
	checked := 0
	for name, config := range objects[Config](t, fixtures.Real(t, "must-gather/4.18-gcp"), "MachineConfig") {
		if strings.HasPrefix(name, "rendered-") {
			checked++
			if config.HoldsContentOf(name) {
				t.Errorf("%s had its pull secret emptied, yet it matches its name", name)
			}
		}
	}
	if checked != 2 {
		t.Errorf("checked %d rendered configs, want 2", checked)
	}
}

func TestRealSourcesRenderToTheRealContent(t *testing.T) {
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	configs := objects[Config](t, gather, "MachineConfig")
	controller := objects[mcfgv1.ControllerConfig](t, gather, "ControllerConfig")["machine-config-controller"]
	defaults := RenderDefaults{OSImage: controller.Spec.BaseOSContainerImage, ExtensionsImage: controller.Spec.BaseOSExtensionsContainerImage}
	pools := objects[Pool](t, gather, "MachineConfigPool")
	for _, name := range []string{MasterPool, WorkerPool} {
		stored := configs[pools[name].Spec.Configuration.Name]
		rendered := must(Render(name, selectedBy(pools[name], configs), defaults, RenderRulesOf(stored.Release())))
		if !stored.HoldsContentOf(rendered.Name) {
			t.Errorf("pool %s renders to other content than %s holds", name, stored.Name)
		}
	}
}

func TestReleasesRenderDifferently(t *testing.T) {
	source := func(name, role, spec string) *Config {
		config := &Config{}
		document := `{"metadata":{"name":"` + name + `","labels":{"machineconfiguration.openshift.io/role":"` + role + `"}},"spec":` + spec + `}`
		if err := json.Unmarshal([]byte(document), config); err != nil {
			t.Fatal(err)
		}
		return config
	}
	sources := []*Config{
		source("10-infra", "infra", `{"kernelArguments":["infra","both"]}`),
		source("50-worker", "worker", `{"kernelArguments":["worker","both"]}`),
	}
	for release, want := range map[string]string{
		"4.12.9":                  "infra both worker 3.2.0",
		"4.14.0":                  "infra both worker both 3.4.0",
		"4.18.0-okd-scos.1":       "worker both infra both 3.4.0",
		"4.19.0-0.nightly-2025-1": "worker both infra both 3.5.0",
	} {
		rendered := must(Render("infra", sources, RenderDefaults{}, RenderRulesOf(release)))
		if got := strings.Join(rendered.Spec.KernelArguments, " ") + " " + must(rendered.Ignition()).Version(); got != want {
			t.Errorf("%s: got %q, want %q", release, got, want)
		}
	}
}
