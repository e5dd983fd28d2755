package deploy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

const registryTimeout = 30 * time.Second

// isLoaded is true of an image that root has put on the nodes. No registry is asked for it, so none can change it.
func isLoaded(image string) bool { return strings.HasPrefix(image, "localhost/") }

// Pin names the workload's images by their digests. Its pods start again and again with root's rights,
// and whoever may push to the registry can move a tag.
func (w Workload) Pin(ctx context.Context, c *cluster.Cluster) (Workload, error) {
	var pluginErr, agentErr error
	w.Image, pluginErr = pin(ctx, c, "--plugin-image", w.Image)
	if w.agentImage != "" {
		w.agentImage, agentErr = pin(ctx, c, "--image", w.agentImage)
	}
	return w, errors.Join(pluginErr, agentErr)
}

func pin(ctx context.Context, c *cluster.Cluster, flag, image string) (string, error) {
	if isLoaded(image) || strings.Contains(image, "@") {
		return image, nil
	}
	// A node searches its own list of registries for a short name, so we might ask another.
	tag, err := name.NewTag(image, name.WithDefaultRegistry(""))
	if err != nil || tag.RegistryStr() == "" {
		return image, fmt.Errorf("%s is %q, which names no registry; use a name such as registry.example.com/oc-mco:v1.0.0", flag, image)
	}
	const byHand = "name the image by its digest, as NAME@sha256:..."
	if c.Offline() {
		return image, fmt.Errorf("the digest of %s is %w; %s", image, cluster.ErrNotCaptured, byHand)
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	found, err := remote.Get(tag, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(encrypted{}))
	if err != nil {
		// It is not the API server's failure, so it must not look like one.
		return image, fmt.Errorf("%s is a tag, and its registry did not give the digest (%s); log in to the registry, or %s", flag, err.Error(), byHand)
	}
	return strings.TrimSuffix(image, ":"+tag.TagStr()) + "@" + found.Digest.String(), nil
}

// encrypted stops the library from falling back on plain HTTP for a private address.
type encrypted struct{}

func (encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	address, _ := netip.ParseAddr(request.URL.Hostname())
	if request.URL.Scheme != "https" && !address.IsLoopback() {
		return nil, errors.New("plain HTTP is not trusted")
	}
	return remote.DefaultTransport.RoundTrip(request)
}
