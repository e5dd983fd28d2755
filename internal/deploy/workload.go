package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/node"
)

const (
	// jobRetention is how long the log of a Job stays once it has ended.
	jobRetention = 7 * 24 * time.Hour
	// restarts is ample, as each eviction and reboot counts as one.
	restarts = 1000
	// lostNodeTimeout stands in for the usual five minutes that a pod stays on a dead node.
	lostNodeTimeout = time.Minute
)

// Workload is one command line of the plugin, run in the cluster.
type Workload struct {
	// Kind is Jobs or Deployments.
	Kind        cluster.Kind
	Name, Image string
	Arguments   []string
	// Needs has the writes that it makes, besides those that reach a node. Its account may make no others.
	Needs []cluster.Permission

	// agentImage is for its debug pods.
	agentImage string
}

func (w Workload) String() string { return strings.ToLower(w.Kind.Name) + "/" + w.Name }

func (w Workload) account() string {
	if w.Kind == cluster.Jobs {
		return jobAccount
	}
	return w.Name
}

func (w Workload) arguments() []string {
	if w.agentImage == "" {
		return w.Arguments
	}
	return append(slices.Clone(w.Arguments), "--image="+w.agentImage)
}

// New passes on the options that make sense in a pod, and refuses the others.
func New(workload Workload, change plan.Options, nodes node.Options) (Workload, error) {
	ssh := nodes.SSH
	workload.Image, workload.agentImage = cmp.Or(workload.Image, build.PluginImage), nodes.Image
	switch _, malformed := name.ParseReference(workload.Image); {
	case nodes.Via == node.SSH || ssh.Key+ssh.Jump != "" || len(ssh.Options) > 0 || cmp.Or(ssh.User, "core") != "core":
		return workload, errors.New("SSH needs your workstation; drop --detach, or --via=ssh and the --ssh flags")
	case nodes.AgentBinary != "":
		return workload, errors.New("--agent-binary is on your workstation, and the plugin's image has its own; drop it or --detach")
	case workload.Image == "":
		return workload, fmt.Errorf("--detach needs the plugin's image; push it with %s, and name it with --plugin-image",
			advice.Local("make image REGISTRY=YOURS PUSH=1"))
	case malformed != nil:
		return workload, fmt.Errorf("--plugin-image is %q; use a name such as registry.example.com/oc-mco:v1.0.0", workload.Image)
	}
	if nodes.Via != "" && nodes.Via != node.Auto {
		workload.Arguments = append(workload.Arguments, "--via="+string(nodes.Via))
	}
	for _, check := range change.SkipChecks {
		workload.Arguments = append(workload.Arguments, "--skip-check="+check)
	}
	return workload, nil
}

// Job runs it until it exits with 0.
func (w Workload) Job(labels map[string]string) *batchv1.Job {
	return &batchv1.Job{
		TypeMeta: cluster.Jobs.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: w.Name, Namespace: cluster.OwnNamespace, Labels: labels},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(restarts)), TTLSecondsAfterFinished: new(int32(jobRetention.Seconds())), Template: w.pod(corev1.RestartPolicyNever),
		},
	}
}

// Deployment keeps one copy running.
func (w Workload) Deployment() *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta: cluster.Deployments.TypeMeta(), ObjectMeta: inOwnNamespace(w.Name),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: w.labels()},
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, Template: w.pod(corev1.RestartPolicyAlways),
		},
	}
}

func inOwnNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: cluster.OwnNamespace}
}

func (w Workload) labels() map[string]string {
	return map[string]string{cluster.UnattendedLabel: w.Name}
}

// pod stays on the control plane. On a worker, whoever breaks out of a container could take its token.
func (w Workload) pod(restart corev1.RestartPolicy) corev1.PodTemplateSpec {
	const master, controlPlane = "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"
	var tolerations []corev1.Toleration
	for _, key := range []string{master, controlPlane} {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerations = append(tolerations, corev1.Toleration{
			Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(lostNodeTimeout.Seconds())),
		})
	}
	pull := corev1.PullIfNotPresent
	if isLoaded(w.Image) {
		pull = corev1.PullNever
	}
	seccomp := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m"), corev1.ResourceMemory: resource.MustParse("100Mi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: w.labels(), Annotations: map[string]string{"openshift.io/required-scc": "restricted-v2"}},
		Spec: corev1.PodSpec{
			ServiceAccountName: w.account(), RestartPolicy: restart, PriorityClassName: "openshift-user-critical", Tolerations: tolerations,
			NodeSelector:    map[string]string{corev1.LabelOSStable: "linux", master: ""},
			SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: seccomp},
			Containers: []corev1.Container{{
				Name: "oc-mco", Image: w.Image, ImagePullPolicy: pull, Args: w.arguments(),
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				Resources:                corev1.ResourceRequirements{Requests: requests},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
					Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
