package cluster

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// firstLists gives each long list with which a command starts a connection of its own, in HTTP/1.1. The API server sends a list in pieces of 4 KB,
// and over HTTP/2 that takes a sixth longer. Once the shared connection stands, a new one would cost two more round trips.
type firstLists struct {
	shared, own http.RoundTripper
	connected   atomic.Bool
}

type longListKey struct{}

func forLongList(ctx context.Context) context.Context {
	return context.WithValue(ctx, longListKey{}, true)
}

// httpClientFor is rest.HTTPClientFor with firstLists.
func httpClientFor(config *rest.Config) (*http.Client, error) {
	plain := rest.CopyConfig(config)
	plain.NextProtos = []string{"http/1.1"}
	shared, sharedErr := rest.TransportFor(config)
	own, ownErr := rest.TransportFor(plain)
	return &http.Client{Transport: &firstLists{shared: shared, own: own}, Timeout: config.Timeout}, cmp.Or(sharedErr, ownErr)
}

func (l *firstLists) WrappedRoundTripper() http.RoundTripper { return l.shared }

func (l *firstLists) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Context().Value(longListKey{}) != nil && !l.connected.Load() {
		request = request.Clone(request.Context())
		// No ping watches over such a connection, so it is not kept.
		request.Close = true
		return l.own.RoundTrip(request)
	}
	response, err := l.shared.RoundTrip(request)
	if err == nil {
		l.connected.Store(true)
	}
	return response, err
}
