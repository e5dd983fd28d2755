package manifest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

func FuzzLoad(f *testing.F) {
	const object = "apiVersion: v1\nkind: Node\nmetadata: &m\n  name: a\n  labels: {a: 0000}\n  creationTimestamp: \"2026-01-01T00:00:00Z\"\nb: *m\n"
	files := fstest.MapFS{"cluster-scoped-resources/core/nodes/a.yaml": {Data: []byte(object)}}
	var tarred, zipped, packed bytes.Buffer
	tarWriter, zipWriter, gzipWriter := tar.NewWriter(&tarred), zip.NewWriter(&zipped), gzip.NewWriter(&packed)
	_, err := io.WriteString(gzipWriter, object)
	if err := errors.Join(err, gzipWriter.Close(), tarWriter.AddFS(files), tarWriter.Flush(), zipWriter.AddFS(files), zipWriter.Close()); err != nil {
		f.Fatal(err)
	}
	fixtures.Seed(f, object+"---\n"+object, `{"kind":"NodeList","items":[{"metadata":{"name":"a"}}]} [{"ignition":{}}]`,
		tarred.String(), zipped.String(), packed.String())
	f.Fuzz(func(t *testing.T, data []byte) {
		loaded, err := Load([]string{Stdin}, bytes.NewReader(data))
		if err != nil {
			if !strings.Contains(err.Error(), "standard input") {
				t.Errorf("the error does not name the input: %v", err)
			}
			return
		}
		for _, object := range loaded.Objects {
			if object.Name == "" || !json.Valid(object.JSON) || !strings.HasPrefix(object.Where("metadata.name[0]"), "standard input") {
				t.Errorf("got %+v", object)
			}
		}
	})
}
