// Package connection opens the cluster that the user chose, with kubectl's flags or with --offline.
package connection

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// ShortTimeout limits a request that the user is not really waiting for, such as one for completion.
const ShortTimeout = 5 * time.Second

// Connection holds the flags that choose a cluster.
type Connection struct {
	// Offline has the files to read in place of the API.
	Offline []string
	// Usual, if set, has the kinds that the command reads of them, unless something is amiss.
	Usual []cluster.Kind
	Flags *pflag.FlagSet

	config    *genericclioptions.ConfigFlags
	verbosity int
	kubectl   bool
	stdin     io.Reader
	progress  func(string)
	// server and context are those in use, once the cluster is open.
	server, context string
	// unattended keeps a credential plugin from asking on the terminal.
	unattended bool
}

// New makes a Connection for a user of kubectl, or else of oc.
func New(kubectl bool, stdin io.Reader, progress func(string)) *Connection {
	c := &Connection{config: genericclioptions.NewConfigFlags(true), Flags: &pflag.FlagSet{}, kubectl: kubectl, stdin: stdin, progress: progress}
	c.config.AddFlags(c.Flags)
	// kubectl's many flags would bury ours.
	c.Flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" })
	c.Flags.StringArrayVar(&c.Offline, "offline", nil, "Read this dump or must-gather instead of the API: a file, folder or archive, or - (repeatable)")
	c.Flags.IntVarP(&c.verbosity, "v", "v", 0, "At any `level` above 0, log each API request, without its headers or body")
	return c
}

// Advice spells commands as the user calls us, and for the cluster that they chose. It leaves out credentials.
func (c *Connection) Advice() advice.Client {
	return c.adviceWith("as", "as-group", "as-uid", "certificate-authority", "client-certificate", "client-key", "cluster", "context",
		"insecure-skip-tls-verify", "kubeconfig", "server", "tls-server-name", "user")
}

func (c *Connection) adviceWith(flags ...string) advice.Client {
	client := advice.Client{Kubectl: c.kubectl}
	for _, name := range flags {
		flag := c.Flags.Lookup(name)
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

// Contexts lists those of the kubeconfig, if it can be read.
func (c *Connection) Contexts() []string {
	raw, _ := c.config.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(raw.Contexts))
}

// Name says which live cluster is open, or is "".
func (c *Connection) Name() string {
	if c.context == "" || c.server == "" {
		return c.server
	}
	return c.context + " (" + c.server + ")"
}

// Open sends no request.
func (c *Connection) Open() (handle *ops.Cluster, err error) {
	if len(c.Offline) > 0 {
		handle, err = cluster.OpenFiles(c.Offline, c.stdin, c.Usual...)
	} else {
		handle, err = c.connect()
	}
	if err == nil {
		cluster.Of(handle).Advice = c.Advice()
	}
	return handle, err
}

func (c *Connection) connect() (*ops.Cluster, error) {
	raw, err := c.config.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w; check --kubeconfig and KUBECONFIG", err)
	}
	config, err := c.restConfig(raw)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "oc-mco"
	c.server = config.Host
	if c.unattended && config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	if c.verbosity > 0 {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestLog{next, c.progress} })
	}
	login := cluster.Login{Context: cmp.Or(*c.config.Context, raw.CurrentContext)}
	c.context = login.Context
	if login.Namespace, _, err = c.config.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	if context := raw.Contexts[login.Context]; context != nil && config.BearerTokenFile == "" {
		source := newTokenSource(*c.config.KubeConfig, &raw, context)
		if source.token != "" && source.token == config.BearerToken {
			tokens := transport.NewCachedTokenSource(source)
			login.Tokens = tokens
			config.BearerToken = ""
			config.Wrap(transport.ResettableTokenSourceWrapTransport(tokens))
		}
	}
	handle, err := ops.Connect(config)
	if err == nil {
		cluster.Of(handle).Login = login
		cluster.Of(handle).OnTrouble(c.progress)
	}
	return handle, err
}

