//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
)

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
		Annotations map[string]string
	}
	Status struct {
		NodeInfo   struct{ MachineID string }
		Conditions []nodeCondition
	}
}

type nodeCondition struct{ Type, Status string }

func (n *ownNode) ready() bool {
	return slices.Contains(n.Status.Conditions, nodeCondition{"Ready", "True"})
}

// findNode tries each kubeconfig. Without a name it goes by the kubelet's identity, or else the host's name.
func findNode(name string) (*ownNode, error) {
	hostname, _ := os.Hostname()
	machineID, _ := os.ReadFile("/etc/machine-id")
	var failures []string
	for _, file := range kubeconfigs {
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
