//go:build unix

package offline

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	harness.Must(t, err)
	harness.Must(t, writer.Close())
	return packed.String()
}

// shapes writes one object, given in JSON, in every way that people have it.
func shapes(t *testing.T, object string) map[string]string {
	converted, err := yaml.JSONToYAML([]byte(object))
	harness.Must(t, err)
	text := string(converted)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	harness.Must(t, err)
	const deep = "case-1/must-gather.local.1/quay-io-image/cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigs/a.yaml"
	files := fstest.MapFS{deep: {Data: converted}, "case-1/timestamp": {Data: []byte("now")}, "case-1/events.json": {Data: []byte("{not json")}}
	var tarred, zipped bytes.Buffer
	tarWriter, zipWriter := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	for _, err := range []error{tarWriter.AddFS(files), tarWriter.Close(), zipWriter.AddFS(files), zipWriter.Close()} {
		harness.Must(t, err)
	}
	paths := map[string]string{
		"folder":              strings.TrimSuffix(harness.File(t, deep, text), deep),
		"archive in a folder": filepath.Dir(harness.File(t, "gather.tgz", gzipped(t, tarred.String()))),
	}
	for name, contents := range map[string]string{
		"json.yaml": object, "crlf.yaml": strings.ReplaceAll(text, "\n", "\r\n"), "bom.yaml": "\ufeff" + text, "bom.json": "\ufeff" + object,
		"utf16.yaml":          utf16,
		"utf16-unmarked.yaml": utf16[2:], "windows-1252.yaml": "# caf\xe9\n" + text,
		"documents.yaml": "# comment\n---\n---\n{apiVersion: v1, kind: Service, metadata: {name: other}}\n--- # here\n" + text + "---\n# end\n",
		"list.yaml":      "apiVersion: v1\nkind: List\nitems:\n- " + object + "\n",
		"gather.tar":     tarred.String(), "gather.tar.gz": gzipped(t, tarred.String()), "gather.zip": zipped.String(), "attachment": zipped.String(),
	} {
		paths[name] = harness.File(t, name, contents)
	}
	return paths
}

func TestEveryShapeOfInputGivesTheSameResult(t *testing.T) {
	change, err := yaml.YAMLToJSON([]byte(read(t, vector("new-file"))))
	harness.Must(t, err)
	lacking, removed := without(t, workerConfig, "50-worker-chrony")
	for _, use := range []struct{ object, line, offline, flag string }{
		{string(change), "preview -o json", healthy, "-f"},
		{removed[workerConfig], "restore-rendered --dry-run -o json --show-secrets", lacking, "--from-file"},
		{removed[workerConfig], "show pool/worker -o json", lacking, "--offline"},
	} {
		arguments := func(path string) []string { return []string{"--offline", use.offline, use.flag, path} }
		// A preview says which file each object is in.
		anyFile := func(out string) string { return regexp.MustCompile(`"file": ".*"`).ReplaceAllString(out, "") }
		want := anyFile(run(t, use.line, arguments(harness.File(t, "clean.json", use.object))...).Succeeds("rendered-worker-").Out())
		for shape, path := range shapes(t, use.object) {
			harness.Equal(t, use.flag+" as "+shape, anyFile(run(t, use.line, arguments(path)...).Succeeds().Out()), want)
		}
		piped := exec.Command(harness.Bin("oc-mco"), append(strings.Fields(use.line), arguments("-")...)...)
		piped.Stdin = strings.NewReader(gzipped(t, use.object))
		got, err := piped.Output()
		harness.Must(t, err)
		harness.Equal(t, use.flag+" from stdin", anyFile(string(got)), want)
	}
}

func TestABrokenFileGetsItsNameLineAndCause(t *testing.T) {
	const head = "apiVersion: machineconfiguration.openshift.io/v1\nkind: MachineConfig\nmetadata:\n  name: a\n"
	archive := gzipped(t, read(t, healthy))
	for contents, want := range map[string][]string{
		"---\n" + head + "spec:\n\tfips: true\n":    {"line 7"},
		head + "spec:\n  kernelArguments: nosmt\n":  {"broken.yaml:6", "kernelArguments"},
		"{\"kind\": \"MachineConfig\",\n\"a\": [1}": {"line 2"},
		"```yaml\n" + head:                          {"line 1"},
		archive[:len(archive)/2]:                    {"cut short"},
		"":                                          {"holds no Kubernetes object"},
	} {
		p := run(t, "preview --offline", healthy, "-f", harness.File(t, "broken.yaml", contents))
		harness.Equal(t, "stdout", p.Fails(append(want, "broken.yaml")...).Out(), "")
	}
	template := harness.File(t, "broken.yaml", head+"  labels: {role: {{ role }}}\n")
	run(t, "preview --offline", healthy, "-f", template).Exits(1, "broken.yaml: this template is not previewed")
	run(t, "show", template).Fails("broken.yaml", "line 1", "template")
}
