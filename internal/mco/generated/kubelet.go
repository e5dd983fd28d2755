package generated

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dario.cat/mergo"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubelet "k8s.io/kubelet/config/v1beta1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

const (
	loggingPath   = "/etc/systemd/system/kubelet.service.d/20-logging.conf"
	settingsField = "spec.kubeletConfig"
)

var kubeletController = controller{mco.KindKubeletConfig, "kubelet", generateKubelet}

func generateKubelet(p *predictor, object *mco.Object, pool *mco.Pool) (made output, err error) {
	spec := mco.SpecOf[mcfgv1.KubeletConfigSpec](object)
	written, remarks := p.knownSettings(spec)
	var wanted kubelet.KubeletConfiguration
	if err := json.Unmarshal(encode(written), &wanted); err != nil {
		return made, rejectf(settingsField, "the operator cannot read it: %s", strings.TrimPrefix(err.Error(), "json: "))
	} else if err := p.validateKubelet(spec, written, &wanted, pool); err != nil {
		return made, err
	}
	base, err := p.kubeletBase(pool.Name)
	if err != nil {
		return made, err
	}
	made.files = sizingFile(spec.AutoSizingReserved, wanted.SystemReserved)
	if spec.LogLevel != nil {
		made.files = append(made.files, file{loggingPath, fmt.Appendf(nil, "[Service]\nEnvironment=\"KUBELET_LOG_LEVEL=%d\"\n", *spec.LogLevel)})
	}
	merged := base.typed.DeepCopy()
	if spec.TLSSecurityProfile != nil {
		merged.TLSMinVersion, merged.TLSCipherSuites = tlsSettings(spec.TLSSecurityProfile)
		if p.before("4.23") {
			made.guess = "the ciphers of a TLS profile differ between releases"
		}
	}
	if err := p.mergeKubelet(merged, &wanted, written); err != nil {
		return made, err
	}
	contents, result := base.with(merged)
	made.files = append(made.files, file{lint.KubeletPath, contents})
	made.guess = cmp.Or(base.guess, made.guess)
	if len(remarks) > 0 {
		made.guess = cmp.Or(made.guess, p.newerRelease())
	}
	made.remarks = append(remarks, ignoredValues(settingsField, written, result)...)
	read := lint.KubeletFiles{Settings: [][]byte{encode(result)}, ReadsSystemReserved: !p.before("4.23")}
	if i := slices.IndexFunc(made.files, func(f file) bool { return f.path == lint.SizingPath }); i >= 0 {
		read.Sizing = made.files[i].contents
	}
	for _, refusal := range read.Refusals() {
		made.refused = append(made.refused, remark{refusal.Failure().ID, settingsField, refusal.Failure().Message})
	}
	return made, nil
}

func (p *predictor) validateKubelet(spec mcfgv1.KubeletConfigSpec, written settings, wanted *kubelet.KubeletConfiguration, pool *mco.Pool) error {
	lowestLevel := int32(0)
	if p.before("4.22") {
		lowestLevel = 1
	}
	if level := spec.LogLevel; level != nil && (*level < lowestLevel || *level > 10) {
		return rejectf("spec.logLevel", "it must be from %d to 10", lowestLevel)
	}
	_, namesPodPath := written["staticPodPath"]
	for _, forbidden := range []struct {
		field string
		isSet bool
	}{
		{"cgroupDriver", wanted.CgroupDriver != ""},
		{"clusterDNS", len(wanted.ClusterDNS) > 0},
		{"clusterDomain", wanted.ClusterDomain != ""},
		{"featureGates", len(wanted.FeatureGates) > 0},
		{"staticPodPath", wanted.StaticPodPath != "" || (namesPodPath && !p.before("4.23") && runsControlPlane(pool))},
		{"failSwapOn", wanted.FailSwapOn != nil && !p.before("4.21")},
		{"memorySwap.swapBehavior", wanted.MemorySwap.SwapBehavior != "" && !p.before("4.21")},
	} {
		if forbidden.isSet {
			return rejectf(settingsField+"."+forbidden.field, "the operator does not allow %s to be set; remove it", forbidden.field)
		}
	}
	if len(wanted.SystemReserved) > 0 && spec.AutoSizingReserved != nil && *spec.AutoSizingReserved {
		return rejectf("spec.autoSizingReserved", "it cannot be true beside systemReserved; remove one of them")
	}
	return nil
}

func runsControlPlane(pool *mco.Pool) bool {
	selector, master := cmp.Or(pool.Spec.NodeSelector, &metav1.LabelSelector{}), mco.RoleLabel(mco.MasterPool)
	_, byLabel := selector.MatchLabels[master]
	return templateRole(pool.Name) != mco.WorkerPool || byLabel || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		return r.Key == master && (r.Operator == metav1.LabelSelectorOpExists || r.Operator == metav1.LabelSelectorOpIn)
	})
}

// sizingFile takes three of the reservations out of the map, since a node reads them from this file.
func sizingFile(automatic *bool, reserved map[string]string) []file {
	count := len(reserved)
	values := fmt.Sprintf("SYSTEM_RESERVED_MEMORY=%s\nSYSTEM_RESERVED_CPU=%s\nSYSTEM_RESERVED_ES=%s\n",
		cmp.Or(reserved["memory"], "1Gi"), cmp.Or(reserved["cpu"], "500m"), cmp.Or(reserved["ephemeral-storage"], "1Gi"))
	for _, resource := range []string{"memory", "cpu", "ephemeral-storage"} {
		delete(reserved, resource)
	}
	byHand := len(reserved) < count
	if !byHand && automatic == nil {
		return nil
	}
	return []file{{lint.SizingPath, fmt.Appendf(nil, "NODE_SIZING_ENABLED=%t\n%s", !byHand && *automatic, values)}}
}

func (p *predictor) mergeKubelet(merged, wanted *kubelet.KubeletConfiguration, written settings) error {
	if written["protectKernelDefaults"] == false && !p.before("4.13") {
		merged.ProtectKernelDefaults = false
	}
	// The operator merges with this library, whose idea of an empty value decides what is ignored.
	wanted.TypeMeta = metav1.TypeMeta{}
	if err := mergo.Merge(merged, wanted, mergo.WithOverride); err != nil || p.before("4.22") {
		return err
	}
	forSystem := func(key string) bool { return key == "system-reserved" || key == "system-reserved-compressible" }
	if wanted.SystemReservedCgroup == "" && len(wanted.EnforceNodeAllocatable) > 0 && !slices.ContainsFunc(wanted.EnforceNodeAllocatable, forSystem) {
		merged.SystemReservedCgroup = ""
	}
	differs := func(c *kubelet.KubeletConfiguration) bool {
		return c.SystemReservedCgroup != "" && c.SystemCgroups != "" && c.SystemReservedCgroup != c.SystemCgroups
	}
	if merged.ReservedSystemCPUs != "" {
		merged.SystemReservedCgroup = ""
		merged.EnforceNodeAllocatable = slices.DeleteFunc(merged.EnforceNodeAllocatable, forSystem)
		if !slices.Contains(merged.EnforceNodeAllocatable, "pods") {
			merged.EnforceNodeAllocatable = slices.Insert(merged.EnforceNodeAllocatable, 0, "pods")
		}
	}
	if differs(wanted) || differs(merged) {
		return rejectf(settingsField, "systemReservedCgroup must be the same as systemCgroups, which would be %s", merged.SystemCgroups)
	}
	return nil
}
