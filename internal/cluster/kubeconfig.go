package cluster

import (
	"cmp"
	"errors"
	"net/http"
	"path/filepath"

	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Login is what the user's kubeconfig says and a rest.Config does not.
type Login struct {
	Context, Namespace string
	// Tokens is set if the token is read again after each new login.
	Tokens oauth2.TokenSource
}

// Kubeconfig has one context, which is this connection. It holds the credentials.
func (c *Cluster) Kubeconfig() (clientcmdapi.Config, error) {
	server, serverErr := serverOf(c.REST)
	user, userErr := userOf(c.REST, c.Login.Tokens)
	name := cmp.Or(c.Login.Context, "oc-mco")
	return clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: c.Login.Namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
	}, errors.Join(serverErr, userErr)
}

func serverOf(config *rest.Config) (server *clientcmdapi.Cluster, err error) {
	server = &clientcmdapi.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
		CertificateAuthorityData: config.CAData, DisableCompression: config.DisableCompression,
	}
	if server.CertificateAuthority, err = fileUnless(config.CAData, config.CAFile); err != nil {
		return nil, err
	}
	if exec := config.ExecProvider; exec != nil && exec.Config != nil {
		server.Extensions = map[string]runtime.Object{"client.authentication.k8s.io/exec": exec.Config}
	}
	if config.Proxy == nil {
		return server, nil
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	proxy, err := config.Proxy(&http.Request{URL: address})
	if proxy != nil {
		server.ProxyURL = proxy.String()
	}
	return server, err
}

func userOf(config *rest.Config, tokens oauth2.TokenSource) (*clientcmdapi.AuthInfo, error) {
	as := config.Impersonate
	user := &clientcmdapi.AuthInfo{
		ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken,
		Username: config.Username, Password: config.Password, AuthProvider: config.AuthProvider, Exec: config.ExecProvider,
		Impersonate: as.UserName, ImpersonateUID: as.UID, ImpersonateGroups: as.Groups, ImpersonateUserExtra: as.Extra,
	}
	if tokens != nil {
		token, err := tokens.Token()
		if err != nil {
			return nil, err
		}
		user.Token = token.AccessToken
	}
	var certErr, keyErr, tokenErr error
	user.ClientCertificate, certErr = fileUnless(config.CertData, config.CertFile)
	user.ClientKey, keyErr = fileUnless(config.KeyData, config.KeyFile)
	user.TokenFile, tokenErr = fileUnless(nil, config.BearerTokenFile)
	return user, errors.Join(certErr, keyErr, tokenErr)
}

// fileUnless gives an absolute path, since a kubeconfig's paths count from its own folder. It may not have both.
func fileUnless(data []byte, path string) (string, error) {
	if len(data) > 0 || path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}
