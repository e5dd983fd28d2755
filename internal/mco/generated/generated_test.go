package generated

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

// clusterIn reads the pools, configs and generating objects of some files. The package effects checks the vectors' answers.
func clusterIn(t *testing.T, path, release string) Cluster {
	files, err := manifest.Load([]string{path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := Cluster{Release: release, ReleaseImage: "quay.io/release/ocp@sha256:1", Configs: map[string]*mco.Config{}}
	for _, object := range files.Objects {
		switch {
		case object.Kind == mco.KindConfig:
			c.Configs[object.Name], _ = mco.As[mco.Config](object.JSON)
		case object.Kind == mco.KindPool:
			pool, _ := mco.As[mco.Pool](object.JSON)
			c.Pools = append(c.Pools, pool)
		case mco.Generates(object.Kind):
			present, _ := mco.As[mco.Object](object.JSON)
			c.Objects = append(c.Objects, present)
		}
	}
	return c
}

func edit(c Cluster, kind, name, spec string) mco.Edit {
	wanted := &mco.Object{}
	e := mco.Edit{Kind: kind, Name: name, Wanted: wanted}
	if i := slices.IndexFunc(c.Objects, func(o *mco.Object) bool { return o.Kind == kind && o.Name == name }); i >= 0 {
		e.Live, *wanted = c.Objects[i], *c.Objects[i]
	}
	wanted.Kind, wanted.Name = kind, name
	wanted.Spec, _ = yaml.YAMLToJSON([]byte("{" + spec + "}"))
	return e
}

func of(pool, spec string) string {
	return "machineConfigPoolSelector: {matchLabels: {" + PoolLabel(pool) + ": ''}}, " + spec
}

// describe leaves out the master's files, and of a kubelet.conf all that its base has too.
func describe(c Cluster, p Prediction) string {
	var text strings.Builder
	base := strings.Split(string(fileIn(c.Configs["98-worker-generated-kubelet"], lint.KubeletPath)), "\n")
	for _, name := range slices.Sorted(maps.Keys(p.Written)) {
		fmt.Fprintln(&text, strings.TrimSpace(name+" "+p.Written[name].Guess))
		for _, f := range filesOf(p.Written[name].Config) {
			lines := strings.Split(string(f.contents), "\n")
			lines = slices.DeleteFunc(lines, func(line string) bool {
				return line == "" || (f.path == lint.KubeletPath && slices.Contains(base, line))
			})
			if !strings.HasPrefix(name, "99-master") {
				fmt.Fprintf(&text, "  %s\n    %s\n", f.path, strings.Join(lines, "\n    "))
			}
		}
	}
	for _, rejection := range p.Rejected {
		fmt.Fprintln(&text, "rejected:", rejection.Message)
	}
	for _, warning := range p.Warnings {
		fmt.Fprintln(&text, warning.ID+":", warning.Message)
	}
	if len(p.Blocked)+len(p.Unknown) > 0 {
		fmt.Fprintln(&text, "blocked:", slices.Sorted(maps.Keys(p.Blocked)), "unknown:", p.Unknown)
	}
	return text.String()
}

type row struct {
	release, kind, name, spec string
	want                      []string
}

func gives(texts ...string) []string { return texts }

func run(t *testing.T, c Cluster, rows map[string]row) {
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		r, c := rows[name], c
		if c.Release = cmp.Or(r.release, c.Release); r.release != "" && r.kind != mco.KindContentSourcePolicy {
			// What 4.23 has generated is no evidence of another release.
			c.Objects, c.Configs = nil, maps.Clone(c.Configs)
			maps.DeleteFunc(c.Configs, func(name string, _ *mco.Config) bool { return strings.HasPrefix(name, "99-") })
		}
		text := describe(c, Predict(c, []mco.Edit{edit(c, r.kind, cmp.Or(r.name, "a"), r.spec)}, c.Pools))
		t.Run(name, func(t *testing.T) { scene.Holds(t, text, r.want...) })
		all.WriteString("== " + name + "\n" + text)
	}
	golden.Assert(t, t.Name(), all.String())
}

func TestKubeletConfigs(t *testing.T) {
	const kind = mco.KindKubeletConfig
	worker := func(settings string) string { return of("worker", "kubeletConfig: {"+settings+"}") }
	run(t, clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0"), map[string]row{
		"hidden in a custom pool":    {"", kind, "", worker("maxPods: 300"), gives("shadowed", "maxPods will not reach pool/infra")},
		"a second one":               {"", kind, "", of("infra", "logLevel: 4"), gives("99-infra-generated-kubelet-1", "discards maxPods")},
		"a second one that means it": {"", kind, "", of("infra", "kubeletConfig: {maxPods: 100}"), gives("!discards")},
		"another selector":           {"", kind, "infra-max-pods", of("master", "kubeletConfig: {maxPods: 150}"), gives("left-behind")},
		"pools with different histories": {"", kind, "", "machineConfigPoolSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}",
			gives("suffix-clash")},
		"a misspelt setting":    {"", kind, "", worker("maxPod: 300"), gives("unknown-field", "did you mean maxPods?")},
		"another case":          {"", kind, "", worker("MaxPods: 300"), gives("maxPods: 300", "!unknown-field")},
		"a zero":                {"", kind, "", worker("podPidsLimit: 0"), gives("ignored-value", "stays 4096")},
		"a wrong type":          {"", kind, "", worker("maxPods: many"), gives("rejected", "blocked: [worker]")},
		"a newer setting":       {"4.17.0", kind, "", worker("singleProcessOOMKill: true"), gives("came with 4.19", "!singleProcessOOMKill: true")},
		"JSON on 4.16":          {"4.16.0", kind, "", worker("maxPods: 300"), gives(`{"kind":"KubeletConfiguration"`, `"maxPods":300`, "TLS profile")},
		"swap on 4.20":          {"4.20.0", kind, "", worker("failSwapOn: true"), gives("!rejected")},
		"swap on 4.21":          {"4.21.0", kind, "", worker("failSwapOn: true"), gives("rejected", "failSwapOn")},
		"log level 0 on 4.21":   {"4.21.0", kind, "", of("worker", "logLevel: 0"), gives("from 1 to 10")},
		"reserved processors":   {"", kind, "", worker("reservedSystemCPUs: '0'"), gives("reservedSystemCPUs", "!rejected")},
		"another cgroup":        {"", kind, "", worker("systemReservedCgroup: /a"), gives("must be the same as systemCgroups")},
		"automatic and by hand": {"", kind, "", of("worker", "autoSizingReserved: true, kubeletConfig: {systemReserved: {cpu: '1'}}"), gives("rejected")},
		"automatic":             {"", kind, "", of("worker", "autoSizingReserved: true"), gives("NODE_SIZING_ENABLED=true")},
		"static pods":           {"", kind, "", of("master", "kubeletConfig: {staticPodPath: ''}"), gives("rejected", "staticPodPath")},
		"a TLS profile": {"", kind, "", of("worker", "tlsSecurityProfile: {type: Custom, custom: {minTLSVersion: VersionTLS11, "+
			"ciphers: [DES-CBC3-SHA, AES128-SHA256, DHE-RSA-AES128-GCM-SHA256, ECDHE-RSA-AES256-SHA]}}"),
			gives("VersionTLS11", "TLS_RSA_WITH_3DES_EDE_CBC_SHA", "TLS_RSA_WITH_AES_128_CBC_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA", "!TLS_DHE")},
	})
}

