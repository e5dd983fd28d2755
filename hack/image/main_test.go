package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func TestEachArchitectureGetsItsProgramFromTheMirror(t *testing.T) {
	mirror := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer mirror.Close()
	dir, reference := t.TempDir(), mirror.Listener.Addr().String()+"/oc-mco:v1"
	t.Setenv("DOCKER_CONFIG", dir)
	var programs []string
	for _, arch := range []string{"amd64", "s390x"} {
		if err := os.WriteFile(filepath.Join(dir, arch), []byte("built for "+arch), 0o600); err != nil {
			t.Fatal(err)
		}
		programs = append(programs, arch+"="+filepath.Join(dir, arch))
	}
	var archives [2][]byte
	for i := range archives {
		file := filepath.Join(dir, fmt.Sprint(i))
		if err := run(recipes["oc-mco"], reference, file, programs, true); err != nil {
			t.Fatal(err)
		}
		archives[i], _ = os.ReadFile(file)
	}
	if len(archives[0]) == 0 || !bytes.Equal(archives[0], archives[1]) {
		t.Error("two builds differ")
	}
	for _, arch := range []string{"amd64", "s390x"} {
		pulled, err := crane.Pull(reference, crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: arch}))
		if err != nil {
			t.Fatal(err)
		}
		var files bytes.Buffer
		if err := crane.Export(pulled, &files); err != nil || !strings.Contains(files.String(), "built for "+arch) {
			t.Errorf("%s does not get its program: %v", arch, err)
		}
	}
	if err := run(recipes["oc-mco"], "oc-mco:v1", filepath.Join(dir, "none"), programs, true); err == nil || !strings.Contains(err.Error(), "set REGISTRY") {
		t.Errorf("a push without a registry gave %v", err)
	}
}
