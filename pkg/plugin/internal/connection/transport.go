package connection

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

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
