package lint

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettingsOnWhichTheKubeletExits(t *testing.T) {
	const grace = "\nevictionSoftGracePeriod: {memory.available: 1m30s}"
	for settings, want := range map[string]string{
		"":                                     "",
		"maxPods: 500\nsomeNewerField: {a: 1}": "",
		"maxPods: many":                        "have a value of the wrong type",
		"maxPods: 1\n  podsPerCore: 2":         "is not a YAML map",
		"maxPods: -1":                          "maxPods: -1",
		"evictionHard: {memory.available: 500Mi, nodefs.available: 7.5%}": "",
		"evictionHard: {memory.available: 500MB}":                         "evictionHard memory.available: 500MB, which is not a quantity",
		"evictionHard: {memory.available: <500Mi}":                        "is not a quantity",
		"evictionHard: {memory.available: '0'}":                           "is not above zero",
		"evictionHard: {memory.available: '1e-999999999'}":                "is out of range",
		"evictionHard: {nodefs.available: 110%}":                          "is not a percentage",
		"evictionHard: {nodefs.inodesfree: 5%}":                           "nodefs.inodesfree, which is not one of",
		"evictionSoft: {memory.available: 1Gi}" + grace:                   "",
		"evictionSoft: {nodefs.available: 10%}" + grace:                   "nodefs.available, which lacks its evictionSoftGracePeriod",
		"evictionSoft: {nodefs.available: 0%}":                            "",
		"evictionSoftGracePeriod: {memory.available: '90'}":               "is not a duration",
		"evictionMinimumReclaim: {memory.available: 0Mi}":                 "",
		"evictionMinimumReclaim: {memory.available: 0%}":                  "is not a percentage",
		"kubeReserved: {cpu: 500m, pid: '1000'}":                          "",
		"reservedMemory: [{limits: {memory: '1e-999999999'}}]":            "is out of range",
		"kubeReserved: {disk: 1Gi}":                                       "kubeReserved: disk",
		"kubeReserved: {cpu: all}":                                        "kubeReserved cpu: all",
		"kubeReserved: {cpu: all}\nreservedSystemCPUs: 0-1,4":             "",
		"reservedSystemCPUs: 0, 1":                                        "is not a list",
		"reservedSystemCPUs: '0'\nkubeReservedCgroup: /a":                 "cannot stand beside",
		"enforceNodeAllocatable: [pods, kube-reserved]":                   "needs kubeReservedCgroup",
		"enforceNodeAllocatable: [system-reserved]":                       "needs systemReservedCgroup",
		"enforceNodeAllocatable: [pod]":                                   "is not one of",
		"cpuManagerPolicy: static\ntopologyManagerPolicy: restricted":     "",
		"cpuManagerPolicy: Static":                                        "is not one of none, static",
		"memoryManagerPolicy: static":                                     "is not one of None, Static",
		"memoryManagerPolicy: Static":                                     "needs reservedMemory",
		"topologyManagerPolicy: single-numa":                              "is not one of",
		"topologyManagerScope: node":                                      "is not one of",
		"allowedUnsafeSysctls: ['kernel.msg*', net.core.somaxconn]":       "",
		"allowedUnsafeSysctls: [vm.max_map_count]":                        "vm.max_map_count, which is a sysctl of the whole node",
		"imageGCHighThresholdPercent: 75":                                 "is not above the imageGCLowThresholdPercent of 80",
		"imageGCHighThresholdPercent: 75\nimageGCLowThresholdPercent: 70": "",
		"imageGCHighThresholdPercent: 101":                                "is above 100",
		"imageGCLowThresholdPercent: -1":                                  "is below 0",
		"imageMaximumGCAge: 1m":                                           "imageMinimumGCAge of 2m0s",
		"imageMaximumGCAge: 0s":                                           "",
		"containerLogMaxSize: 50MB":                                       "is not a quantity",
		"containerLogMaxFiles: 1":                                         "is below 2",
		"shutdownGracePeriodCriticalPods: 10s":                            "is longer than",
		"maxParallelImagePulls: 0":                                        "is below 1",
		"maxParallelImagePulls: 5":                                        "",
		"maxParallelImagePulls: 5\nserializeImagePulls: true":             "cannot stand beside",

		"enforceNodeAllocatable: [pods, system-reserved-compressible]\nsystemReservedCgroup: /system.slice": "",
	} {
		expectRefusal(t, settings, Failures(nil, withFiles(KubeletPath, kubeletFile(settings))), want)
	}
}

func kubeletFile(settings string) string {
	return dataURL("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n" + settings)
}