func TestRuntimeConfigs(t *testing.T) {
	const kind = mco.KindRuntimeConfig
	worker := func(settings string) string { return of("worker", "containerRuntimeConfig: {"+settings+"}") }
	run(t, clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0"), map[string]row{
		"more pids than a pod gets": {"", kind, "", worker("pidsLimit: 12000"), gives("pids-capped")},
		"fewer pids":                {"", kind, "", worker("pidsLimit: 2000, logLevel: debug"), gives("pids_limit = 2000", "!pids-capped")},
		"a small log":               {"", kind, "", worker("logSizeMax: 8Ki"), gives("rejected", "logSizeMax")},
		"another log level":         {"", kind, "", worker("logLevel: loud"), gives("rejected")},
		"storage on 4.18":           {"4.18.0", kind, "", worker("overlaySize: 8G"), gives(`size = "8G"`, "before 4.20")},
		"stores":                    {"", kind, "", worker("additionalLayerStores: [{path: /var/a}]"), gives("/var/a:ref", "feature gate")},
		"the same in other words":   {"", kind, "infra-log-size", of("infra", "containerRuntimeConfig: {logSizeMax: 67108864}"), gives("!99-")},
	})
}

func TestRegistries(t *testing.T) {
	image := func(sources string) row {
		return row{kind: mco.KindImage, name: "cluster", spec: "registrySources: {" + sources + "}"}
	}
	digest := func(rules string) row {
		return row{kind: mco.KindDigestMirrorSet, spec: "imageDigestMirrors: [" + rules + "]"}
	}
	with := func(r row, texts ...string) row { r.want = texts; return r }
	run(t, clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0"), map[string]row{
		"allowed without the release": with(image("allowedRegistries: [registry.example.com]"), "release-not-allowed", "quay.io/release/ocp"),
		"allowed with the release":    with(image("allowedRegistries: ['*.io']"), "!release-not-allowed"),
		"blocking the release":        with(image("blockedRegistries: [quay.io, docker.io]"), "release-blocked", `!"quay.io"`, `"docker.io"`),
		"both lists":                  with(image("blockedRegistries: [a.io], allowedRegistries: [b.io]"), "rejected", "!blocked: "),
		"a star alone":                with(image("blockedRegistries: ['*']"), "rejected"),
		"a bad wildcard":              with(image("insecureRegistries: ['a.*.io']"), "rejected", "insecureRegistries"),
		"blocked below a mirror":      with(image("blockedRegistries: [registry.example.com/apps/old]"), `"mirror-a.example.com/apps/old"`),
		"an insecure wildcard":        with(image("insecureRegistries: ['*.example.com']"), `prefix = "*.example.com"`, "insecure = true"),
		"an order to merge":           with(digest("{source: registry.example.com/apps, mirrors: [z.io/apps, mirror-b.example.com/apps]}"), "z.io/apps"),
		"only itself":                 with(digest("{source: a.io, mirrors: [a.io]}"), "!99-"),
		"never itself":                with(digest("{source: a.io, mirrors: [a.io], mirrorSourcePolicy: NeverContactSource}"), "rejected", "[0]"),
		"on 4.18":                     {"4.18.0", mco.KindDigestMirrorSet, "", digest("{source: a.io, mirrors: [b.io]}").spec, gives("!auth-helper")},
		"on 4.12": {"4.12.0", mco.KindContentSourcePolicy, "", "repositoryDigestMirrors: [{source: a.io, mirrors: [b.io]}]",
			gives("mirror-by-digest-only = true", "!pull-from-mirror")},
	})
}

