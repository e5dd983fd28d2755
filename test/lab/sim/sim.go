// Package sim runs nodes that have no kubelet, hundreds if asked. Each runs the
// lab's daemon against a disk in memory.
package sim

import (
	"context"
	"fmt"
	"log"
	"sync"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Fleet is all simulated nodes.
type Fleet struct {
	clients *kube.Clients
	configs kube.Cache[*mcfgv1.MachineConfig]
	pools   kube.Cache[*mcfgv1.MachineConfigPool]
	mutex   sync.Mutex
	daemons map[string]*daemon.Daemon
}

// Start also plays the kubelets' part for pods, until ctx ends.
func Start(ctx context.Context, clients *kube.Clients) *Fleet {
	core := clients.Core.CoreV1().RESTClient()
	f := &Fleet{clients: clients, daemons: map[string]*daemon.Daemon{}}
	f.configs = kube.Watch(ctx, clients.MCO.RESTClient(), "machineconfigs", &mcfgv1.MachineConfig{}, fields.Everything())
	f.pools = kube.Watch(ctx, clients.MCO.RESTClient(), "machineconfigpools", &mcfgv1.MachineConfigPool{}, fields.Everything())
	kube.Watch(ctx, core, "nodes", &corev1.Node{}, fields.Everything()).OnChange(func(name string) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if d := f.daemons[name]; d != nil {
			d.NodeChanged()
		}
	})
	pods := kube.Watch(ctx, core, "pods", &corev1.Pod{}, fields.OneTermNotEqualSelector("spec.nodeName", ""))
	go kube.Reconcile(ctx, "simulated pods", func(ctx context.Context) error { return f.runPods(ctx, pods.List()) }, pods)
	return f
}

// Run boots a node on the config it was served, and again after every reboot.
func (f *Fleet) Run(ctx context.Context, node string, served *mcfgv1.MachineConfig) {
	disk := &machine{name: node, firstConfig: served.Name}
	for ctx.Err() == nil {
		if err := kube.Until(ctx, func() error { return f.boot(ctx, node) }); err != nil {
			log.Printf("%s: %v", node, err)
		}
		d := &daemon.Daemon{Node: node, Machine: disk, Reader: f.clients, Writer: f.clients, Configs: f.configs, Pools: f.pools}
		d.Prepare()
		f.mutex.Lock()
		f.daemons[node] = d
		f.mutex.Unlock()
		d.Run(ctx, nil)
	}
}

func (f *Fleet) boot(ctx context.Context, node string) error {
	patch := fmt.Appendf(nil, `{"status":{"nodeInfo":{"bootID":%q,"architecture":"amd64","operatingSystem":"linux"},
		"capacity":{"cpu":"4","memory":"16Gi","pods":"250"},"allocatable":{"cpu":"4","memory":"16Gi","pods":"250"},
		"conditions":[{"type":"Ready","status":"True","reason":"KubeletReady"}]}}`, uuid.NewUUID())
	_, err := f.clients.Core.CoreV1().Nodes().PatchStatus(ctx, node, patch)
	return err
}

func (f *Fleet) runPods(ctx context.Context, pods []*corev1.Pod) error {
	const running = `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}],
		"containerStatuses":[{"name":%q,"image":"simulated","imageID":"","ready":true,"restartCount":0,"state":{"running":{}}}]}}`
	var last error
	for _, pod := range pods {
		client := f.clients.Core.CoreV1().Pods(pod.Namespace)
		var err error
		if pod.DeletionTimestamp != nil {
			err = client.Delete(ctx, pod.Name,
				metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
		} else if !kube.PodReady(pod) {
			_, err = client.Patch(ctx, pod.Name, types.StrategicMergePatchType, fmt.Appendf(nil, running, pod.Spec.Containers[0].Name),
				metav1.PatchOptions{}, "status")
		}
		if err != nil {
			last = err
		}
	}
	return last
}
