package change

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/test/scene"
)

var config = scene.Manifest("70-a", scene.FileSpec("/etc/a", "a"))

func object(apiVersion, kind, rest string) string {
	return "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + rest + "}\n"
}

// files are pairs of a path and its contents, in a folder that becomes the working one. Contents that start with -> make a link.
func files(t *testing.T, pairs ...string) {
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(pairs, 2) {
		err := os.MkdirAll(filepath.Dir(pair[0]), 0o700)
		if target, isLink := strings.CutPrefix(pair[1], "->"); isLink {
			err = os.Symlink(target, pair[0])
		} else if err == nil {
			err = os.WriteFile(pair[0], []byte(pair[1]), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// outcome reads a change, merges it with a cluster, and says what became of it.
func outcome(t *testing.T, target *cluster.Handle, in Inputs) string {
	c, err := Read(advice.Client{}, in)
	if err != nil {
		return "error: " + err.Error()
	}
	merged, err := c.Merge(t.Context(), cluster.Of(target))
	if err != nil {
		return "error: " + err.Error()
	}
	result, err := merged.Preview(false)
	if err != nil {
		return "error: " + err.Error()
	}
	text := fmt.Sprintln("steps:", merged.Steps())
	for _, edit := range merged.Edits {
		if edit.Wanted != nil {
			text += fmt.Sprintf("%s: %v %s\n", edit.Place("spec"), edit.Wanted.Labels, edit.Wanted.Spec)
		}
	}
	for _, skipped := range merged.Skipped {
		text += "skipped: " + skipped.Message + "\n"
	}
	return text + fmt.Sprintln("warnings:", result.Warnings)
}

const quiet, skipped = "steps: []\nwarnings: []", "skipped: "

func stdin(text string) Inputs { return Inputs{Files: []string{"-"}, Stdin: strings.NewReader(text)} }

func TestWhatIsReadFromOneFile(t *testing.T) {
	target := scene.Offline(t)
	const openshift = "config.openshift.io/v1"
	for name, c := range map[string]struct{ manifest, delete, want string }{
		"twice alike":           {config + "---\n" + config, "", "steps: [{MachineConfig 70-a create standard input}]"},
		"twice, differently":    {config + "---\n" + scene.Manifest("70-a", "{}"), "", "different contents"},
		"also deleted":          {config, "mc/70-a", "drop one"},
		"deleting a pod":        {config, "pod/a", "--delete is"},
		"deleting nothing":      {config, "idms/a", "imagedigestmirrorset/a is not in the offline files"},
		"a bad name":            {strings.Replace(config, "70-a", "70_A", 1), "", "the API would refuse metadata.name"},
		"a bare label":          {strings.Replace(config, "labels: {", "labels: {a: true, ", 1), "", "where text belongs"},
		"another version":       {strings.Replace(config, "io/v1", "io/v1beta1", 1), "", "needs apiVersion"},
		"a lower-case kind":     {strings.Replace(config, "MachineConfig", "machineconfig", 1), "", "needs kind: MachineConfig"},
		"no kind":               {strings.Replace(config, "kind: MachineConfig\n", "", 1), "", "needs kind: MachineConfig"},
		"a key twice":           {config + scene.Manifest("70-b", "{}"), "", `the key "apiVersion" is there twice`},
		"a misspelt kind":       {object(scene.Key+"v1", "MachinConfig", ""), "", "check the spelling"},
		"a misspelt mirror set": {object(openshift, "ImageDigestMirorSet", ""), "", "check the spelling"},
		"a misspelt field":      {object(scene.Key+"v1", "KubeletConfig", "spec: {kubeletConf: {}}"), "", "did you mean spec.kubeletConfig?"},
		"too many values":       {config + "a: [" + strings.Repeat("1,", 200_000) + "]", "", "over the limit"},

		"a huge size": {object(scene.Key+"v1", "ContainerRuntimeConfig", "spec: {containerRuntimeConfig: {logSizeMax: '1e-999999999'}}"), "",
			"1e-999999999 is out of range"},
		"a huge reservation": {object(scene.Key+"v1", "KubeletConfig", "spec: {kubeletConfig: {reservedMemory: [{limits: {memory: '1e-999999999'}}]}}"), "",
			"is out of range"},
		"a commit in a label": {"{apiVersion: v1, kind: Node, metadata: {name: worker-0, labels: {commit: '12e45678'}}}", "", "commit:12e45678"},

		"a Tuned":            {object("tuned.openshift.io/v1", "Tuned", ""), "", skipped},
		"a proxy":            {object(openshift, "Proxy", ""), "", skipped},
		"the cgroup mode":    {object(openshift, "Node", ""), "", skipped},
		"the pull secret":    {"{apiVersion: v1, kind: Secret, metadata: {name: pull-secret, namespace: openshift-config}}", "", skipped},
		"a new MTU":          {object("operator.openshift.io/v1", "Network", "spec: {migration: {mtu: {}}}"), "", skipped},
		"a job that applies": {object("batch/v1", "Job", "spec: {script: 'apiVersion: "+scene.Key+"v1'}"), "", skipped},
		"a JSON patch":       {"- {op: add, path: /spec/kernelArguments, value: [nosmt]}", "", skipped},
		"a merge patch":      {strings.Replace(config, "spec:", "$patch: delete\nspec:", 1), "", skipped},
		"a placeholder":      {strings.Replace(config, "role: worker", "role: '${ROLE}'", 1), "", "placeholders"},
		"patches":            {"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, patches: [{path: a}]}", "", "with -k"},
		"a Helm template":    {strings.Replace(config, "70-a", "{{ .Values.name }}", 1), "", "render it first"},
		"one that parses":    {strings.Replace(config, "data:,a", "data:,{{ .Values.text }}", 1), "", "render it first"},
		"a template's kind":  {"apiVersion: v1\nkind: {{ .Values.kind }}\n", "", skipped},
		"a misspelt variant": {strings.Replace(butaneConfig, "openshift\n", "OpenShift\n", 1), "", "only variant: openshift"},
		"Butane for CoreOS":  {"variant: fcos\nversion: 1.5.0\n", "", "only variant: openshift"},

		"a patch of Flux": {object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "spec: {patches: [{target: {kind: KubeletConfig}}]}"), "",
			skipped},
		"one of Argo CD": {object("argoproj.io/v1alpha1", "Application", "spec: {source: {kustomize: {patches: [{patch: 'kind: Proxy'}]}}}"),
			"", skipped},
		"a playbook":        {"- k8s: {definition: {apiVersion: " + scene.Key + "v1, kind: MachineConfig}}", "", skipped},
		"a job that labels": {object("batch/v1", "Job", "spec: {script: oc label node a b=c}"), "", skipped},
		"a sealed pull secret": {"{apiVersion: bitnami.com/v1, kind: SealedSecret, metadata: {name: pull-secret, namespace: openshift-config}}", "",
			skipped},
		"a list with a name": {"{apiVersion: v1, kind: List, metadata: {name: a}, items: [" + object(openshift, "Proxy", "")[4:] + "]}", "", skipped},
		"a template's item":  {"kind: List\nitems:\n- kind: Node\n  spec: {{ .Values.a }}\n", "", skipped},
		"a template's field": {"kind: Network\nspec:\n  migration:\n    mtu: {{ .Values.a }}\n", "", skipped},
		"Kind":               {strings.Replace(config, "kind:", "Kind:", 1), "", "exactly that spelling"},
		"aliases in many documents": {strings.Repeat("---\nkind: A\na: &a "+strings.Repeat("a", 10_000)+"\nb: ["+strings.Repeat("*a,", 1000)+"]\n", 2), "",
			"YAML bomb"},

		"a health check":      {object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "spec: {healthChecks: [{kind: MachineConfigPool}]}"), "", quiet},
		"an alert's template": {object("v1", "ConfigMap", `data: {a: '{{ template "a" .Values }}'}`) + "---\n" + config, "", "70-a create"},
		"a ConfigMap":         {object("v1", "ConfigMap", "data: {a: 'apiVersion: "+scene.Key+"v1'}"), "", quiet},
		"a role": {object("rbac.authorization.k8s.io/v1", "ClusterRole", "rules: [{apiGroups: [machineconfiguration.openshift.io]}]"), "",
			quiet},
		"another kind of Image": {object("image.openshift.io/v1", "Image", ""), "", quiet},
		"the ingress":           {object(openshift, "Ingress", ""), "", quiet},
		"a harmless template":   {"apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\n  {{- toYaml .Values.a }}\n", "", quiet},
		"braces in a unit": {scene.Manifest("70-a", "{config: {ignition: {version: 3.2.0}, systemd: {units: [{name: a.service, contents: '# {{.ID}}'}]}}}"),
			"", "70-a create"},
	} {
		t.Run(name, func(t *testing.T) {
			in := stdin(c.manifest)
			in.Delete = strings.Fields(c.delete)
			scene.Holds(t, outcome(t, target, in), c.want)
		})
	}
}

func TestObjectsWithinOthers(t *testing.T) {
	target := scene.Offline(t)
	inner := func(name, spec string) string {
		return "{apiVersion: " + scene.Key + "v1, kind: MachineConfig, metadata: {name: " + name + ", labels: {" + scene.Key + "role: worker}}, spec: " +
			"" + spec + "}"
	}
	const acm, nosmt = "policy.open-cluster-management.io/v1", "{kernelArguments: [nosmt]}"
	policy := func(compliance, definition string) string {
		return object(acm, "ConfigurationPolicy", "spec: {object-templates: [{complianceType: "+compliance+", objectDefinition: "+definition+"}]}")
	}
	outer := func(fields string) string {
		return object(acm, "Policy", "spec: {"+fields+"policy-templates: [{objectDefinition: "+policy("musthave", inner("70-a", nosmt))[4:]+"}]}")
	}
	raw := func(text string) string {
		return object(acm, "ConfigurationPolicy", fmt.Sprintf("spec: {object-templates-raw: %q}", text))
	}
	template := func(parameters string) string {
		return object("template.openshift.io/v1", "Template", "labels: {by: '${ID}'}, parameters: ["+parameters+"], objects: ["+
			inner("'70-${ID}'", "{fips: '${{FIPS}}', kernelArguments: ['${HOME}']}")+"]")
	}
	for name, c := range map[string]struct{ manifest, want string }{
		"a policy":            {outer(""), "70-a create"},
		"a disabled policy":   {outer("disabled: true, "), quiet},
		"mustnothave":         {policy("mustnothave", inner("60-worker-kargs", "{}")), "60-worker-kargs delete"},
		"mustonlyhave":        {policy("mustonlyhave", inner("60-worker-kargs", "{fips: false}")), `{"fips":false}`},
		"musthave and a list": {policy("musthave", inner("60-worker-kargs", nosmt)), "adds to the lists"},
		"a check of a pool": {policy("musthave", "{apiVersion: "+scene.Key+"v1, kind: MachineConfigPool, metadata: {name: worker}, status: {}}"),
			"steps: []"},
		"a check that it is well": {policy("mustnothave", "{apiVersion: "+scene.Key+"v1, kind: MachineConfigPool, metadata: {name: infra}, status: {}}"),
			quiet},
		"every node":        {policy("musthave", "{apiVersion: v1, kind: Node, metadata: {labels: {a: b}}}"), "it has no name"},
		"a hub template":    {policy("musthave", inner("70-a", `{kernelArguments: ['{{hub .ManagedClusterName hub}}']}`)), skipped},
		"a harmless one":    {policy("musthave", `{apiVersion: v1, kind: Namespace, metadata: {name: '{{hub .ManagedClusterName hub}}'}}`), quiet},
		"raw":               {raw("- {complianceType: musthave, objectDefinition: " + inner("70-a", nosmt) + "}"), "70-a create"},
		"raw with a loop":   {raw("{{ range $a := until 2 }}\n- objectDefinition:\n    kind: KubeletConfig\n{{ end }}"), skipped},
		"a SyncSet":         {object("hive.openshift.io/v1", "SyncSet", "spec: {resources: ["+inner("70-a", nosmt)+"]}"), "70-a create"},
		"a SyncSet's patch": {object("hive.openshift.io/v1", "SyncSet", "spec: {patches: [{apiVersion: v1, kind: Node, name: a}]}"), skipped},
		"a Template": {template("{name: ID, value: b}, {name: FIPS, value: 'false'}"),
			`map[by:b ` + scene.Key + `role:worker] {"fips":false,"kernelArguments":["${HOME}"]}`},
		"without a default": {template("{name: ID, required: true}, {name: FIPS, value: 'false'}"), "its Template has values"},
	} {
		t.Run(name, func(t *testing.T) { scene.Holds(t, outcome(t, target, stdin(c.manifest)), c.want) })
	}
}

const butaneConfig = `variant: openshift
version: 4.16.0
metadata: {name: 70-a, labels: {machineconfiguration.openshift.io/role: worker}}
storage:
  files:
  - path: /etc/a
    mode: 0644
    contents: {inline: a}
`

func TestFoldersOfARepository(t *testing.T) {
	target := scene.Offline(t)
	local := strings.Replace(butaneConfig, "inline: a", "local: a.yaml", 1)
	const base, patch = "resources: [a.yaml]", `patches: [{target: {kind: MachineConfig}, patch: '- {op: add, path: /spec/fips, value: false}'}]`
	repository := []string{"base/a.yaml", "# a comment\n" + config, "base/kustomization.yaml", base, "prod/kustomization.yaml",
		"resources: [../base]\n" + patch}
	with := func(more ...string) []string { return slices.Concat(repository, more) }
	here, prod := Inputs{Files: []string{"."}}, Inputs{Kustomizations: []string{"prod"}}
	for name, c := range map[string]struct {
		in    Inputs
		files []string
		want  []string
	}{
		"hidden folders":        {here, []string{"a.yaml", config, ".old/a.yaml", scene.Manifest("70-b", "{}")}, []string{"70-a", "!70-b"}},
		"Butane":                {here, []string{"a.bu", butaneConfig}, []string{"70-a create a.bu", "data:,a"}},
		"Butane and its output": {here, []string{"a.bu", butaneConfig, "a.yaml", config}, []string{"70-a create a.yaml"}},
		"an old output": {here, []string{"a.bu", strings.Replace(butaneConfig, "inline: a", "inline: b", 1), "a.yaml", config},
			[]string{"run butane again"}},
		"broken Butane":         {here, []string{"a.bu", "variant: openshift\n\tversion: 4", "a.yaml", config}, []string{"a.bu is not valid"}},
		"what Butane refuses":   {here, []string{"a.bu", strings.Replace(butaneConfig, "/etc/a", "etc/a", 1)}, []string{"a.bu:6: storage.files[0].path"}},
		"a misspelt key":        {here, []string{"a.bu", strings.Replace(butaneConfig, "mode", "mod", 1)}, []string{"unknown-field a.bu:7"}},
		"the line of a warning": {here, []string{"a.bu", strings.Replace(butaneConfig, "/etc/a", "/tmp/a", 1)}, []string{"volatile-path a.bu:6"}},
		"no files directory":    {here, []string{"a.bu", local}, []string{skipped, "--files-dir"}},
		"a local file": {Inputs{Files: here.Files, FilesDir: "f"}, []string{"a.bu", local, "f/a.yaml", scene.Manifest("70-b", "{}")},
			[]string{"70-a create", "!70-b create"}},
		"a link out of it": {Inputs{Files: here.Files, FilesDir: "f"}, []string{"a.bu", local, "key", "k", "f/a.yaml", "->../key"},
			[]string{"leads out of f"}},
		"a kustomization":    {prod, repository, []string{"base/a.yaml:5: machineconfig/70-a", `"fips":false`}},
		"a whole repository": {here, with("b.yaml", scene.Manifest("70-b", "{}")), []string{`"fips":false`, "70-b create", "!skipped"}},
		"two overlays":       {here, with("dev/kustomization.yaml", "resources: [../base]\nlabels: [{pairs: {a: b}}]"), []string{"dev and prod give"}},
		"a mistake in a patch": {prod, with("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: p.yaml}]",
			"prod/p.yaml", scene.Manifest("70-a", "{kernelArgs: [a]}")), []string{"unknown-field prod/p.yaml:4"}},
		"a kustomization by name": {Inputs{Files: []string{"prod/kustomization.yaml"}}, repository, []string{`"fips":false`}},
		"a missing resource": {prod, with("base/kustomization.yaml", "resources: [b.yaml]"),
			[]string{"error: kustomize cannot build prod", "b.yaml", "!resolve to a file"}},
		"no kustomization": {Inputs{Kustomizations: []string{"base/a.yaml"}}, repository, []string{"-k takes a folder"}},
		"a remote base": {prod, with("base/kustomization.yaml", "resources: [a.yaml, 'http://127.0.0.1:1/a', 'git@127.0.0.1:a/b']"),
			[]string{"70-a create", "base/kustomization.yaml: this Kustomization", "takes http://127.0.0.1:1/a", "takes git@"}},
		"a remote patch": {prod, with("base/kustomization.yaml", base+"\npatches: [{path: 'http://127.0.0.1:1/a'}]"), []string{"never fetched"}},
		"a remote patch in a transformer": {prod, with("base/kustomization.yaml", base+"\ntransformers: [t.yaml]",
			"base/t.yaml", "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: 'http://127.0.0.1:1/a'}"), []string{"never fetched"}},
		"a chart in it": {prod, with("base/kustomization.yaml", base+"\nhelmCharts: [{name: a}]"), []string{"Helm charts"}},
		"a plugin": {prod, with("base/kustomization.yaml", base+"\ngenerators: [g.yaml]", "base/g.yaml", object("a.io/v1", "Maker", "")),
			[]string{"needs a plugin"}},
		"a chart":            {here, []string{"templates/a.yaml", "{{- range .Values.all }}\n{{ toYaml . }}\n{{ end }}"}, []string{skipped}},
		"its dependency":     {here, []string{"Chart.yaml", "apiVersion: v2\nname: a\ndependencies: [{name: b}]"}, []string{"depends on"}},
		"a link to a folder": {Inputs{Files: []string{"a"}}, []string{"a/b", "->../c", "c/a.yaml", config}, []string{"a/b: this link is not previewed"}},
		"a link within":      {here, []string{"a/b", "->../c", "c/a.yaml", config}, []string{"70-a create", "!skipped"}},
		"other data": {here, []string{"a.yaml", config, "values.yaml", "variant: alpine", "kinds.yaml", "[MachineConfig]"},
			[]string{"70-a create", "!skipped"}},
		"another ending":            {here, []string{"a.butane", butaneConfig}, []string{"70-a create"}},
		"local files and an output": {here, []string{"a.bu", local, "b.yaml", config}, []string{"70-a create b.yaml", "!skipped", "unchecked"}},
		"a file that is not listed": {here, with("prod/b.yaml", scene.Manifest("70-b", "{}")), []string{"not-in-kustomization prod/b.yaml"}},
		"a unit's name": {prod, with("base/kustomization.yaml", "resources: [a@b.yaml]", "base/a@b.yaml", config),
			[]string{"70-a create", "!skipped"}},
		"a token": {prod, with("base/kustomization.yaml", "resources: ['http://TOKEN@127.0.0.1:1/a?TOKEN']"), []string{skipped, "!TOKEN"}},
		"a bad literal": {prod, with("base/kustomization.yaml", "secretGenerator: [{name: a, literals: [a=TOKEN, TOKEN]}]"),
			[]string{"error", "!TOKEN"}},
		"a crash": {prod, with("base/kustomization.yaml", base+"\nreplacements: [{source: {kind: MachineConfig}, targets: [null]}]"),
			[]string{"cannot build"}},
		"Jinja": {here, []string{"a.yaml.j2", config}, []string{"a.yaml.j2", "render it first"}},
	} {
		t.Run(name, func(t *testing.T) {
			files(t, c.files...)
			scene.Holds(t, outcome(t, target, c.in), c.want...)
		})
	}
}

func TestABase(t *testing.T) {
	target := scene.Offline(t)
	kargs, tuned := scene.Manifest("60-worker-kargs", "{kernelArguments: [audit=1]}"), object("tuned.openshift.io/v1", "Tuned", "spec: {a: 1}")
	in := Inputs{Files: []string{"mc"}, Base: "old"}
	remediation := func(action string) string {
		return object("policy.open-cluster-management.io/v1", "ConfigurationPolicy",
			"spec: {remediationAction: "+action+", object-templates: [{objectDefinition: "+tuned[4:]+"}]}")
	}
	policy := object("policy.open-cluster-management.io/v1", "ConfigurationPolicy",
		"spec: {object-templates: [{objectDefinition: {apiVersion: "+scene.Key+"v1, kind: MachineConfig, metadata: {name: 60-worker-kargs}}}]}")
	for name, c := range map[string]struct {
		in    Inputs
		files []string
		want  []string
	}{
		"a removed file":    {in, []string{"mc/a.yaml", config, "old/mc/k.yaml", kargs}, []string{"60-worker-kargs delete old/mc/k.yaml"}},
		"the last file":     {in, []string{"mc/README", "", "old/mc/k.yaml", kargs}, []string{"60-worker-kargs delete"}},
		"the folder itself": {in, []string{"mc/a.yaml", config, "old/k.yaml", kargs}, []string{"60-worker-kargs delete"}},
		"a moved file":      {in, []string{"mc/b/k.yaml", kargs, "old/mc/k.yaml", kargs}, []string{"steps: []"}},
		"never applied": {in, []string{"mc/k.yaml", kargs, "old/mc/a.yaml", config},
			[]string{"steps: []", "base-differs", "machineconfig/70-a"}},
		"taken back before it was applied": {in, []string{"mc/k.yaml", kargs, "old/mc/k.yaml", strings.Replace(kargs, "=1", "=0", 1)},
			[]string{"steps: []", "base-differs"}},
		"a base that the cluster has": {in, []string{"mc/k.yaml", strings.Replace(kargs, "=1", "=0", 1), "old/mc/k.yaml", kargs},
			[]string{"change", "!base-differs"}},
		"a renamed folder": {in, []string{".git", "", "mc/a.yaml", config, "old/.git", "", "old/other/k.yaml", kargs},
			[]string{skipped + "mc", "old/other"}},
		"a renamed file": {Inputs{Files: []string{"a.yaml"}, Base: "old"},
			[]string{".git", "", "a.yaml", config, "old/.git", "", "old/k.yaml", kargs}, []string{skipped + "a.yaml", "old/k.yaml"}},
		"a pipe": {Inputs{Files: []string{"-"}, Stdin: strings.NewReader(tuned), Base: "old.yaml"}, []string{"old.yaml", tuned},
			[]string{quiet}},
		"a pipe and a checkout": {Inputs{Files: []string{"-"}, Stdin: strings.NewReader(config), Base: "old"}, []string{"old/.git", ""},
			[]string{"render the old version"}},
		"a broken base": {in, []string{"mc/a.yaml", config, "old/mc/k.yaml", "a: [\n" + kargs}, []string{"error", "not your change"}},
		"a removed field": {in, []string{"mc/k.yaml", scene.Manifest("60-worker-kargs", "{}"), "old/mc/k.yaml", kargs},
			[]string{"change", "!audit=1"}},
		"the rest of a checkout": {in, []string{"mc/a.yaml", config, "old/.git", "", "old/other/k.yaml", kargs},
			[]string{"old has nothing in the place of mc"}},
		"the rest of an export": {in, []string{"mc/a.yaml", config, "other/k.yaml", kargs, "old/other/k.yaml", kargs},
			[]string{"nothing in the place"}},
		"a new folder": {in, []string{".git", "", "mc/a.yaml", config, "other/b", "", "old/.git", "", "old/other/k.yaml", kargs},
			[]string{"70-a create", "!delete", "!skipped"}},
		"two checkouts": {Inputs{Files: []string{"new/mc"}, Base: "old"},
			[]string{"new/.git", "", "new/mc/a.yaml", config, "old/.git", "", "old/mc/k.yaml", kargs, "old/b.yaml", scene.Manifest("50-worker-chrony", "{}")},
			[]string{"kargs delete", "!chrony"}},
		"a base among the files": {Inputs{Files: []string{"."}, Base: "old"}, []string{"a.yaml", config, "old/k.yaml", kargs}, []string{"kargs delete"}},
		"no longer listed": {in, []string{"mc/kustomization.yaml", "resources: [a.yaml]", "mc/a.yaml", config, "mc/k.yaml", kargs,
			"old/mc/kustomization.yaml", "resources: [k.yaml]", "old/mc/k.yaml", kargs}, []string{"kargs delete"}},
		"a Tuned that is promoted": {in, []string{"mc/dev/t.yaml", tuned, "mc/prod/t.yaml", tuned, "old/mc/dev/t.yaml", tuned}, []string{"mc/prod/t.yaml"}},
		"one that is withdrawn":    {in, []string{"mc/dev/t.yaml", tuned, "old/mc/prod/t.yaml", tuned, "old/mc/dev/t.yaml", tuned}, []string{"no longer"}},
		"one that is enforced":     {in, []string{"mc/p.yaml", remediation("enforce"), "old/mc/p.yaml", remediation("inform")}, []string{skipped}},
		"no base":                  {in, []string{"mc/a.yaml", config}, []string{"old does not exist"}},
		"a bad label in it":        {in, []string{"mc/k.yaml", kargs, "old/mc/k.yaml", strings.Replace(kargs, "worker}", "a b}", 1)}, []string{"steps: []"}},
		"the same Tuned":           {in, []string{"mc/t.yaml", tuned, "old/mc/t.yaml", tuned}, []string{quiet}},
		"another Tuned":            {in, []string{"mc/t.yaml", strings.Replace(tuned, "1}", "2}", 1), "old/mc/t.yaml", tuned}, []string{skipped}},
		"a removed Tuned":          {in, []string{"mc/a.yaml", config, "old/mc/t.yaml", tuned}, []string{"Tuned/a is in the base and no longer"}},
		"the same template":        {in, []string{"mc/a.j2", config, "old/mc/a.j2", config}, []string{skipped}},
		"now a template":           {in, []string{"mc/k.j2", kargs, "old/mc/k.yaml", kargs}, []string{skipped, "!delete"}},
		"a removed policy":         {in, []string{"mc/a.yaml", config, "old/mc/p.yaml", policy}, []string{"!delete"}},
		"a removed resource": {Inputs{Kustomizations: []string{"mc"}, Base: "old"},
			[]string{"mc/kustomization.yaml", "resources: [a.yaml]", "mc/a.yaml", config,
				"mc/k.yaml", kargs, "old/mc/kustomization.yaml", "resources: [k.yaml]", "old/mc/k.yaml", kargs}, []string{"60-worker-kargs delete"}},
	} {
		t.Run(name, func(t *testing.T) {
			files(t, c.files...)
			scene.Holds(t, outcome(t, target, c.in), c.want...)
		})
	}
}

// The lab's tests compare this with oc apply itself.
func TestWhatAFileLeavesOut(t *testing.T) {
	without := scene.Manifest("60-worker-kargs", "{kernelType: default}")
	annotated := func(key, value string) []scene.Edit {
		return scene.With(scene.Patch("60-worker-kargs", "{metadata: {annotations: {%s: %q}}}", key, value))
	}
	for name, c := range map[string]struct {
		edits    []scene.Edit
		manifest string
		replace  bool
		want     []string
	}{
		"created by other means": {nil, without, false, []string{"audit=1", "field-kept", "spec.kernelArguments stays"}},
		"set to null":            {nil, scene.Manifest("60-worker-kargs", "{kernelArguments: null}"), false, []string{"!audit=1"}},
		"applied before": {annotated("kubectl.kubernetes.io/last-applied-configuration", `{"spec":{"kernelArguments":["a"]}}`), without, false,
			[]string{"!audit=1", "!field-kept"}},
		"kept by Argo CD":     {annotated("argocd.argoproj.io/tracking-id", "a:b"), without, false, []string{"!audit=1"}},
		"made by pool create": {scene.With(scene.Patch("60-worker-kargs", "{metadata: {labels: {oc-mco/pool: a}}}")), without, false, []string{"!audit=1"}},
		"the image's other fields in an undo": {
			scene.With(scene.Patch("image", "{apiVersion: config.openshift.io/v1, kind: Image, spec: {externalRegistryHostnames: [a], registrySources: "+
				"{blockedRegistries: [b]}}}")),
			"{apiVersion: config.openshift.io/v1, kind: Image, metadata: {name: image}, spec: {}}", true, []string{"externalRegistryHostnames", "!blocked"}},
		"for an undo": {nil, without, true, []string{"!audit=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := stdin(c.manifest)
			in.Replace = c.replace
			scene.Holds(t, outcome(t, scene.Offline(t, c.edits...), in), c.want...)
		})
	}
}