func TestImagePoliciesAreCarriedOver(t *testing.T) {
	c := clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0")
	p := &predictor{Cluster: c}
	const signed = `{"transports":{"docker":{"quay.io/release/ocp":[{"type":"sigstoreSigned","keyData":"a"}]%s}}}`
	seed := []file{{policyPath, fmt.Appendf(nil, signed, "")},
		{namespaceFolder + "/apps.json", fmt.Appendf(nil, signed, `,"b.io":[{"type":"sigstoreSigned"}]`)}}
	for _, role := range []string{"master", "worker"} {
		files, err := p.registryFiles(role, registryInputsOf(c.Objects), seed)
		if err != nil {
			t.Fatal(err)
		}
		c.Configs["99-"+role+"-generated-registries"] = p.newConfig("a", role, files)
	}
	run(t, c, map[string]row{
		"a mirror gets signatures": {"", mco.KindDigestMirrorSet, "", "imageDigestMirrors: [{source: quay.io/release, mirrors: [m.io/r]}]",
			gives("m.io/r/ocp:\n", "keyData", "apps.json", "!bytes than")},
		"a mirror without a repository": {"", mco.KindDigestMirrorSet, "", "imageDigestMirrors: [{source: quay.io/release/ocp, mirrors: [m.io]}]",
			gives("give each mirror a repository")},
		"a scope that is not allowed": {"", mco.KindImage, "cluster", "registrySources: {allowedRegistries: [b.io]}", gives("rejected", "quay.io/release/ocp")},
	})
}

