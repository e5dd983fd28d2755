package mco

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GitOpsOwner names what keeps an object in line with a repository, or is "".
func GitOpsOwner(object metav1.Object) string {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	if tracking := annotations["argocd.argoproj.io/tracking-id"]; tracking != "" {
		application, _, _ := strings.Cut(tracking, ":")
		return "Argo CD application " + application
	}
	for _, marker := range []struct{ label, owner string }{
		{"argocd.argoproj.io/instance", "Argo CD application "},
		{"kustomize.toolkit.fluxcd.io/name", "Flux Kustomization "},
		{"helm.toolkit.fluxcd.io/name", "Flux HelmRelease "},
	} {
		if name := labels[marker.label]; name != "" {
			return marker.owner + name
		}
	}
	if labels["hive.openshift.io/managed"] == "true" {
		return "Hive"
	}
	for _, entry := range object.GetManagedFields() {
		switch {
		case strings.HasPrefix(entry.Manager, "argocd-"):
			// Helm sets this label too, so alone it proves nothing.
			return strings.TrimSpace("Argo CD " + labels["app.kubernetes.io/instance"])
		case entry.Manager == "config-policy-controller":
			return "a configuration policy"
		}
	}
	return ""
}
