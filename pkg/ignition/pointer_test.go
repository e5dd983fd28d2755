package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

func TestWithPoolChangesNothingElse(t *testing.T) {
	// POOL marks the one place that may change.
	for name, text := range map[string]string{
		"spec 2": `{"ignition":{"config":{"append":[{"source":"https://10.0.0.1:22623/config/POOL","verification":{}}]},"version":"2.2.0"},"networkd":{}}`,
		"spacing and unknowns": "{ \"x\": 12345678901234567890,\n \"ignition\": {\"version\": \"3.9.0\", \"proxy\": {\"httpsProxy\": " +
			"\"http://p/?a&b\"}, \"config\": {\"merge\": [{\"httpHeaders\": [{\"name\": \"a\"}], \"source\": " +
			"\"https://[fd00::1]:22623/config/POOL?a=1&b=/c\"}]}}}\n",
		"the same URL as a note": `{"a":"https://worker:22623/config/worker",` +
			`"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://worker:22623/config/POOL"}]}}}`,
		"a second config": `{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"https://site/config/worker"},` +
			`{"source":"https://api-int:22623/config/POOL"}]}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			pointer, err := ParsePointer([]byte(strings.Replace(text, "POOL", "worker", 1)))
			if err != nil {
				t.Fatal(err)
			}
			edited, err := pointer.WithPool("gpu")
			if err != nil {
				t.Fatal(err)
			}
			if got, want := string(edited.Bytes()), strings.Replace(text, "POOL", "gpu", 1); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestUnclearPointersAreRefused(t *testing.T) {
	merging := func(entries string) string {
		return `{"ignition":{"version":"3.2.0","config":{"merge":[` + entries + `]}}}`
	}
	for want, text := range map[string]string{
		"not an Ignition config": "#cloud-config",
		"ignition.version":       `{}`,
		"no config server URL":   merging(`{"source":"https://site/worker.ign"}`),
		"2 config server URLs":   merging(`{"source":"https://a:22623/config/x"},{"source":"https://b:22623/config/y"}`),
		"pins the hash":          merging(`{"source":"https://a:22623/config/x","verification":{"hash":"sha512-00"}}`),
	} {
		pointer, err := ParsePointer([]byte(text))
		if err == nil {
			_, err = pointer.WithPool("gpu")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestRealPointers(t *testing.T) {
	paths, _ := filepath.Glob(fixtures.Real(t, "user-data/*.ign"))
	if len(paths) == 0 {
		t.Fatal("no pointer configs found")
	}
	for _, path := range paths {
		raw, _ := os.ReadFile(path)
		pointer, err := ParsePointer(raw)
		if err != nil {
			t.Fatal(path, err)
		}
		edited, err := pointer.WithPool("gpu")
		if err != nil || !bytes.Equal(edited.Bytes(), bytes.Replace(raw, []byte("/config/worker"), []byte("/config/gpu"), 1)) {
			t.Errorf("%s: more than the pool changed: %v", path, err)
		}
		if entries := edited.Authorities(); len(entries) != 1 || len(entries[0]) != 1 {
			t.Errorf("%s: want one CA, got %v", path, entries)
		}
	}
}

func TestAGzipBombIsRefused(t *testing.T) {
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	if _, err := writer.Write(make([]byte, maxFileSize+1)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	file := File{Path: "/bomb", source: "data:;base64," + base64.StdEncoding.EncodeToString(zipped.Bytes()), compression: "gzip"}
	if _, err := file.Contents(); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}
