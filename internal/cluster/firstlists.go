package cluster

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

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
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second}).DialContext
	}
	plain.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{conn}, nil
	}
	shared, sharedErr := rest.TransportFor(config)
	own, ownErr := rest.TransportFor(plain)
	return &http.Client{Transport: &firstLists{shared: shared, own: own}, Timeout: config.Timeout}, cmp.Or(sharedErr, ownErr)
}

func (l *firstLists) WrappedRoundTripper() http.RoundTripper { return l.shared }

func (l *firstLists) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Context().Value(longListKey{}) != nil && !l.connected.Load() {
		request = request.Clone(request.Context())
		// It would only time out while it is idle.
		request.Close = true
		return l.own.RoundTrip(request)
	}
	response, err := l.shared.RoundTrip(request)
	if err == nil {
		l.connected.Store(true)
	}
	return response, err
}

// silence is how long HTTP/2's pings take to give a connection up.
const silence = 45 * time.Second

// impatient has a list fail, and so be tried again, if the server freezes behind a load balancer that keeps the connection open.
type impatient struct{ net.Conn }

func (c impatient) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}