func expectRefusal(t *testing.T, name string, got []Warning, want string) {
	t.Helper()
	if want == "" && len(got) > 0 || want != "" && (idsOf(got) != "vital-setting" || !strings.Contains(got[0].Message, want)) {
		t.Errorf("%q: got %v, want %q", name, got, want)
	}
}

func TestReservationsCountUnlessTheNodeSizesItself(t *testing.T) {
	for sizing, want := range map[string]string{
		"NODE_SIZING_ENABLED=false\nSYSTEM_RESERVED_MEMORY=2Gi\nSYSTEM_RESERVED_CPU=\"1\"\nSYSTEM_RESERVED_ES=\n": "",
		"NODE_SIZING_ENABLED=false\nSYSTEM_RESERVED_MEMORY=2GB\n":                                                 "systemReserved memory: 2GB",
		"NODE_SIZING_ENABLED=false\nSYSTEM_RESERVED_ES=1e-999999999":                                              "is out of range",
		"NODE_SIZING_ENABLED=true\nSYSTEM_RESERVED_MEMORY=2GB\n":                                                  "",
	} {
		expectRefusal(t, sizing, Failures(nil, withFiles(SizingPath, dataURL(sizing))), want)
	}
}

func TestOnlyWhatTheUnitLetsTheKubeletReadCounts(t *testing.T) {
	for _, test := range []struct{ flag, settings, dropIn, want string }{
		{"", "maxPods: 9", "maxPods: -1", ""},
		{"", "maxPods: -1", "maxPods: 9", "maxPods: -1"},
		{"--config-dir=" + kubeletDropIns, "maxPods: 9", "maxPods: -1", "maxPods: -1"},
		{"--config-dir=" + kubeletDropIns, "maxPods: -1", "maxPods: 9", ""},
		{"--config-dir=" + kubeletDropIns, "systemReservedCgroup: /a", "systemReservedCgroup: null\nreservedSystemCPUs: 0-1", ""},
		{"", "systemReserved: {ephemeralStorage: 1Gi}", "", "systemReserved: ephemeralStorage"},
		{"--system-reserved=cpu=1", "systemReserved: {ephemeralStorage: 1Gi}", "", ""},
	} {
		config := configOf(fmt.Sprintf(`"systemd":{"units":[{"name":"kubelet.service","enabled":true,"contents":"[Service]\nExecStart=/usr/bin/kubelet %s"}]},`+
			`"storage":{"files":[{"path":%q,"contents":{"source":%q}},{"path":%q,"contents":{"source":%q}}]}`,
			test.flag, kubeletDropIns+"/50-pods.conf", kubeletFile(test.dropIn), KubeletPath, kubeletFile(test.settings)))
		expectRefusal(t, fmt.Sprint(test), Failures(nil, config), test.want)
	}
}

func TestASettingThatNodesRunWithIsNoFailure(t *testing.T) {
	old := withFiles(KubeletPath, kubeletFile("containerLogMaxFiles: 1"))
	expectRefusal(t, "kept", Failures(old, withFiles(KubeletPath, kubeletFile("containerLogMaxFiles: 1\nmaxPods: 9"))), "")
	expectRefusal(t, "another", Failures(old, withFiles(KubeletPath, kubeletFile("containerLogMaxFiles: 1\nmaxPods: -9"))), "maxPods: -9")
}

func TestAFileNeedsItsKind(t *testing.T) {
	const json = `{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}`
	for contents, want := range map[string]string{json: "", "maxPods: 9": "lacks apiVersion", "": "lacks apiVersion", "- a": "is not a YAML map"} {
		expectRefusal(t, contents, Failures(nil, withFiles(KubeletPath, dataURL(contents))), want)
	}
}

func TestARefusalIsTracedToADropIn(t *testing.T) {
	refusal := NewRefusals(nil, withFiles(KubeletPath, kubeletFile("maxPods: -1")))[0]
	for settings, want := range map[string]bool{"maxPods: -1": true, "maxPods: -2": false} {
		if got := refusal.StandsIn(withFiles(kubeletDropIns+"/a.conf", kubeletFile(settings))); got != want {
			t.Errorf("%s: got %t", settings, got)
		}
	}
}

func TestHugeNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"1e-99999": "1e-99999", `{"a":"1.5E+99999"}`: "1.5E+99999", `{"a":1e99999}`: "1e99999", `{"a":"1e9"}`: "", `["example.com/app:12e4567"]`: "",
	} {
		if got := HugeNumber([]byte(text)); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
