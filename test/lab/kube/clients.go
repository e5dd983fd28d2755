package kube

import (
	"context"
	"encoding/json"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	mcfgclient "github.com/openshift/client-go/machineconfiguration/clientset/versioned/typed/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Resources that the lab reaches without a typed client.
var (
	MachineConfigurations = schema.GroupVersionResource{Group: "operator.openshift.io", Version: "v1", Resource: "machineconfigurations"}
	ClusterOperators      = schema.GroupVersionResource{Group: "config.openshift.io", Version: "v1", Resource: "clusteroperators"}
	Etcds                 = schema.GroupVersionResource{Group: "operator.openshift.io", Version: "v1", Resource: "etcds"}
	MachineSets           = schema.GroupVersionResource{Group: "machine.openshift.io", Version: "v1beta1", Resource: "machinesets"}
	Machines              = schema.GroupVersionResource{Group: "machine.openshift.io", Version: "v1beta1", Resource: "machines"}
)

// Clients reaches the lab's API server, without client-side rate limits.
type Clients struct {
	Config  *rest.Config
	Core    kubernetes.Interface
	MCO     mcfgclient.MachineconfigurationV1Interface
	Dynamic dynamic.Interface
}

// Connect reads a kubeconfig file.
func Connect(kubeconfig string) (*Clients, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	return NewClients(config)
}

// NewClients builds the clients for a connection.
func NewClients(config *rest.Config) (*Clients, error) {
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	protobuf := rest.CopyConfig(config)
	protobuf.ContentType, protobuf.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	core, err := kubernetes.NewForConfig(protobuf)
	if err != nil {
		return nil, err
	}
	return &Clients{Config: config, Core: core, MCO: mcfgclient.NewForConfigOrDie(config), Dynamic: dynamic.NewForConfigOrDie(config)}, nil
}

// Annotate sets annotations of a node.
func (c *Clients) Annotate(ctx context.Context, node string, annotations map[string]string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]string{"metadata": {"annotations": annotations}})
	if err != nil {
		return err
	}
	_, err = c.Core.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Ready reports the node's Ready condition.
func Ready(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// PodReady reports the pod's Ready condition.
func PodReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// ForRules converts a MachineConfig for the pure rules.
func ForRules(config *mcfgv1.MachineConfig) *mco.Config {
	// A spec that came from JSON always goes back to it.
	raw, _ := json.Marshal(config.Spec)
	return &mco.Config{ObjectMeta: config.ObjectMeta, Spec: config.Spec, RawSpec: raw}
}

// Until repeats check until it passes. If ctx ends first, the last failure is the error.
func Until(ctx context.Context, check func() error) error {
	var last error
	// A long wait needs fewer looks.
	pace := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.2, Steps: 20, Cap: 400 * time.Millisecond}
	_ = pace.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		if err := check(); last == nil || err == nil || ctx.Err() == nil {
			last = err
		}
		return last == nil, nil
	})
	return last
}
