package plugin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/oauth2"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

func (a *app) cluster() (*ops.Cluster, error) {
	handle, err := a.open()
	if err == nil {
		cluster.Of(handle).Advice = a.advice()
	}
	return handle, err
}

// advice spells commands as the user calls us, and for the cluster that they chose. It leaves out credentials.
func (a *app) advice() advice.Client {
	client := advice.Client{Kubectl: strings.HasPrefix(a.prefix, "kubectl")}
	for _, name := range []string{"as", "as-group", "as-uid", "certificate-authority", "client-certificate", "client-key", "cluster", "context",
		"insecure-skip-tls-verify", "kubeconfig", "server", "tls-server-name", "user"} {
		flag := a.globalFlags.Lookup(name)
		if !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			client.Flags = append(client.Flags, "--"+name+"="+value)
		}
	}
	return client
}

func (a *app) open() (*ops.Cluster, error) {
	if len(a.offline) > 0 {
		return ops.OpenFiles(a.offline, a.streams.In)
	}
	raw, err := a.connection.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w; check --kubeconfig and KUBECONFIG", err)
	}
	config, err := a.connection.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w; check your flags, and %s", err, a.contexts())
	}
	// For want of a server, client-go falls back on localhost:8080.
	if config.Host == clientcmd.ClusterDefaults.Server && *a.connection.APIServer == "" {
		if len(raw.Clusters) == 0 {
			return nil, fmt.Errorf("no cluster is configured; log in with %s, set KUBECONFIG, or use --offline", advice.Local("oc login"))
		} else if !slices.ContainsFunc(slices.Collect(maps.Values(raw.Clusters)), func(c *clientcmdapi.Cluster) bool { return c.Server == config.Host }) {
			return nil, fmt.Errorf("the kubeconfig has no current context with a server; log in with %s, or choose one of %s with --context", advice.Local("oc login"), a.contexts())
		}
	}
	config.UserAgent, a.server = "oc-mco", config.Host
	if a.verbosity > 0 {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, a.progress.line} })
	}
	chosen := cluster.Login{Context: cmp.Or(*a.connection.Context, raw.CurrentContext)}
	if chosen.Namespace, _, err = a.connection.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if context := raw.Contexts[chosen.Context]; context != nil && config.BearerTokenFile == "" {
		login := &login{files: clientcmd.NewDefaultClientConfigLoadingRules(), user: context.AuthInfo, cluster: context.Cluster}
		login.files.ExplicitPath = *a.connection.KubeConfig
		if login.server, login.token = login.in(&raw); login.token != "" && login.token == config.BearerToken {
			tokens := transport.NewCachedTokenSource(login)
			config.BearerToken, chosen.Tokens = "", tokens
			config.Wrap(transport.ResettableTokenSourceWrapTransport(tokens))
		}
	}
	handle, err := ops.Connect(config)
	if err == nil {
		cluster.Of(handle).Login = chosen
		cluster.Of(handle).OnTrouble(a.progress.line)
	}
	return handle, err
}

// contexts leaves out every flag but the kubeconfig, since one of them may be what is wrong.
func (a *app) contexts() advice.Command {
	client := a.advice()
	client.Flags = slices.DeleteFunc(client.Flags, func(flag string) bool { return !strings.HasPrefix(flag, "--kubeconfig=") })
	return client.Kube("config get-contexts")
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
