package mco

import (
	"path"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// knownPaths says who reads a file or folder, and which resource the operator makes it from. The first match counts.
var knownPaths = []struct{ path, service, resource string }{
	{ondisk.UserCABundlePath, "coreos-update-ca-trust.service crio.service",
		"the ConfigMap in openshift-config that spec.trustedCA of proxy/cluster names, usually user-ca-bundle"},
	{ondisk.PullSecretPath, "", "secret/pull-secret in openshift-config"},
	{ondisk.KubeletCAPath, "", "configmap/kube-apiserver-client-ca in openshift-config-managed, which the kube-apiserver operator rotates"},
	{"/etc/pki/ca-trust", "coreos-update-ca-trust.service crio.service", ""},
	{"/etc/docker/certs.d", "", "the ConfigMap in openshift-config that spec.additionalTrustedCA of image.config/cluster names"},
	{"/etc/containers/registries.conf", "crio.service", "an ImageDigestMirrorSet, an ImageTagMirrorSet or image.config/cluster"},
	{"/etc/containers/policy.json", "crio.service", "spec.registrySources of image.config/cluster, or a ClusterImagePolicy"},
	{"/etc/containers/storage.conf", "crio.service", "a ContainerRuntimeConfig"},
	{"/etc/containers", "crio.service", ""},
	{"/etc/crio", "crio.service", "a ContainerRuntimeConfig"},
	{"/etc/kubernetes/kubelet.conf", ondisk.KubeletUnit, "a KubeletConfig"},
	{"/etc/kubernetes/cloud.conf", ondisk.KubeletUnit, "configmap/cloud-provider-config in openshift-config"},
	{"/etc/mco/proxy.env", "crio.service kubelet.service", "proxy/cluster"},
	{"/etc/chrony.conf", "chronyd.service", ""},
	{"/etc/NetworkManager", "NetworkManager.service", ""},
	{"/etc/ssh", "sshd.service", ""},
	{"/etc/sysctl.d", "systemd-sysctl.service", ""},
	{"/etc/multipath.conf", "multipathd.service", ""},
}

func within(name, place string) bool { return name == place || strings.HasPrefix(name, place+"/") }

// ResourceBehind names what the operator generates a file from, or "" for one of its fixed templates.
func ResourceBehind(name string, source *Config) string {
	for _, known := range knownPaths {
		if within(name, known.path) && known.resource != "" {
			return known.resource
		}
	}
	return Origin(source.Name)
}

// ServicesUsing guesses which units would have to restart to notice that files have changed.
func ServicesUsing(names []string, config *ignition.Config, policy Policy) []string {
	services := []string{}
	for _, name := range names {
		if unit, isUnit := strings.CutPrefix(name, ondisk.UnitDir+"/"); isUnit {
			unit, _, _ = strings.Cut(unit, ".d/")
			services = append(services, path.Base(unit))
		}
		for _, known := range knownPaths {
			if within(name, known.path) {
				services = append(services, strings.Fields(known.service)...)
				break
			}
		}
		for _, rule := range policy.Files {
			for _, action := range rule.Actions {
				if _, service, named := strings.Cut(ActionName(action), ":"); named && within(name, rule.Path) {
					services = append(services, service)
				}
			}
		}
		for _, unit := range config.Units() {
			inDropin := slices.ContainsFunc(unit.Dropins, func(d ignition.Dropin) bool { return strings.Contains(d.Contents, name) })
			if inDropin || strings.Contains(unit.Contents, name) {
				services = append(services, unit.Name)
			}
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}