// restConfig refuses localhost:8080, which client-go uses when it finds no server.
func (c *Connection) restConfig(raw clientcmdapi.Config) (*rest.Config, error) {
	// This advice has no flag but the kubeconfig, since one of the others may be what is wrong.
	contexts := c.adviceWith("kubeconfig").Kube("config get-contexts")
	config, err := c.config.ToRESTConfig()
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot set up the connection: %w; check your flags, and %s", err, contexts)
	case config.Host != clientcmd.ClusterDefaults.Server || *c.config.APIServer != "":
		return config, nil
	case len(raw.Clusters) == 0:
		return nil, fmt.Errorf("no cluster is configured; log in with %s, set KUBECONFIG, or use --offline", advice.Local("oc login"))
	}
	for _, configured := range raw.Clusters {
		if configured.Server == config.Host {
			return config, nil
		}
	}
	return nil, fmt.Errorf("the kubeconfig has no current context with a server; log in with %s, or choose one of %s with --context",
		advice.Local("oc login"), contexts)
}

// Explain adds the next step to an error that comes from the connection, whichever command met it.
func (c *Connection) Explain(err error) string {
	var untrusted *tls.CertificateVerificationError
	var request *url.Error
	switch text := err.Error(); {
	case apierrors.IsUnauthorized(err):
		// The second is client-go's wording for an answer without a body, as a proxy gives.
		text = strings.Replace(text, "the server has asked for the client to provide credentials", "Unauthorized", 1)
		return strings.Replace(text, "Unauthorized", c.server+" refused your credentials; log in again", 1)
	case errors.As(err, &untrusted):
		return text + "\nCheck the server and its certificate authority in your kubeconfig."
	case errors.As(err, &request) && (retry.Transient(err) || request.Timeout()):
		return fmt.Sprintf("cannot reach %s: %s\nCheck your connection, kubeconfig and context. If the API is down, %s can rescue a node over SSH.",
			c.server, text, c.adviceWith().MCO("reset --host ADDRESS"))
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		// Only the API server's own words tell a missing right from a webhook's denial.
		return fmt.Sprintf("%s\nAsk a cluster administrator for that permission. %s prints roles that have it.", text, c.Advice().MCO("roles"))
	default:
		return text
	}
}

// tokenSource finds the token of a new `oc login`, so that a long run outlives the token that it began with.
type tokenSource struct {
	files                        *clientcmd.ClientConfigLoadingRules
	user, cluster, server, token string
}

func newTokenSource(kubeconfig string, config *clientcmdapi.Config, context *clientcmdapi.Context) *tokenSource {
	s := &tokenSource{files: clientcmd.NewDefaultClientConfigLoadingRules(), user: context.AuthInfo, cluster: context.Cluster}
	s.files.ExplicitPath = kubeconfig
	s.server, s.token = s.find(config)
	return s
}

func (s *tokenSource) find(config *clientcmdapi.Config) (server, token string) {
	if config == nil || config.Clusters[s.cluster] == nil || config.AuthInfos[s.user] == nil {
		return "", ""
	}
	return config.Clusters[s.cluster].Server, config.AuthInfos[s.user].Token
}

// Token keeps to the user and server of the start, whatever the current context has become.
func (s *tokenSource) Token() (*oauth2.Token, error) {
	config, _ := s.files.Load()
	if server, token := s.find(config); server == s.server && token != "" {
		s.token = token
	}
	return &oauth2.Token{AccessToken: s.token, Expiry: time.Now().Add(time.Minute)}, nil
}

// requestLog never shows a header or a body, since those hold the secrets.
type requestLog struct {
	next   http.RoundTripper
	report func(string)
}

func (l requestLog) RoundTrip(request *http.Request) (*http.Response, error) {
	began := time.Now()
	response, err := l.next.RoundTrip(request)
	outcome := fmt.Sprint(err)
	if err == nil {
		outcome = response.Status
	}
	query := request.URL.Query()
	query.Del("command")
	address := strings.TrimSuffix(request.URL.Path+"?"+query.Encode(), "?")
	l.report(fmt.Sprintf("%s %s: %s in %s", request.Method, address, outcome, time.Since(began).Round(time.Millisecond)))
	return response, err
}
