//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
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
	c.client = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{TLSClientConfig: security, DisableKeepAlives: true}}
	return c, nil
}

const adminKubeconfigs = "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs/"

// kubeconfigs starts with the kubelet's, which can change only its own Node. The rest are on masters.
var kubeconfigs = []string{
	"/var/lib/kubelet/kubeconfig",
	adminKubeconfigs + "lb-int.kubeconfig", adminKubeconfigs + "localhost.kubeconfig", adminKubeconfigs + "localhost-recovery.kubeconfig",
}

// ownNode is this machine's Node, as last read.
type ownNode struct {
	*connection `json:"-"`
	Kubeconfig  string `json:"-"`
	Metadata    struct {
		Name        string
		Labels      map[string]string
		Annotations map[string]string
	}
	Status struct {
		NodeInfo   struct{ MachineID, BootID string }
		Conditions []nodeCondition
	}
}

type nodeCondition struct{ Type, Status, Message string }

func (n *ownNode) readiness() nodeCondition {
	if i := slices.IndexFunc(n.Status.Conditions, func(c nodeCondition) bool { return c.Type == "Ready" }); i >= 0 {
		return n.Status.Conditions[i]
	}
	return nodeCondition{}
}

func (n *ownNode) ready() bool { return n.readiness().Status == "True" }

// whyNotReady is "" if the node is Ready in this boot.
func (n *ownNode) whyNotReady(bootID string) string {
	if n.Status.NodeInfo.BootID != bootID {
		return "the API answers, and the kubelet has not reported to it in this boot"
	} else if !n.ready() {
		return fmt.Sprintf("the Node is NotReady: %.300s", n.readiness().Message)
	}
	return ""
}

// findNode tries each kubeconfig. Without a name it goes by the kubelet's identity, or else the host's name.
func findNode(name string, files []string) (*ownNode, error) {
	hostname, _ := os.Hostname()
	machineID, _ := os.ReadFile("/etc/machine-id")
	var failures []string
	for _, file := range files {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		c, err := openKubeconfig(file)
		node := &ownNode{connection: c, Kubeconfig: file}
		if err == nil {
			name = cmp.Or(name, c.node)
			node.Metadata.Name = cmp.Or(name, hostname)
			err = node.request(http.MethodGet, nil)
		}
		if err == nil && node.Status.NodeInfo.MachineID != string(bytes.TrimSpace(machineID)) {
			err = fmt.Errorf("node/%s is another machine", node.Metadata.Name)
		}
		if err == nil {
			return node, nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", file, err))
	}
	return nil, errors.New(cmp.Or(strings.Join(failures, "; "), "the node has no kubeconfig"))
}

// annotate returns the values that it replaced.
func (n *ownNode) annotate(annotations map[string]string) (before map[string]string, err error) {
	before = map[string]string{}
	for key := range annotations {
		before[key] = n.Metadata.Annotations[key]
	}
	patch, err := json.Marshal(map[string]map[string]map[string]string{"metadata": {"annotations": annotations}})
	if err != nil {
		return nil, err
	}
	return before, n.request(http.MethodPatch, patch)
}

func (n *ownNode) request(method string, body []byte) error {
	request, err := http.NewRequest(method, n.server+"/api/v1/nodes/"+url.PathEscape(n.Metadata.Name)+"?fieldManager=oc-mco", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/merge-patch+json")
	if n.token != "" {
		request.Header.Set("Authorization", "Bearer "+n.token)
	}
	response, err := n.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s of node/%s: %s", method, n.Metadata.Name, response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, 8<<20)).Decode(n)
}
