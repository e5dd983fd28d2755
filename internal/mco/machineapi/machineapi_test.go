package machineapi_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestSizes(t *testing.T) {
	for _, c := range []struct {
		provider string
		size     machineapi.Size
		want     string
	}{
		{"kind: AWSMachineProviderConfig", machineapi.Size{InstanceType: "big"}, "instanceType: big"},
		{"kind: AWSMachineProviderConfig", machineapi.Size{CPUs: 2}, "use --instance-type"},
		{"kind: BareMetalMachineProviderSpec", machineapi.Size{CPUs: 2}, "drop those flags"},
		{"kind: VSphereMachineProviderSpec", machineapi.Size{InstanceType: "big"}, "use --cpus"},
		{"kind: VSphereMachineProviderSpec, numCoresPerSocket: 4", machineapi.Size{CPUs: 8, MemoryMiB: 512}, "numCPUs: 8, memoryMiB: 512"},
		{"kind: VSphereMachineProviderSpec, numCoresPerSocket: 4", machineapi.Size{CPUs: 6}, "numCPUs: 6, numCoresPerSocket: 6"},
		{"kind: NutanixMachineProviderConfig, vcpusPerSocket: 2", machineapi.Size{CPUs: 8}, "vcpuSockets: 4"},
		{"kind: NutanixMachineProviderConfig, vcpusPerSocket: 2", machineapi.Size{CPUs: 3}, "vcpuSockets: 3, vcpusPerSocket: 1"},
		{"kind: NutanixMachineProviderConfig, vcpusPerSocket: 2", machineapi.Size{MemoryMiB: 512}, "memorySize: 512Mi"},
		{"kind: PowerVSMachineProviderConfig", machineapi.Size{CPUs: 2, MemoryMiB: 2048}, "processors: 2, memoryGiB: 2"},
		{"kind: PowerVSMachineProviderConfig", machineapi.Size{MemoryMiB: 512}, "whole Gi"},
	} {
		source := pooltest.Set("a", 1, pooltest.Provider(c.provider))
		got, err := machineapi.Clone(pooltest.Object(source), machineapi.Copy{Name: "b", Secret: "worker-user-data", Size: c.size})
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: got %v", c, err)
			}
			continue
		}
		provider := func(set *unstructured.Unstructured) any {
			value, _, _ := unstructured.NestedMap(set.Object, "spec", "template", "spec", "providerSpec")
			return value
		}
		if !reflect.DeepEqual(provider(got), provider(pooltest.Object(pooltest.Patch(source, pooltest.Provider(c.want))))) {
			t.Errorf("%+v: got %v", c, provider(got))
		}
	}
}

func TestCopyNames(t *testing.T) {
	for sources, want := range map[string]string{
		"abc-worker-us-east-1a":        "[abc-gpu-1a] <nil>",
		"workers-a workers-b":          "[gpu-a gpu-b] <nil>",
		"small-a large-a":              "[gpu-small-a gpu-large-a] <nil>",
		"workers-a workers-a":          "twice",
		"a-" + strings.Repeat("b", 60): "over 57 characters",
	} {
		var sets []*unstructured.Unstructured
		for name := range strings.FieldsSeq(sources) {
			sets = append(sets, pooltest.Object(pooltest.Set(name, 1, "{metadata: {labels: {machine.openshift.io/cluster-api-cluster: abc}}}")))
		}
		if got := fmt.Sprint(machineapi.CopyNames("gpu", sets)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", sources, got)
		}
	}
}

func TestWhatABootImageReads(t *testing.T) {
	for image, want := range map[string]string{
		"rhcos-412-86-2023": "false 3.3", "rhcos-4.13.3-x86": "true 3.4", "rhcos-9-6-2025": "true 3.5", "ami-0123": "true ",
	} {
		reads, newest := machineapi.Reads(machineapi.BootRelease(pooltest.Object(pooltest.Set("a", 1, pooltest.Provider("image: "+image)))), "3.4.0")
		if got := fmt.Sprint(reads, " ", newest); got != want {
			t.Errorf("%s: got %q", image, got)
		}
	}
}

func TestAMachineAndItsSetGiveTheSameZone(t *testing.T) {
	for provider, want := range map[string]string{"placement: {availabilityZone: a}": "a", "zone: b": "b", "availabilityZone: c": "c", "": ""} {
		text := pooltest.Set("a", 1, pooltest.Provider(provider))
		var typed machinev1.MachineSet
		err := json.Unmarshal([]byte(text), &typed)
		zone, zoneErr := machineapi.ZoneOf(typed.Spec.Template.Spec)
		if ofSet := machineapi.Zone(pooltest.Object(text)); err != nil || zoneErr != nil || zone != want || ofSet != want {
			t.Errorf("%s: got %q and %q, %v, %v", provider, zone, ofSet, err, zoneErr)
		}
	}
}
