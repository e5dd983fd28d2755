package node

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

const (
	debugContainer = "debug"
	debugHostRoot  = "/host"
	// podLifetime ends the pod of a killed plugin. A live one starts another.
	podLifetime = 10 * time.Minute
)

func debugNamespace(job string) *corev1.Namespace {
	namespace := cluster.NewNamespace("")
	namespace.GenerateName = cluster.DebugPrefix
	namespace.Labels = map[string]string{
		cluster.DebugLabel:                               job,
		"pod-security.kubernetes.io/enforce":             "privileged",
		"pod-security.kubernetes.io/audit":               "privileged",
		"pod-security.kubernetes.io/warn":                "privileged",
		"security.openshift.io/scc.podSecurityLabelSync": "false",
	}
	return namespace
}

func debugPod(namespace, node, image string, minimal bool) *corev1.Pod {
	seconds := int64(podLifetime.Seconds())
	command := []string{"sleep", strconv.FormatInt(seconds, 10)}
	if minimal {
		command = []string{ondisk.ImageAgentPath, "sleep", podLifetime.String()}
	}
	root := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "debug-", Namespace: namespace,
			Labels:      map[string]string{cluster.DebugLabel: ""},
			Annotations: map[string]string{"openshift.io/required-scc": "privileged"},
		},
		Spec: corev1.PodSpec{
			NodeName: node, HostNetwork: true, HostPID: true,
			RestartPolicy:                 corev1.RestartPolicyNever,
			ActiveDeadlineSeconds:         &seconds,
			TerminationGracePeriodSeconds: new(int64(1)),
			AutomountServiceAccountToken:  new(false),
			PriorityClassName:             "openshift-user-critical",
			Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Volumes:                       []corev1.Volume{{Name: "host", VolumeSource: root}},
			Containers: []corev1.Container{{
				Name: debugContainer, Image: image, ImagePullPolicy: corev1.PullIfNotPresent, Command: command,
				SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
				VolumeMounts:    []corev1.VolumeMount{{Name: "host", MountPath: debugHostRoot, MountPropagation: new(corev1.MountPropagationHostToContainer)}},
			}},
		},
	}
}
