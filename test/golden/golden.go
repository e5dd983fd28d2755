// Package golden compares whole outputs with files, which go test -update rewrites.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

var update = flag.Bool("update", false, "rewrite the golden files and the generated docs")

// Assert compares got with testdata/NAME.golden.
func Assert(t testing.TB, name, got string) {
	t.Helper()
	AssertFile(t, filepath.Join("testdata", name+".golden"), got)
}

// AssertFile compares got with any file, such as a generated page of the docs.
func AssertFile(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; run make generate to write it", err)
	}
	if string(want) != got {
		t.Errorf("the output has changed; if that is right, run make generate\n%s", udiff.Unified(path, "output", string(want), got))
	}
}
