//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/scene"
)

func times(count int, separator string, each func(int) string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = each(i)
	}
	return strings.Join(parts, separator)
}

func previewing(arguments string) string {
	return harness.Bin("oc-mco") + " preview --offline " + fixtures.Vector("cluster.yaml") + " " + arguments
}

// source has one of each thing that adds up in a render.
func source(i int) string {
	return scene.Manifest(fmt.Sprintf("70-%05d", i), fmt.Sprintf(`{kernelArguments: [a%[1]d], config: {ignition: {version: 3.2.0},
  storage: {files: [{path: /etc/a/%[1]d, mode: 420, contents: {source: "data:,%[1]d"}}]},
  passwd: {users: [{name: core, sshAuthorizedKeys: ["# %[1]d"]}]},
  systemd: {units: [{name: a%[1]d.service, contents: "[Unit]"}, {name: crio.service, dropins: [{name: %[1]d.conf, contents: "[Unit]"}]}]}}}`, i))
}

func BenchmarkPreviewSources(b *testing.B) {
	for _, shape := range []struct{ name, flag string }{{"in the change", "-f"}, {"in the cluster", "--delete 70-00000 --offline"}} {
		processor := func(count int) float64 {
			line := previewing(shape.flag + " " + harness.File(b, "sources.yaml", times(count, "---\n", source)))
			var seconds []float64
			for range rounds {
				seconds = append(seconds, measure(b, os.Environ(), 0, line).processor)
			}
			return median(seconds)
		}
		few, many := processor(300), processor(3000)
		row("`preview`, 3,000 sources "+shape.name, fmt.Sprintf("%.2f s of processor time", many), fmt.Sprintf("300: %.2f s", few),
			fmt.Sprintf("%.1f", many/few))
	}
}

func packedFiles(b *testing.B, name string, count int, contents string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(contents))
	harness.Must(b, errors.Join(err, writer.Close()))
	return withFiles(name, count, `compression: gzip, source: "data:;base64,`+base64.StdEncoding.EncodeToString(packed.Bytes())+`"`)
}

func withFiles(name string, count int, contents string) string {
	files := times(count, ",", func(i int) string { return fmt.Sprintf("{path: /etc/%s/%d, contents: {%s}}", name, i, contents) })
	return scene.Manifest(name, "{config: {ignition: {version: 3.2.0}, storage: {files: ["+files+"]}}}")
}

// BenchmarkPreviewMemory has inputs just under each limit, and some over one, which exit with 2.
func BenchmarkPreviewMemory(b *testing.B) {
	lines := func(bytes int) string { return strings.Repeat("a\n", bytes/2) }
	named := func(each func(string) string) func(int) string {
		return func(i int) string { return each(fmt.Sprint("70-", i)) }
	}
	configMap := func(data string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n" + data
	}
	keys := func(count int) string {
		return times(count, "", func(i int) string { return fmt.Sprintf("  k%d: v\n", i) })
	}
	for _, c := range []struct {
		name, flag string
		code       int
		text       string
	}{
		{"one gzip file of 16 MiB in short lines", "-f", 0, packedFiles(b, "70-a", 1, lines(16<<20))},
		{"160 such files of 100 KiB", "-f", 0, packedFiles(b, "70-a", 160, lines(96<<10))},
		{"4 MiB of secrets in long lines", "-f", 0, packedFiles(b, "70-a", 1, strings.Repeat("password="+strings.Repeat("a", 32)+"\n", 99_000))},
		{"an 82 KB gzip of 60 MiB, refused", "-f", 2, packedFiles(b, "70-a", 1, lines(60<<20))},
		{"20 configs of 1 MiB each, refused", "-f", 2, times(20, "---\n", named(func(name string) string { return packedFiles(b, name, 1, lines(1<<20)) }))},
		{"15,000 files in one pool", "-f", 0, withFiles("70-a", 15_000, `source: "data:,"`)},
		{"39,000 files, too many to render", "-f", 1,
			times(3, "---\n", named(func(name string) string { return withFiles(name, 13_000, `source: "data:,"`) }))},
		{"8 MiB of configs, too large to render", "-f", 1, times(6, "---\n", named(func(name string) string {
			return withFiles(name, 1, `source: "data:,`+strings.Repeat("a", 1300<<10)+`"`)
		}))},
		{"two documents of 199,000 values", "-f", 0, configMap(keys(199_000)) + "---\n" + configMap(keys(199_000))},
		{"a document of 16 MiB", "-f", 0, configMap("  a: " + strings.Repeat("a", 16<<20-100))},
		{"190,000 documents", "-f", 0, strings.Repeat("kind: A\n---\n", 190_000)},
		{"a kustomization of 99,000 values", "-k", 0, times(99, "---\n", func(i int) string {
			return fmt.Sprintf("apiVersion: v1\nkind: A\nmetadata: {name: a%d}\nspec: [%s]\n", i, strings.Repeat("a, ", 990))
		})},
	} {
		input := harness.File(b, "a.yaml", c.text)
		if c.flag == "-k" {
			input = filepath.Dir(input)
			harness.Must(b, os.WriteFile(filepath.Join(input, "kustomization.yaml"), []byte("resources: [a.yaml]"), 0o600))
		}
		row("`preview`, "+c.name, measure(b, os.Environ(), c.code, previewing("-o json "+c.flag+" "+input)).String(), "", "")
	}
}
