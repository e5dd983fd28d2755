//go:build linux

package offline

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func tarOf(t *testing.T, contents string, headers ...tar.Header) string {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, header := range headers {
		if header.Linkname == "" {
			header.Size = int64(len(contents))
		}
		harness.Must(t, writer.WriteHeader(&header))
		_, err := io.WriteString(writer, contents[:header.Size])
		harness.Must(t, err)
	}
	harness.Must(t, writer.Flush())
	return packed.String()
}

func zipOf(t *testing.T, name string, mode fs.FileMode) string {
	var packed bytes.Buffer
	writer, header := zip.NewWriter(&packed), &zip.FileHeader{Name: name}
	header.SetMode(mode)
	_, err := writer.CreateHeader(header)
	harness.Must(t, errors.Join(err, writer.Close()))
	return packed.String()
}

func TestBombsAndTricksAreRefusedUnderACapOnMemoryAndProcessorTime(t *testing.T) {
	const head = "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n"
	// Joined gzip members read as one stream, which spares compressing all of it.
	repeated := func(piece string, mebibytes int) string {
		return strings.Repeat(gzipped(t, strings.Repeat(piece, 1<<20/len(piece))), mebibytes)
	}
	laughs := head + "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	var endless bytes.Buffer
	harness.Must(t, tar.NewWriter(&endless).WriteHeader(&tar.Header{Name: "a.log", Size: 7 << 30}))
	var files []string
	for i := range 20 {
		files = append(files, fmt.Sprintf(`{path: /etc/%d, contents: {compression: gzip, source: "data:;base64,%s"}}`, i,
			base64.StdEncoding.EncodeToString([]byte(repeated("a", 60)))))
	}
	for name, k := range map[string]struct{ contents, want string }{
		"zeros":                {repeated("\x00", 4096), "over the limit of 64 MiB"},
		"tiny values":          {gzipped(t, head+"items:\n") + repeated("- a\n", 60), "gzip bomb"},
		"many manifests":       {strings.Repeat(gzipped(t, tarOf(t, head+"a: "+strings.Repeat("a", 1<<20), tar.Header{Name: "a.yaml"})), 2000), "gzip bomb"},
		"gzip in gzip":         {gzipped(t, gzipped(t, endless.String())+repeated("\x00", 7<<10)), "gzip bomb"},
		"aliases":              {laughs, "YAML bomb"},
		"a long text, aliased": {head + "a: &a " + strings.Repeat("a", 1<<20) + "\nb: [" + strings.Repeat("a, *a, ", 2000) + "]", "YAML bomb"},
		"lists in lists":       {strings.Repeat("[", 9000) + `"` + strings.Repeat("a", 1<<20) + `"` + strings.Repeat("]", 9000), "too deep"},
		"files of a config":    {fileConfigWith(strings.Join(files, ", ")), "over the limit of 128 MiB"},
		"tar with ..":          {tarOf(t, head, tar.Header{Name: "a.yaml"}, tar.Header{Name: "a/../../b"}), "a path with .."},
		"tar with a symlink": {tarOf(t, head, tar.Header{Name: "a.yaml"}, tar.Header{Name: "b", Typeflag: tar.TypeSymlink, Linkname: "/etc"}),
			`the link "b"`},
		"tar with a hard link": {tarOf(t, head, tar.Header{Name: "b.yaml", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}), `the link "b.yaml"`},
		"zip with ..":          {zipOf(t, `..\a.yaml`, 0o600), "a path with .."},
		"zip with a link":      {zipOf(t, "a.yaml", fs.ModeSymlink|0o777), "the link"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Start(t, nil, "bash", "-c", `ulimit -d 400000 -t 5; exec "$@"`, "-", harness.Bin("oc-mco"), "show",
				harness.File(t, "input", k.contents)).Fails(k.want)
		})
	}
}

func fileConfigWith(files string) string {
	return "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, metadata: {name: a}, spec: {config: {ignition: " +
		"{version: 3.2.0}, storage: {files: [" + files + "]}}}}"
}
