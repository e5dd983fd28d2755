//go:build unix

package pools

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/pkg/ignition"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

func TestADryRunPrintsTheObjectsThatAreThenCreated(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("workers-a", "worker-user-data", 0) + "---\n" + lab.MachineSet("workers-b", "worker-user-data", 0))
	workers := c.Target("worker")
	flags := "--from-machineset workers-a --from-machineset machineset/workers-b --replicas 1 --taint gpu=true:NoSchedule --instance-type m5d.large " +
		"--instance-storage /var/scratch --disks 1 -f " + configFile(c, "50-gpu")
	c.OC("mco pool create gpu --dry-run=server " + flags).Succeeds("2 machines will be started")
	printed := harness.Decode[struct{ Items []map[string]any }](t, c.OC("mco pool create gpu --dry-run -o json "+flags).Succeeds().Out()).Items
	harness.Equal(t, "created by a dry run", c.Config("50-gpu") != nil, false)
	create(c, "gpu", flags, "gpu-a", "gpu-b")

	var order []string
	for _, item := range printed {
		object := unstructured.Unstructured{Object: item}
		order = append(order, object.GetAnnotations()["argocd.argoproj.io/sync-wave"]+" "+object.GetName())
		live := harness.Decode[map[string]any](t, c.Kubectl("get -o json"+inMachineAPI+object.GetKind()+"/"+object.GetName()).Succeeds().Out())
		// The operator and the server add these.
		for _, field := range [][]string{{"spec", "configuration"}, {"spec", "paused"}, {"spec", "authoritativeAPI"},
			{"spec", "template", "spec", "authoritativeAPI"}} {
			unstructured.RemoveNestedField(live, field...)
			unstructured.RemoveNestedField(item, field...)
		}
		if diff := cmp.Diff(item["spec"], live["spec"]) + cmp.Diff(item["data"], live["data"]); diff != "" {
			t.Error(object.GetName(), diff)
		}
	}
	harness.Equal(t, "waves", strings.Join(order, ", "), "0 50-gpu, 0 98-gpu-instance-storage, 1 gpu, 2 gpu-user-data, 3 gpu-a, 3 gpu-b")
	harness.Equal(t, "the workers' config", c.Target("worker"), workers)
	for _, set := range []string{"gpu-a", "gpu-b"} {
		c.Await(c.AwaitMachines(set, 1)[0], lab.DoneOn(c.Target("gpu")))
	}
	c.OC("mco pool create gpu -o json " + flags).Succeeds(`"created": []`)
	c.OC("mco pool create gpu " + flags + " --instance-type m5.large").Fails("machineset/gpu-a exists and has another template")
}

func TestWithoutAMachineSetThePointerIsPrinted(t *testing.T) {
	c := harness.Use(t, shared)
	pointer, err := ignition.ParsePointer([]byte(create(c, "metal", "").Out()))
	harness.Must(t, err)
	harness.Equal(t, "the pool that it asks for", pointer.Pool(), "metal")
}

func TestAFragmentGoesToOneMachineSetAndCanBeReplaced(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("one", "worker-user-data", 0))
	t.Cleanup(func() { c.Kubectl("delete secret one-user-data" + inMachineAPI).Succeeds() })
	before := string(c.Secret("worker-user-data").Data["userData"])
	include := func(text string) string {
		return "mco pool user-data worker --machineset one --include " + harness.File(t, "fragment", text)
	}
	included := func() string {
		pointer, err := ignition.ParsePointer(c.Secret("one-user-data").Data["userData"])
		harness.Must(t, err)
		var paths []string
		for _, contents := range pointer.InlineContents() {
			if config, err := ignition.Parse(contents); err == nil && json.Valid(contents) {
				paths = append(paths, config.Files()[0].Path)
			}
		}
		return fmt.Sprint(pointer.Pool(), paths)
	}
	first := include(`{"ignition": {"version": "3.2.0"}, "storage": {"files": [{"path": "/etc/first"}]}}`)
	c.OC(first).Succeeds("at first boot only")
	c.OC(first).Succeeds("unchanged")
	harness.Equal(t, "included", included(), "worker[/etc/first]")
	second := include(lab.FileConfig("a", "worker", "/etc/second", "b"))
	c.OC(second).Fails("--overwrite")
	c.OC(second + " --overwrite").Succeeds()
	harness.Equal(t, "included", included(), "worker[/etc/second]")
	harness.Equal(t, "the other workers' secret", string(c.Secret("worker-user-data").Data["userData"]), before)
}
