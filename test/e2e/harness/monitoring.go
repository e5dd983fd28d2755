//go:build unix

package harness

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/tools"
)

// Monitoring is a real Prometheus behind the route thanos-querier. In front of it stands what OpenShift has there: TLS, and a
// proxy that takes only a token whose user may get prometheuses/api.
type Monitoring struct {
	c Cluster
	// Down has the route answer 503, as when a drain has evicted the querier.
	Down        atomic.Bool
	metrics     atomic.Value
	generation  int
	prometheus  *url.URL
	certificate tls.Certificate
}

// Each series lab_alert{alert="NAME"} makes an alert of that name fire.
const alertRules = `{groups: [{name: lab, rules: [
  {alert: Watchdog, expr: vector(1), labels: {severity: none}},
  {alert: DiskFull, expr: 'lab_alert{alert="DiskFull"}', labels: {severity: critical}},
  {alert: AppDown, expr: 'lab_alert{alert="AppDown"}', labels: {severity: critical}},
  {alert: AppSlow, expr: 'lab_alert{alert="AppSlow"}', labels: {severity: warning}}]}]}`

// NewMonitoring routes to loopback.
func (c Cluster) NewMonitoring() *Monitoring {
	c.T.Helper()
	m := &Monitoring{c: c}
	m.metrics.Store("")
	m.startPrometheus()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.ParseIP(kube.APIService)}, nil)
	Must(c.T, err)
	m.certificate, err = tls.X509KeyPair(chain, key)
	Must(c.T, err)
	crd, err := os.ReadFile(filepath.Join(c.Tools.CRDs, "route", "v1", "zz_generated.crd-manifests", "routes.crd.yaml"))
	Must(c.T, err)
	Must(c.T, c.Apply(c.Ctx(), crd))
	c.Eventually(func() error {
		return c.Apply(c.Ctx(), fmt.Appendf(nil, `{apiVersion: v1, kind: Namespace, metadata: {name: openshift-monitoring}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: default-ingress-cert, namespace: openshift-config-managed}, data: {ca-bundle.crt: %q}}
---
{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: thanos-querier, namespace: openshift-monitoring},
 spec: {to: {kind: Service, name: thanos-querier}}}`, chain))
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(c.T, err)
	m.RouteTo(listener)
	m.Set("")
	return m
}

func (m *Monitoring) startPrometheus() {
	t := m.c.T
	program, err := tools.Prometheus(m.c.Ctx(), t.Output())
	Must(t, err)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, m.metrics.Load())
	}))
	t.Cleanup(target.Close)
	config := fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
  scrape_configs: [{job_name: lab, static_configs: [{targets: [%q]}]}]}`, File(t, "rules.yaml", alertRules), target.Listener.Addr())
	// It does not say which port it was given, so it gets one that no outgoing connection takes: the target's, on another address.
	m.prometheus = &url.URL{Scheme: "http", Host: strings.Replace(target.Listener.Addr().String(), "127.0.0.1", "127.0.0.2", 1)}
	p := Start(t, os.Environ(), program, "--config.file", File(t, "prometheus.yaml", config), "--storage.tsdb.path", t.TempDir(),
		"--web.listen-address", m.prometheus.Host)
	t.Cleanup(func() { _ = p.Wait() })
}

// RouteTo serves the route there from now on.
func (m *Monitoring) RouteTo(listener net.Listener) {
	proxy := httputil.NewSingleHostReverseProxy(m.prometheus)
	server := &httptest.Server{Listener: listener, TLS: &tls.Config{Certificates: []tls.Certificate{m.certificate}}}
	server.Config = &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if status := m.admit(request); status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
		proxy.ServeHTTP(w, request)
	})}
	server.StartTLS()
	m.c.T.Cleanup(server.Close)
	m.c.Kubectl("patch route -n openshift-monitoring thanos-querier --subresource status --type merge -p",
		fmt.Sprintf(`{"status":{"ingress":[{"host":%q}]}}`, listener.Addr())).Succeeds()
}

func (m *Monitoring) admit(request *http.Request) (status int) {
	if m.Down.Load() {
		return http.StatusServiceUnavailable
	}
	token := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")}}
	token, err := m.c.Core.AuthenticationV1().TokenReviews().Create(request.Context(), token, metav1.CreateOptions{})
	if err != nil || !token.Status.Authenticated {
		return http.StatusUnauthorized
	}
	access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: token.Status.User.Username, Groups: token.Status.User.Groups,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "get", Group: "monitoring.coreos.com", Resource: "prometheuses", Subresource: "api", Name: "k8s", Namespace: "openshift-monitoring",
		},
	}}
	access, err = m.c.Core.AuthorizationV1().SubjectAccessReviews().Create(request.Context(), access, metav1.CreateOptions{})
	if err != nil || !access.Status.Allowed {
		return http.StatusForbidden
	}
	return http.StatusOK
}

// Set replaces the metrics, and has exactly these alerts fire. It returns once Prometheus shows both.
func (m *Monitoring) Set(metrics string, alerts ...string) {
	m.c.T.Helper()
	m.generation++
	text := fmt.Sprintf("%s\nlab_generation %d\n", metrics, m.generation)
	query := fmt.Sprintf(`lab_generation == %d and on() count(ALERTS{alertstate="firing"}) == %d`, m.generation, len(alerts)+1)
	for _, alert := range alerts {
		text += fmt.Sprintf("lab_alert{alert=%q} 1\n", alert)
		query += fmt.Sprintf(" and on() ALERTS{alertname=%q}", alert)
	}
	m.metrics.Store(text)
	m.c.Eventually(func() error {
		answer, err := http.Get(m.prometheus.String() + "/api/v1/query?query=" + url.QueryEscape(query))
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if body, _ := io.ReadAll(answer.Body); !strings.Contains(string(body), "lab_generation") {
			return fmt.Errorf("the answer is %s", body)
		}
		return nil
	})
}

// Login gives a kubeconfig with the token of a cluster administrator, since the lab's own has a certificate.
func (c Cluster) Login() (kubeconfig string) {
	c.T.Helper()
	c.Create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: user},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
 subjects: [{kind: ServiceAccount, name: default, namespace: apps}]}`)
	kubeconfig = filepath.Join(c.T.TempDir(), "kubeconfig")
	token := strings.TrimSpace(c.Kubectl("create token default -n apps").Succeeds().Out())
	WriteKubeconfig(c.T, kubeconfig, c.Clients.Config.Host, c.Clients.Config.CAData, token)
	return kubeconfig
}
