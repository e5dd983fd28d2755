//go:build unix

package simulated

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/oc-mco/oc-mco/hack/ociimage"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestAnUnattendedPodRunsADigest(t *testing.T) {
	c := harness.Use(t, shared)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/oc-mco"
	index, err := ociimage.Image{Path: "/oc-mco", Programs: map[string][]byte{"amd64": nil, "arm64": nil}}.Build()
	harness.Must(t, err)
	tag, err := name.NewTag(repository + ":v1")
	harness.Must(t, err)
	harness.Must(t, remote.WriteIndex(tag, index))
	digest, err := index.Digest()
	harness.Must(t, err)
	pinned := repository + "@" + digest.String()

	const install = "mco reset --requested --watch --detach --dry-run -o yaml --plugin-image "
	objects := c.OC(install+tag.String()+" --image "+tag.String()).Succeeds("image: "+pinned, "--image="+pinned).Out()
	harness.Equal(t, "the tag is left", strings.Contains(objects, ":v1"), false)
	c.OC(install+repository+":absent").Fails("did not give the digest", "NAME@sha256:")
	c.OC(install + "oc-mco:v1").Fails("names no registry")
	server.Close()
	c.OC(install + pinned).Succeeds("image: " + pinned)
}
