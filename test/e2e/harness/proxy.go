//go:build unix

package harness

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// Call is one request to the API, in the terms of RBAC.
type Call struct {
	// Resource has any subresource, as in pods/exec.
	Verb, Namespace, Resource, Name string
	URL                             *url.URL
	Body                            []byte
	// Whole is false if only metadata was asked for.
	Whole bool
}

func (c Call) String() string {
	return strings.TrimSpace(c.Verb + " " + c.Resource + " " + path.Join(c.Namespace, c.Name))
}

// Exec reports a command on a node.
func (c Call) Exec() bool { return c.Resource == "pods/exec" }

// Writes reports a request that the server stores.
func (c Call) Writes() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, c.Verb) && !c.Exec() && !strings.HasPrefix(c.Resource, "selfsubject") && !c.DryRun()
}

// DryRun reports a write that the server only admits.
func (c Call) DryRun() bool {
	return c.URL.Query().Has("dryRun") || bytes.Contains(c.Body, []byte(`"dryRun":`))
}

var apiPath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(/[^/]+)?$`)

func callOf(r *http.Request) Call {
	call := Call{URL: r.URL, Verb: "get", Resource: r.URL.Path, Whole: !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata")}
	call.Body, _ = io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(call.Body))
	parts := apiPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return call
	}
	call.Namespace, call.Resource, call.Name = parts[1], parts[2]+parts[4], parts[3]
	call.Verb = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	if r.URL.Query().Has("watch") {
		call.Verb = "watch"
	} else if call.Name == "" {
		call.Verb = cmp.Or(map[string]string{"get": "list", "delete": "deletecollection"}[call.Verb], call.Verb)
	}
	return call
}

// Meddler stands between the plugin and the server, which forward leads to.
type Meddler func(call Call, w http.ResponseWriter, forward func(http.ResponseWriter))

// Proxy sees each request on its way to the API server, on loopback.
type Proxy struct {
	// Kubeconfig leads to it.
	Kubeconfig string

	mutex sync.Mutex
	calls []Call
}

// NewProxy lasts as long as the test. Without a Meddler it only takes notes.
func (c Cluster) NewProxy(meddle Meddler) *Proxy {
	c.T.Helper()
	target, err := url.Parse(c.Clients.Config.Host)
	Must(c.T, err)
	credentials, err := rest.TLSConfigFor(c.Clients.Config)
	Must(c.T, err)
	// HTTP/1.1 carries an exec's upgrade too.
	transport := &http.Transport{TLSClientConfig: credentials, MaxIdleConnsPerHost: 32}
	quiet := log.New(io.Discard, "", 0)
	upstream := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet}

	p := &Proxy{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, forward := callOf(r), func(w http.ResponseWriter) { upstream.ServeHTTP(w, r) }
		p.mutex.Lock()
		p.calls = append(p.calls, call)
		p.mutex.Unlock()
		if meddle == nil {
			forward(w)
		} else {
			meddle(call, w, forward)
		}
	}))
	server.EnableHTTP2, server.TLS, server.Config.ErrorLog = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, quiet
	server.StartTLS()
	c.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	p.Kubeconfig = filepath.Join(c.T.TempDir(), "kubeconfig")
	WriteKubeconfig(c.T, p.Kubeconfig, server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		"the proxy logs in itself")
	return p
}

// Calls lists the requests so far, in order.
func (p *Proxy) Calls() []Call {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.calls)
}

// WriteKubeconfig does what oc login does.
func WriteKubeconfig(t testing.TB, file, server string, authority []byte, token string) {
	t.Helper()
	Must(t, os.WriteFile(file, fmt.Appendf(nil,
		`{apiVersion: v1, kind: Config, current-context: lab, contexts: [{name: lab, context: {cluster: lab, user: lab}}],
  clusters: [{name: lab, cluster: {server: %q, certificate-authority-data: %s}}], users: [{name: lab, user: {token: %q}}]}`,
		server, base64.StdEncoding.EncodeToString(authority), token), 0o600))
}

// Through starts the plugin behind a proxy, with any further folders first on its PATH.
func (c Cluster) Through(proxy *Proxy, line string, folders ...string) *Process {
	c.T.Helper()
	return Start(c.T, append(c.Env(append(folders, Bin())...), "KUBECONFIG="+proxy.Kubeconfig), strings.Fields("oc-mco "+line)...)
}
