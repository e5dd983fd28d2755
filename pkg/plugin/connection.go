package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

func (a *app) cluster() (*ops.Cluster, error) {
	if len(a.offline) > 0 {
		return ops.OpenFiles(a.offline, a.streams.In)
	}
	raw, err := a.connection.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w; check --kubeconfig and KUBECONFIG", err)
	}
	config, err := a.connection.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w; check your flags, and `oc config get-contexts`", err)
	}
	// For want of a server, client-go falls back on localhost:8080.
	if config.Host == clientcmd.ClusterDefaults.Server && *a.connection.APIServer == "" {
		if len(raw.Clusters) == 0 {
			return nil, errors.New("no cluster is configured; log in with `oc login`, set KUBECONFIG, or use --offline")
		} else if !slices.ContainsFunc(slices.Collect(maps.Values(raw.Clusters)), func(c *clientcmdapi.Cluster) bool { return c.Server == config.Host }) {
			return nil, errors.New("the kubeconfig has no current context with a server; log in with `oc login`, or choose one of `oc config get-contexts` with --context")
		}
	}
	config.UserAgent, a.server = "oc-mco", config.Host
	if a.verbosity > 0 {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, a.progress.line} })
	}
	if context := raw.Contexts[cmp.Or(*a.connection.Context, raw.CurrentContext)]; context != nil && config.BearerTokenFile == "" {
		login := &login{files: clientcmd.NewDefaultClientConfigLoadingRules(), user: context.AuthInfo, cluster: context.Cluster}
		login.files.ExplicitPath = *a.connection.KubeConfig
		if login.server, login.token = login.in(&raw); login.token != "" && login.token == config.BearerToken {
			config.BearerToken = ""
			config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedTokenSource(login)))
		}
	}
	handle, err := ops.Connect(config)
	if err == nil {
		cluster.Of(handle).OnTrouble(a.progress.line)
	}
	return handle, err
}

// login finds the token of a new `oc login`, so that a long run outlives the one that it began with.
type login struct {
	files                        *clientcmd.ClientConfigLoadingRules
	user, cluster, server, token string
}

func (l *login) in(config *clientcmdapi.Config) (server, token string) {
	if config == nil || config.Clusters[l.cluster] == nil || config.AuthInfos[l.user] == nil {
		return "", ""
	}
	return config.Clusters[l.cluster].Server, config.AuthInfos[l.user].Token
}

// Token keeps to the user and server of the start, whatever the current context has become.
func (l *login) Token() (*oauth2.Token, error) {
	config, _ := l.files.Load()
	if server, token := l.in(config); server == l.server && token != "" {
		l.token = token
	}
	return &oauth2.Token{AccessToken: l.token, Expiry: time.Now().Add(time.Minute)}, nil
}

// requestLog never shows a header or a body, since those hold the secrets.
type requestLog struct {
	next   http.RoundTripper
	report func(string)
}

func (l requestLog) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := l.next.RoundTrip(request)
	outcome, query := fmt.Sprint(err), request.URL.Query()
	if query.Del("command"); err == nil {
		outcome = response.Status
	}
	l.report(fmt.Sprintf("%s %s: %s in %s", request.Method, strings.TrimSuffix(request.URL.Path+"?"+query.Encode(), "?"), outcome, time.Since(began).Round(time.Millisecond)))
	return response, err
}
