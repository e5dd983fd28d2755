package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	podStartTimeout = 2 * time.Minute
	// fallbackTimeout applies if the daemon's pod can be used, since a pull may hang without ever failing.
	fallbackTimeout = 10 * time.Second
	// kubeletTimeout is for the first sign of a kubelet, which may be dead on a node that still shows Ready.
	kubeletTimeout = 20 * time.Second
	// abandonedAfter is the age at which any run's namespace counts as left behind.
	abandonedAfter = 24 * time.Hour
)

// debugPods keeps one pod per node, all in one temporary namespace.
type debugPods struct {
	cluster *cluster.Cluster
	image   string
	job     string

	mutex     sync.Mutex
	namespace *corev1.Namespace
	running   map[string]*corev1.Pod
	// failed remembers for a while why a node cannot start the pod.
	failed map[string]startFailure
}

type startFailure struct {
	err  error
	when time.Time
}

func newDebugPods(c *cluster.Cluster, image, job string) *debugPods {
	// A label value is too short for some node names.
	return &debugPods{cluster: c, image: image, job: ondisk.Checksum([]byte(job))[:16], running: map[string]*corev1.Pod{}, failed: map[string]startFailure{}}
}

// use replaces a pod that stopped working, as after a drain, a reboot or its deadline.
func (d *debugPods) use(ctx context.Context, node mco.Node, daemonIsNext bool, work func(shell) error) error {
	in := func(pod *corev1.Pod) error {
		return work(container{cluster: d.cluster, pod: pod, name: debugContainer, hostRoot: debugHostRoot, minimal: d.image != ""})
	}
	if err := d.checkNamespace(ctx); err != nil {
		return err
	}
	d.mutex.Lock()
	pod, failure := d.running[node.Name], d.failed[node.Name]
	d.mutex.Unlock()
	if time.Since(failure.when) < podStartTimeout {
		return failure.err
	}
	if pod != nil && retryBrokenStream(ctx, func() error { return in(pod) }) == nil {
		return nil
	}
	timeout := podStartTimeout
	if daemonIsNext {
		if _, err := d.cluster.DaemonPod(ctx, node.Name); err == nil {
			timeout = fallbackTimeout
		}
	}
	pod, err := d.start(ctx, node, timeout)
	d.mutex.Lock()
	d.running[node.Name] = pod
	if errors.Is(err, errCannotStart) {
		d.failed[node.Name] = startFailure{err, time.Now()}
	}
	d.mutex.Unlock()
	if err != nil {
		return err
	}
	return in(pod)
}

// checkNamespace forgets ours, and its pods, once it has been deleted. Any user may then request a project of that name.
func (d *debugPods) checkNamespace(ctx context.Context) error {
	d.mutex.Lock()
	ours := d.namespace
	d.mutex.Unlock()
	if ours == nil {
		return nil
	}
	found, err := d.cluster.Core.CoreV1().Namespaces().Get(ctx, ours.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && (found.UID != ours.UID || found.DeletionTimestamp != nil)) {
		d.forget(ours)
		return nil
	}
	return err
}

func (d *debugPods) forget(namespace *corev1.Namespace) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.namespace == namespace {
		d.namespace = nil
		clear(d.running)
	}
}

var errCannotStart = errors.New("the debug pod cannot start")

func (d *debugPods) start(ctx context.Context, node mco.Node, timeout time.Duration) (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	image := d.image
	if image == "" {
		var err error
		if image, err = d.cluster.DaemonImage(ctx, node.Name); err != nil {
			return nil, fmt.Errorf("finding an image, which --image can name: %w", err)
		}
	}
	pod, err := d.createInNamespace(ctx, node.Name, image)
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w: %w", errCannotStart, err)
	} else if err != nil {
		return nil, err
	}
	thisPod := cache.NewListWatchFromClient(d.cluster.Core.CoreV1().RESTClient(), "pods", pod.Namespace, fields.OneTermEqualSelector("metadata.name", pod.Name))
	noKubelet := time.AfterFunc(kubeletTimeout, cancel)
	_, err = watchtools.UntilWithSync(ctx, thisPod, &corev1.Pod{}, nil, func(event watch.Event) (bool, error) {
		if event.Type == watch.Deleted {
			return false, errors.New("the debug pod was deleted")
		}
		pod = event.Object.(*corev1.Pod)
		if pod.Status.StartTime != nil {
			noKubelet.Stop()
		}
		return started(pod)
	})
	if wait.Interrupted(err) && pod.Status.StartTime == nil {
		err = errors.New("the kubelet has not picked up the debug pod")
	} else if wait.Interrupted(err) {
		err = fmt.Errorf("%w within %s, perhaps because the pull of %s hangs", errCannotStart, timeout, image)
	}
	if err != nil {
		d.discard(ctx, pod)
		return nil, err
	}
	return pod, nil
}

