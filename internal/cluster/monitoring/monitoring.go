// Package monitoring asks the cluster's own monitoring, through the route of its Thanos Querier.
package monitoring

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
)

// Where the querier and the CA of the cluster's routes are found.
const (
	Namespace          = "openshift-monitoring"
	Route              = "thanos-querier"
	IngressCANamespace = "openshift-config-managed"
	IngressCA          = "default-ingress-cert"
)

const (
	queryTimeout = 30 * time.Second
	maxAnswer    = 32 << 20
)

// Sample is one series of an answer. A scalar is one without labels.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Query evaluates an expression now. Only one that the server cannot parse gives a permanent error.
// It looks the route up each time, since a rollout may outlast a change of the host or of its CA.
func Query(ctx context.Context, c *cluster.Cluster, expression string) ([]Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	host, err := hostOf(ctx, c)
	if err != nil {
		return nil, err
	}
	transport, err := transportOf(ctx, c)
	if err != nil {
		return nil, err
	}
	// An answer from only some of the Prometheus servers could lack the very alert.
	values := url.Values{"query": {expression}, "partial_response": {"false"}}
	address := url.URL{Scheme: "https", Host: host, Path: "/api/v1/query", RawQuery: values.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// Not a Client, which would follow a redirect with the token.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("asking %s: %w", host, err)
	}
	defer response.Body.Close()
	return parse(response.StatusCode, io.LimitReader(response.Body, maxAnswer))
}

func hostOf(ctx context.Context, c *cluster.Cluster) (string, error) {
	route, err := cluster.Get[routev1.Route](ctx, c, cluster.Routes, Namespace, Route)
	if err != nil {
		return "", fmt.Errorf("reading route %s/%s: %w", Namespace, Route, err)
	} else if len(route.Status.Ingress) == 0 {
		return "", fmt.Errorf("no router has admitted route %s/%s", Namespace, Route)
	}
	return route.Status.Ingress[0].Host, nil
}

// transportOf sends the user's token, and nothing else of the login.
func transportOf(ctx context.Context, c *cluster.Cluster) (http.RoundTripper, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if bundle, err := cluster.Get[corev1.ConfigMap](ctx, c, cluster.ConfigMaps, IngressCANamespace, IngressCA); err == nil {
		roots.AppendCertsFromPEM([]byte(bundle.Data["ca-bundle.crt"]))
	} else if !cluster.Absent(err) {
		return nil, fmt.Errorf("reading the CA of the cluster's routes: %w", err)
	}
	login := &rest.Config{
		BearerToken: c.REST.BearerToken, BearerTokenFile: c.REST.BearerTokenFile, ExecProvider: c.REST.ExecProvider, UserAgent: c.REST.UserAgent,
	}
	if c.Login.Tokens != nil {
		token, err := c.Login.Tokens.Token()
		if err != nil {
			return nil, err
		}
		login.BearerToken = token.AccessToken
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	if c.REST.Proxy != nil {
		transport.Proxy = c.REST.Proxy
	}
	return rest.HTTPWrappersForConfig(login, transport)
}

// value is sent as a time and a number in quotes, which may be NaN.
type value float64

func (v *value) UnmarshalJSON(data []byte) error {
	var pair [2]json.RawMessage
	if err := json.Unmarshal(data, &pair); err != nil {
		return err
	}
	number, err := strconv.ParseFloat(strings.Trim(string(pair[1]), `"`), 64)
	*v = value(number)
	return err
}

func parse(status int, body io.Reader) ([]Sample, error) {
	var answer struct {
		Status, Error string
		Data          struct {
			ResultType string
			Result     json.RawMessage
		}
	}
	switch err := json.NewDecoder(body).Decode(&answer); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, errors.New("the monitoring refuses you; it needs a login with a token, not a certificate, and the role cluster-monitoring-view")
	case status == http.StatusBadRequest && answer.Error != "":
		return nil, retry.Permanent(fmt.Errorf("the monitoring does not understand the query: %.300s", answer.Error))
	case status != http.StatusOK || answer.Error != "":
		return nil, fmt.Errorf("the monitoring answers %d %s %.300s", status, http.StatusText(status), answer.Error)
	case err != nil || answer.Status != "success":
		return nil, errors.New("the answer is not that of Prometheus, or is over 32 MiB")
	}
	return samplesOf(answer.Data.ResultType, answer.Data.Result)
}

func samplesOf(kind string, result json.RawMessage) (samples []Sample, err error) {
	series := make([]struct {
		Metric map[string]string
		Value  value
	}, 1)
	switch kind {
	case "vector":
		err = json.Unmarshal(result, &series)
	case "scalar":
		err = json.Unmarshal(result, &series[0].Value)
	default:
		return nil, retry.Permanent(fmt.Errorf("the query gives a %.20s; a gate needs an instant vector or a number", kind))
	}
	for _, one := range series {
		samples = append(samples, Sample{one.Metric, float64(one.Value)})
	}
	return samples, err
}
