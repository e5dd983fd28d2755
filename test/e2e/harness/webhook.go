//go:build unix

package harness

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

// Webhook stands in for Slack.
type Webhook struct {
	c Cluster
	// File holds its URL, of which Secret is the part that must never be shown.
	File, Secret string
	// Proxy starts a command line whose messages come by way of loopback.
	Proxy string
	// Down has it answer 500.
	Down  atomic.Bool
	heard output
}

// NewWebhook listens on loopback. With a listener in the lab's network, its URL leads there, and a command on the host has to use Proxy.
func (c Cluster) NewWebhook(inLab net.Listener) *Webhook {
	w := &Webhook{c: c, Secret: "Xq7fUvLm2RtZk9PbW4sYc"}
	handler := http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if w.Down.Load() || !strings.HasSuffix(request.URL.Path, w.Secret) || request.Method != http.MethodPost {
			answer.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(&w.heard, "%s\n", body)
	})
	server := httptest.NewServer(handler)
	c.T.Cleanup(server.Close)
	w.Proxy = "env no_proxy= NO_PROXY= HTTP_PROXY=" + server.URL + " "
	if inLab != nil {
		server = &httptest.Server{Listener: inLab, Config: &http.Server{Handler: handler}}
		server.Start()
		c.T.Cleanup(server.Close)
	}
	w.File = File(c.T, "webhook.url", server.URL+"/services/T0/B0/"+w.Secret+"\n")
	return w
}

// Heard has each message on a line.
func (w *Webhook) Heard() string { return w.heard.String() }

// Await waits until it has heard the texts, in this order.
func (w *Webhook) Await(texts ...string) {
	w.c.T.Helper()
	w.c.Eventually(func() error {
		rest := w.Heard()
		for _, text := range texts {
			var found bool
			if _, rest, found = strings.Cut(rest, text); !found {
				return fmt.Errorf("no %q in its place in:\n%s", text, w.Heard())
			}
		}
		return nil
	})
}
