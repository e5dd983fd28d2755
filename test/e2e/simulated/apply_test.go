//go:build unix

package simulated

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
)

const (
	operatorV1 = "machineconfiguration.openshift.io/v1"
	configV1   = "config.openshift.io/v1"
)

func manifestOf(apiVersion, kind, metadata, spec string) string {
	return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {" + metadata + "}\nspec: " + spec + "\n"
}

func TestPreviewTakesWhatTheServerTakesAndNothingElse(t *testing.T) {
	c := harness.Use(t, shared)
	config := func(metadata, spec string) string { return manifestOf(operatorV1, "MachineConfig", metadata, spec) }
	selecting := func(kind, spec string) string {
		return manifestOf(operatorV1, kind, "name: a", "{machineConfigPoolSelector: {matchLabels: {a: b}}, "+spec+"}")
	}
	mirrors := func(rule string) string {
		return manifestOf(configV1, "ImageDigestMirrorSet", "name: a", "{imageDigestMirrors: ["+rule+"]}")
	}
	policy := func(rules string) string {
		return manifestOf("operator.openshift.io/v1", "MachineConfiguration", "name: cluster", "{nodeDisruptionPolicy: "+rules+"}")
	}
	taken := 0
	cases := map[string]string{
		"plain":                    config("name: a", "{}"),
		"a namespace":              config("name: a, namespace: b", "{}"),
		"no spec":                  config("name: a", "null"),
		"a generated name":         config("generateName: a", "{}"),
		"a name in capitals":       config("name: A", "{}"),
		"a label with a space":     config("name: a, labels: {a: b c}", "{}"),
		"a label that is a number": config("name: a, labels: {a: 1}", "{}"),
		"an annotation's key":      config("name: a, annotations: {a b: c}", "{}"),
		"a merged key":             config("name: a", "{config: {a: &a {b: 1}, c: {<<: *a, b: 2}}}"),
		"a key twice":              config("name: a", "{fips: true, fips: false}"),
		"an argument alone":        config("name: a", "{kernelArguments: nosmt}"),
		"a config as text":         config("name: a", "{config: '{}'}"),
		"over 1.5 MiB":             config("name: a", "{osImageURL: "+strings.Repeat("a", 1600<<10)+"}"),
		"a pool's limit as a list": manifestOf(operatorV1, "MachineConfigPool", "name: worker", "{maxUnavailable: [1]}"),
		"a selector without a key": manifestOf(operatorV1, "MachineConfigPool", "name: a", "{nodeSelector: {matchExpressions: [{operator: Exists}]}}"),
		"any kubelet setting":      selecting("KubeletConfig", "kubeletConfig: {maxPods: many}"),
		"a TLS profile":            selecting("KubeletConfig", "tlsSecurityProfile: {type: Newest}"),
		"no runtime settings":      selecting("ContainerRuntimeConfig", ""),
		"a size in words":          selecting("ContainerRuntimeConfig", "containerRuntimeConfig: {logSizeMax: 5 MB}"),
		"another runtime":          selecting("ContainerRuntimeConfig", "containerRuntimeConfig: {defaultRuntime: kata}"),
		"a mirror":                 mirrors("{source: '*.a.io', mirrors: ['b.io:5000/c_d']}"),
		"a mirror with a scheme":   mirrors("{source: a.io, mirrors: ['https://b.io']}"),
		"a source with a tag":      mirrors("{source: 'a.io/b:1', mirrors: [b.io]}"),
		"a mirror twice":           mirrors("{source: a.io, mirrors: [b.io, b.io]}"),
		"another source policy":    mirrors("{source: a.io, mirrors: [b.io], mirrorSourcePolicy: Never}"),
		"the old kind, with a tag": manifestOf("operator.openshift.io/v1alpha1", "ImageContentSourcePolicy", "name: a",
			"{repositoryDigestMirrors: [{source: 'a:b:c'}]}"),
		"no search registries":  manifestOf(configV1, "Image", "name: cluster", "{registrySources: {containerRuntimeSearchRegistries: []}}"),
		"a policy":              policy("{units: [{name: a.service, actions: [{type: Drain}, {type: Restart, restart: {serviceName: a.service}}]}]}"),
		"None beside another":   policy("{files: [{path: /a, actions: [{type: None}, {type: Drain}]}]}"),
		"a reload of nothing":   policy("{files: [{path: /a, actions: [{type: Reload}]}]}"),
		"a unit without a type": policy("{units: [{name: a, actions: [{type: None}]}]}"),
		"a path twice":          policy("{files: [{path: /a, actions: [{type: None}]}, {path: /a, actions: [{type: None}]}]}"),
	}
	for name, manifest := range cases {
		file := harness.File(t, "a.yaml", manifest)
		server, ours := c.Kubectl("apply --dry-run=server --validate=warn -f", file), c.OC("mco preview -f", file)
		takes := server.Wait() == nil
		if _ = ours.Wait(); takes == strings.Contains(ours.Said(), "error: ") {
			t.Errorf("%s: kubectl says %.300s\nand preview says %s", name, server.Said(), ours.Said())
		} else if takes {
			taken++
		}
	}
	harness.Equal(t, "some of each", taken > 5 && taken < len(cases)-5, true)
}

func TestPreviewMergesAsApplyDoes(t *testing.T) {
	c := harness.Use(t, shared)
	const pool = "merged"
	c.NewPool(pool, lab.FileConfig("70-merged", pool, "/etc/merged", "a"))
	config := func(spec string) string {
		return harness.File(t, "a.yaml", manifestOf(operatorV1, "MachineConfig",
			"name: 70-merged, labels: {machineconfiguration.openshift.io/role: merged}", spec))
	}
	target := func(not string) string {
		rendered, err := c.Rendered(c.Ctx(), pool, not)
		harness.Must(t, err)
		return rendered
	}
	// The config stays until it is set to null, since no apply has set it.
	for _, spec := range []string{"{kernelArguments: [a], extensions: [usbguard]}", "{kernelArguments: [b]}", "{kernelType: realtime}", "{config: null}"} {
		file, old := config(spec), c.Target(pool)
		said := c.OC("mco preview -f", file).Succeeds().Out()
		c.Kubectl("apply -f", file).Succeeds()
		if rendered := target(old); !strings.Contains(said, "renders as "+rendered) {
			t.Errorf("%s: the operator has rendered %s, and preview said:\n%s", spec, rendered, said)
		}
	}
}
