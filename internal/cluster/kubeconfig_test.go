package cluster

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// reread gives the connection that another program would make from the kubeconfig, kept in another folder.
func reread(t *testing.T, c *Cluster) *rest.Config {
	t.Helper()
	config, err := c.Kubeconfig()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(config, file); err != nil {
		t.Fatal(err)
	}
	got, err := clientcmd.BuildConfigFromFlags("", file)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestAKubeconfigKeepsTheWholeConnection(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("ca.crt", []byte("authority"), 0o600); err != nil {
		t.Fatal(err)
	}
	config := &rest.Config{
		Host: "https://prod.invalid:6443", Proxy: http.ProxyURL(&url.URL{Scheme: "socks5", Host: "jump.invalid:1080"}),
		TLSClientConfig: rest.TLSClientConfig{ServerName: "api", CAFile: "ca.crt", CertData: []byte("cert"), KeyData: []byte("key")},
		Impersonate:     rest.ImpersonationConfig{UserName: "carol", UID: "1", Groups: []string{"a", "b"}, Extra: map[string][]string{"reason": {"x"}}},
	}
	got := reread(t, &Cluster{REST: config, Login: Login{Tokens: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "newest"})}})
	proxy, _ := got.Proxy(&http.Request{})
	if got.Host != config.Host || got.BearerToken != "newest" || proxy.Host != "jump.invalid:1080" || !reflect.DeepEqual(got.Impersonate, config.Impersonate) {
		t.Errorf("got %+v through %s", got, proxy)
	}
	authority, err := os.ReadFile(got.CAFile)
	if string(authority) != "authority" || got.ServerName != "api" || string(got.CertData)+string(got.KeyData) != "certkey" {
		t.Errorf("got %+v, %v", got.TLSClientConfig, err)
	}
}

func TestAKubeconfigKeepsACredentialPlugin(t *testing.T) {
	plugin := &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "log-in", Args: []string{"prod"},
		InteractiveMode: clientcmdapi.NeverExecInteractiveMode}
	got := reread(t, &Cluster{REST: &rest.Config{Host: "https://prod.invalid", ExecProvider: plugin}}).ExecProvider
	if got == nil || got.Command != "log-in" || !reflect.DeepEqual(got.Args, plugin.Args) {
		t.Errorf("got %+v", got)
	}
}