func TestThePoolHasTenNames(t *testing.T) {
	c := clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0")
	i := slices.IndexFunc(c.Objects, func(o *mco.Object) bool { return o.Kind == mco.KindKubeletConfig })
	c.Objects[i].Annotations[SuffixKey] = "9"
	scene.Holds(t, describe(c, Predict(c, []mco.Edit{edit(c, mco.KindKubeletConfig, "a", of("infra", "logLevel: 4"))}, c.Pools)), "all ten names")
}

func TestOneObjectMayOverwriteTheConfigOfAnother(t *testing.T) {
	c := clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0")
	copied := edit(c, mco.KindKubeletConfig, "a", of("infra", "logLevel: 4"))
	copied.Wanted.Annotations = map[string]string{SuffixKey: ""}
	scene.Holds(t, describe(c, Predict(c, []mco.Edit{copied}, c.Pools)), "suffix-clash", "would both write")
}

func TestANewPoolInheritsOnlyForNow(t *testing.T) {
	c := clusterIn(t, fixtures.Vector("generated/cluster.yaml"), "4.23.0")
	gpu := c.Pools[len(c.Pools)-1].DeepCopy()
	gpu.Name, gpu.Labels = "gpu", nil
	pods := edit(c, mco.KindKubeletConfig, "a", of("worker", "kubeletConfig: {maxPods: 300}"))
	scene.Holds(t, describe(c, Predict(c, []mco.Edit{pods}, append(c.Pools, gpu))), "inherits-for-now: pool/gpu", "!inherits-for-now: pool/infra")
}

func TestUnaccepted(t *testing.T) {
	for status, want := range map[string]string{
		`{}`: "has not been accepted yet",
		`{"observedGeneration":1,"conditions":[{"type":"Success"}]}`: "has not been accepted yet",
		`{"observedGeneration":2,"conditions":[{"type":"Success"}]}`: "",
		// This is how 4.13 has it.
		`{"conditions":[{"type":"Success"}]}`: "",
		`{"observedGeneration":2,"conditions":[{"type":"Success"},{"type":"Failure","message":"Error: no"}]}`: "is rejected: no",
	} {
		object := &mco.Object{Status: []byte(status)}
		if object.Generation = 2; Unaccepted(object) != want {
			t.Errorf("%s: got %q", status, Unaccepted(object))
		}
	}
}

func TestARealKubeletConfComesBackAsItWas(t *testing.T) {
	c := clusterIn(t, fixtures.Real(t, "must-gather/4.18-gcp"), "4.18.0")
	made := Predict(c, []mco.Edit{edit(c, mco.KindKubeletConfig, "a", of("worker", "kubeletConfig: {maxPods: 300}"))}, c.Pools)
	got := string(fileIn(made.Written["99-worker-generated-kubelet"].Config, lint.KubeletPath))
	if want := strings.Replace(string(fileIn(c.Configs["98-worker-generated-kubelet"], lint.KubeletPath)), "maxPods: 250", "maxPods: 300", 1); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAStatusWithoutAGenerationHoldsTheRenderFrom414(t *testing.T) {
	object := &mco.Object{Status: []byte(`{"conditions":[{"type":"Success"}]}`)}
	object.Generation = 3
	if old, next := HoldsRender(object, "4.13.5"), HoldsRender(object, "4.14.0"); old != "" || next == "" {
		t.Errorf("got %q on 4.13, and %q on 4.14", old, next)
	}
}
