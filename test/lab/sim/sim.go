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
	mutex   sync.Mutex
	signals map[string]kube.Signal
}

// Start also plays the kubelets' part for pods, until ctx ends.
func Start(ctx context.Context, clients *kube.Clients) *Fleet {
	core := clients.Core.CoreV1().RESTClient()
	f := &Fleet{clients: clients, signals: map[string]kube.Signal{}}
	f.configs = kube.Watch(ctx, clients.MCO.RESTClient(), "machineconfigs", &mcfgv1.MachineConfig{}, fields.Everything())
	f.configs.OnChange(func(string) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		for _, signal := range f.signals {
			signal.Wake()
		}
	})
	kube.Watch(ctx, core, "nodes", &corev1.Node{}, fields.Everything()).OnChange(func(name string) { f.signal(name).Wake() })
	pods := kube.Watch(ctx, core, "pods", &corev1.Pod{}, fields.OneTermNotEqualSelector("spec.nodeName", ""))
	go kube.Reconcile(ctx, "simulated pods", func(ctx context.Context) error { return f.runPods(ctx, pods.List()) }, pods)
	return f
}

func (f *Fleet) signal(node string) kube.Signal {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.signals[node] == nil {
		f.signals[node] = kube.NewSignal()
	}
	return f.signals[node]
}

// Run boots a node on the config it was served, and again after every reboot.
func (f *Fleet) Run(ctx context.Context, node string, served *mcfgv1.MachineConfig) {
	disk := &machine{firstConfig: served.Name}
	for ctx.Err() == nil {
		if err := kube.Until(ctx, func() error { return f.boot(ctx, node) }); err != nil {
			log.Printf("%s: %v", node, err)
		}
		d := &daemon.Daemon{Node: node, Machine: disk, Reader: f.clients, Writer: f.clients, Configs: f.configs, Changed: f.signal(node)}
		d.Run(ctx, ctx.Done())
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
			err = client.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
		} else if !kube.PodReady(pod) {
			_, err = client.Patch(ctx, pod.Name, types.StrategicMergePatchType, fmt.Appendf(nil, running, pod.Spec.Containers[0].Name), metav1.PatchOptions{}, "status")
		}
		if err != nil {
			last = err
		}
	}
	return last
}
