// Package operator stands in for the Machine Config Operator's controllers and
// config server, and for the etcd operator's guards. It copies their behaviour,
// quirks included, with shorter delays. Never change it to suit the product.
package operator

import (
	"context"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Cluster is what varies between labs.
type Cluster struct {
	mco.RenderDefaults
	// Programs is nil unless the operator's own programs run in place of the stand-in's.
	Programs *Programs
	Masters  int
	// APIHost and APIPort are how pods reach the API server.
	APIHost, APIPort string
	// ServerURL is how new machines reach the config server.
	ServerURL string
	CA        []byte
	// SSHKey, if set, lets user core in.
	SSHKey string
}

// Operator runs the controllers.
type Operator struct {
	*kube.Clients
	cluster   Cluster
	nodes     kube.Cache[*corev1.Node]
	pools     kube.Cache[*mcfgv1.MachineConfigPool]
	configs   kube.Cache[*mcfgv1.MachineConfig]
	reports   kube.Cache[*mcfgv1.MachineConfigNode]
	osConfigs kube.Cache[*mcfgv1.MachineOSConfig]
	osBuilds  kube.Cache[*mcfgv1.MachineOSBuild]
	// generating holds the objects that configs are generated from, by kind.
	generating map[string]kube.Cache[*unstructured.Unstructured]
}

// Nodes shares the operator's cache.
func (o *Operator) Nodes() kube.Cache[*corev1.Node] { return o.nodes }

// Start runs the controllers until ctx ends.
func Start(ctx context.Context, clients *kube.Clients, cluster Cluster) *Operator {
	core := clients.Core.CoreV1().RESTClient()
	o := &Operator{
		Clients: clients, cluster: cluster,
		nodes:   kube.Watch(ctx, core, "nodes", &corev1.Node{}, fields.Everything()),
		pools:   kube.Watch(ctx, clients.MCO.RESTClient(), "machineconfigpools", &mcfgv1.MachineConfigPool{}, fields.Everything()),
		configs: kube.Watch(ctx, clients.MCO.RESTClient(), "machineconfigs", &mcfgv1.MachineConfig{}, fields.Everything()),
	}
	guards := kube.Watch(ctx, core, "pods", &corev1.Pod{}, fields.OneTermEqualSelector("metadata.namespace", etcdNamespace))
	o.startGenerators(ctx)
	o.startBuilder(ctx)
	if cluster.Programs == nil {
		o.startRenderController(ctx)
		o.startNodeController(ctx)
		o.startDrainController(ctx)
	}
	go kube.Reconcile(ctx, "user-data", o.managedUserData(), o.pools)
	go kube.Reconcile(ctx, "etcd", o.guardEtcd(guards), o.nodes, guards)
	go kube.Reconcile(ctx, "operator", o.reportOperator(), o.pools)
	return o
}