// discard does not wait for the kubelet, which lets a hanging pull finish first. Until then the pod would block a drain.
func (d *debugPods) discard(ctx context.Context, pod *corev1.Pod) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = d.cluster.Core.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
}

// createInNamespace makes another namespace if ours is gone, as a run that lasts for days looks abandoned to Sweep.
func (d *debugPods) createInNamespace(ctx context.Context, node, image string) (*corev1.Pod, error) {
	for first := true; ; first = false {
		namespace, err := d.ensureNamespace(ctx)
		if err != nil {
			return nil, err
		}
		pod, err := d.create(ctx, debugPod(namespace.Name, node, image, d.image != ""))
		if gone := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause); !gone || !first {
			return pod, err
		}
		d.forget(namespace)
	}
}

// create waits for the new namespace to get its service account and, on
// OpenShift, its range of user IDs.
func (d *debugPods) create(ctx context.Context, pod *corev1.Pod) (created *corev1.Pod, err error) {
	const interval = 100 * time.Millisecond
	err = retry.Policy{If: namespaceNotReady, Timeout: 15 * time.Second, Delay: interval, MaxDelay: interval}.Do(ctx, func(ctx context.Context) error {
		created, err = d.cluster.Core.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{FieldManager: cluster.FieldManager})
		return err
	})
	return created, err
}

// namespaceNotReady has to read the text, since admission gives these refusals no reason of their own.
func namespaceNotReady(err error) bool {
	return apierrors.IsForbidden(err) &&
		(strings.Contains(err.Error(), "looking up service account") || strings.Contains(err.Error(), "unable to find annotation"))
}

// CannotStart says why a container will never start, or is nil.
func CannotStart(status corev1.ContainerStatus) error {
	final := []string{
		"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerError", "CreateContainerConfigError", "RunContainerError",
	}
	if waiting := status.State.Waiting; waiting != nil && slices.Contains(final, waiting.Reason) {
		return fmt.Errorf("image %s: %s: %s", status.Image, waiting.Reason, waiting.Message)
	}
	return nil
}

// started gives up as soon as the pod is known to fail.
func started(pod *corev1.Pod) (bool, error) {
	for _, status := range pod.Status.ContainerStatuses {
		switch state, failure := status.State, CannotStart(status); {
		case state.Running != nil:
			return true, nil
		case failure != nil:
			return false, fmt.Errorf("%w: %w", errCannotStart, failure)
		case state.Terminated != nil && state.Terminated.Reason == "StartError":
			return false, fmt.Errorf("%w (--image must name an mco-agent image): %s", errCannotStart, state.Terminated.Message)
		}
	}
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return false, fmt.Errorf("the debug pod ended: %s %s", pod.Status.Reason, pod.Status.Message)
	}
	return false, nil
}

func (d *debugPods) ensureNamespace(ctx context.Context) (*corev1.Namespace, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.namespace != nil {
		return d.namespace, nil
	}
	created, err := d.cluster.Core.CoreV1().Namespaces().Create(ctx, debugNamespace(d.job), metav1.CreateOptions{FieldManager: cluster.FieldManager})
	if err == nil {
		d.namespace = created
	}
	return d.namespace, err
}

func (r *router) Close(ctx context.Context) {
	d := r.debug
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	err := d.checkNamespace(ctx)
	if d.namespace == nil {
		return
	} else if err == nil {
		err = d.remove(ctx, d.namespace)
	}
	if err != nil {
		name := d.namespace.Name
		r.report(fmt.Sprintf("namespace %s is left behind; run %s: %v", name, d.cluster.Advice.Kube("delete namespace {name}", name), err))
	}
}

// remove deletes the pods itself, since the namespace controller takes seconds to.
func (d *debugPods) remove(ctx context.Context, namespace *corev1.Namespace) error {
	core := d.cluster.Core.CoreV1()
	_ = core.Pods(namespace.Name).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
	// A conflict means that it is being deleted already.
	err := core.Namespaces().Delete(ctx, namespace.Name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID)))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// Sweep ignores failures, since the pods have a deadline anyway.
func (r *router) Sweep(ctx context.Context) {
	d := r.debug
	if d.cluster == nil || d.cluster.Offline() {
		return
	}
	left, err := d.cluster.Core.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: cluster.DebugLabel})
	if err != nil {
		return
	}
	for _, namespace := range left.Items {
		stale := namespace.Labels[cluster.DebugLabel] == d.job || d.cluster.Now().Sub(namespace.CreationTimestamp.Time) > abandonedAfter
		inUse := d.namespace != nil && namespace.UID == d.namespace.UID
		if stale && !inUse && namespace.DeletionTimestamp == nil && strings.HasPrefix(namespace.Name, cluster.DebugPrefix) {
			_ = d.remove(ctx, &namespace)
		}
	}
}
