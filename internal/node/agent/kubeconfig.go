//go:build linux

package agent

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

const requestTimeout = 5 * time.Second

// kubeconfig is the part of the format that OpenShift uses on nodes. client-go would triple the agent's size.
type kubeconfig struct {
	CurrentContext string `json:"current-context"`
	Contexts       []kubeconfigEntry
	Clusters       []kubeconfigEntry
	Users          []kubeconfigEntry
}

type kubeconfigEntry struct {
	Name    string
	Context struct{ Cluster, User string }
	Cluster struct {
		Server        string
		ServerName    string `json:"tls-server-name"`
		Authority     string `json:"certificate-authority"`
		AuthorityData []byte `json:"certificate-authority-data"`
	}
	User struct {
		Token, TokenFile string
		Certificate      string `json:"client-certificate"`
		CertificateData  []byte `json:"client-certificate-data"`
		Key              string `json:"client-key"`
		KeyData          []byte `json:"client-key-data"`
	}
}

func entryNamed(entries []kubeconfigEntry, name string) kubeconfigEntry {
	if i := slices.IndexFunc(entries, func(e kubeconfigEntry) bool { return e.Name == name || name == "" }); i >= 0 {
		return entries[i]
	}
	return kubeconfigEntry{}
}

// connection is a way to the API server.
type connection struct {
	client        *http.Client
	server, token string
	// node is set if the identity is a kubelet's.
	node string
}

func openKubeconfig(file string) (*connection, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var config kubeconfig
	// The parser's error could quote a key.
	if yaml.Unmarshal(data, &config) != nil {
		return nil, errors.New("it is not a kubeconfig")
	}
	chosen := entryNamed(config.Contexts, config.CurrentContext).Context
	cluster, user := entryNamed(config.Clusters, chosen.Cluster).Cluster, entryNamed(config.Users, chosen.User).User
	var unread error
	inlineOr := func(inline []byte, name string) []byte {
		if len(inline) > 0 || name == "" {
			return inline
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(file), name)
		}
		data, err := os.ReadFile(name)
		unread = cmp.Or(unread, err)
		return data
	}
	authority := inlineOr(cluster.AuthorityData, cluster.Authority)
	certificate, key := inlineOr(user.CertificateData, user.Certificate), inlineOr(user.KeyData, user.Key)
	c := &connection{server: strings.TrimSuffix(cluster.Server, "/"), token: strings.TrimSpace(string(inlineOr([]byte(user.Token), user.TokenFile)))}
	if unread != nil {
		return nil, unread
	} else if !strings.HasPrefix(c.server, "https://") {
		return nil, errors.New("it names no server that uses TLS")
	}
	security := &tls.Config{ServerName: cluster.ServerName}
	if len(authority) > 0 {
		security.RootCAs = x509.NewCertPool()
		security.RootCAs.AppendCertsFromPEM(authority)
	}
	if len(certificate) > 0 {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, err
		}
		security.Certificates = []tls.Certificate{pair}
		if name, isKubelet := strings.CutPrefix(pair.Leaf.Subject.CommonName, "system:node:"); isKubelet {
			c.node = name
		}
	}
	c.client = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{TLSClientConfig: security}}
	return c, nil
}
