package lint

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/resource"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/component-helpers/node/util/sysctl"
	kubelet "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"
)

const (
	// KubeletPath is the file that every KubeletConfig writes whole.
	KubeletPath = "/etc/kubernetes/kubelet.conf"
	// SizingPath holds three of the kubelet's systemReserved.
	SizingPath = "/etc/node-sizing-enabled.env"

	kubeletDropIns = "/etc/openshift/kubelet.conf.d"
)

// KubeletFiles is what a kubelet reads.
type KubeletFiles struct {
	// Settings are kubelet.conf and then its drop-ins, as JSON.
	Settings [][]byte
	// Sizing is the file at SizingPath.
	Sizing []byte
	// ReadsSystemReserved is unset where a flag of the unit replaces that setting, as before 4.23.
	ReadsSystemReserved bool
}

// Refusals has the rules that hold in every release from 4.12, on any hardware.
func (files KubeletFiles) Refusals() []Refusal {
	merged := []byte("{}")
	for _, settings := range files.Settings {
		if patched, err := jsonpatch.MergePatch(merged, settings); err == nil {
			merged = patched
		}
	}
	var found refusals
	var c kubelet.KubeletConfiguration
	if number := HugeNumber(merged); number != "" {
		found.when(true, "is out of range", "%s", number)
		return found
	} else if kjson.Unmarshal(merged, &c) != nil {
		found.when(true, "have a value of the wrong type", "its settings")
		return found
	}
	if !files.ReadsSystemReserved {
		c.SystemReserved = nil
	}
	found.inEviction(&c)
	found.inReservations(&c, string(files.Sizing))
	found.inPolicies(&c)
	found.inLimits(&c)
	return found
}

type refusals []Refusal

func (r *refusals) when(refused bool, why, setting string, args ...any) {
	if refused {
		*r = append(*r, Refusal{"the kubelet", fmt.Sprintf(setting, args...), why})
	}
}

// unlessAmong leaves an empty value to the kubelet's default.
func (r *refusals) unlessAmong(allowed []string, field, value string) {
	r.when(value != "" && !slices.Contains(allowed, value), "is not one of "+strings.Join(allowed, ", "), "%s: %s", field, value)
}

func (r *refusals) unlessQuantity(leastSign int, field, value string) {
	if HugeNumber([]byte(value)) != "" {
		r.when(true, "is out of range", "%s: %s", field, value)
		return
	}
	quantity, err := resource.ParseQuantity(value)
	r.when(err != nil, "is not a quantity such as 500Mi", "%s: %s", field, value)
	r.when(err == nil && quantity.Sign() < leastSign, "is not above zero", "%s: %s", field, value)
}

// HugeNumber finds a value such as 1e-999999999, alone or in JSON. Kubernetes' parser of quantities does not return from one.
func HugeNumber(text []byte) string {
	if match := hugeNumber.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

var (
	hugeNumber = regexp.MustCompile(`(?:^|["\s]|":)([-+]?[\d.]+[eE][-+]?0*[1-9]\d{3,})(?:$|[",}\s])`)
	cpuList    = regexp.MustCompile(`^\d+(-\d+)?(,\d+(-\d+)?)*$`)
	signals    = []string{"memory.available", "allocatableMemory.available", "nodefs.available", "nodefs.inodesFree",
		"imagefs.available", "imagefs.inodesFree", "containerfs.available", "containerfs.inodesFree", "pid.available"}
)

func (r *refusals) inEviction(c *kubelet.KubeletConfiguration) {
	each := func(field string, values map[string]string, judge func(signal, setting, value string)) {
		for _, signal := range slices.Sorted(maps.Keys(values)) {
			r.unlessAmong(signals, field, signal)
			judge(signal, field+" "+signal, values[signal])
		}
	}
	amount := func(setting, value string, leastSign int, fits func(percent float64) bool) {
		if !strings.HasSuffix(value, "%") {
			r.unlessQuantity(leastSign, setting, value)
			return
		}
		percent, err := strconv.ParseFloat(strings.TrimRight(value, "%"), 32)
		r.when(err != nil || !fits(percent), "is not a percentage that it takes", "%s: %s", setting, value)
	}
	threshold := func(_, setting, value string) {
		amount(setting, value, 1, func(percent float64) bool { return percent >= 0 && percent <= 100 })
	}
	each("evictionHard", c.EvictionHard, threshold)
	each("evictionSoft", c.EvictionSoft, func(signal, setting, value string) {
		threshold(signal, setting, value)
		_, hasGrace := c.EvictionSoftGracePeriod[signal]
		turnedOff := value == "0%" || value == "100%"
		r.when(!hasGrace && !turnedOff, "lacks its evictionSoftGracePeriod", "%s", setting)
	})
	each("evictionSoftGracePeriod", c.EvictionSoftGracePeriod, func(_, setting, value string) {
		period, err := time.ParseDuration(value)
		r.when(err != nil || period < 0, "is not a duration such as 1m30s", "%s: %s", setting, value)
	})
	each("evictionMinimumReclaim", c.EvictionMinimumReclaim, func(_, setting, value string) {
		amount(setting, value, 0, func(percent float64) bool { return percent > 0 })
	})
}

func (r *refusals) inReservations(c *kubelet.KubeletConfiguration, sizing string) {
	reserve := func(field, name, value string) {
		r.unlessAmong([]string{"cpu", "memory", "ephemeral-storage", "pid"}, field, name)
		// The kubelet drops a reservation of CPU beside a list of CPUs.
		if name != "cpu" || c.ReservedSystemCPUs == "" {
			r.unlessQuantity(0, field+" "+name, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.KubeReserved)) {
		reserve("kubeReserved", name, c.KubeReserved[name])
	}
	for _, name := range slices.Sorted(maps.Keys(c.SystemReserved)) {
		// The node's sizing sets these three.
		if name != "cpu" && name != "memory" && name != "ephemeral-storage" {
			reserve("systemReserved", name, c.SystemReserved[name])
		}
	}
	variables := map[string]string{}
	for line := range strings.Lines(sizing) {
		name, value, _ := strings.Cut(line, "=")
		variables[strings.TrimSpace(name)] = strings.Trim(value, " \t\r\n\"'")
	}
	for _, pair := range [][2]string{{"cpu", "CPU"}, {"memory", "MEMORY"}, {"ephemeral-storage", "ES"}} {
		if value := variables["SYSTEM_RESERVED_"+pair[1]]; value != "" && variables["NODE_SIZING_ENABLED"] == "false" {
			reserve("systemReserved", pair[0], value)
		}
	}
	if cpus := c.ReservedSystemCPUs; cpus != "" {
		r.when(!cpuList.MatchString(cpus), "is not a list such as 0-1,4", "reservedSystemCPUs: %s", cpus)
		r.when(c.SystemReservedCgroup+c.KubeReservedCgroup != "", "cannot stand beside systemReservedCgroup or kubeReservedCgroup", "reservedSystemCPUs")
	}
	for _, enforced := range c.EnforceNodeAllocatable {
		kind := strings.TrimSuffix(enforced, "-compressible")
		r.unlessAmong([]string{"pods", "none", "system-reserved", "kube-reserved"}, "enforceNodeAllocatable", kind)
		r.when(kind == "system-reserved" && c.SystemReservedCgroup == "", "needs systemReservedCgroup", "enforceNodeAllocatable: %s", enforced)
		r.when(kind == "kube-reserved" && c.KubeReservedCgroup == "", "needs kubeReservedCgroup", "enforceNodeAllocatable: %s", enforced)
	}
}

func (r *refusals) inPolicies(c *kubelet.KubeletConfiguration) {
	r.unlessAmong([]string{"none", "static"}, "cpuManagerPolicy", c.CPUManagerPolicy)
	r.unlessAmong([]string{"None", "Static"}, "memoryManagerPolicy", c.MemoryManagerPolicy)
	r.when(c.MemoryManagerPolicy == "Static" && len(c.ReservedMemory) == 0, "needs reservedMemory", "memoryManagerPolicy: Static")
	r.unlessAmong([]string{"none", "best-effort", "restricted", "single-numa-node"}, "topologyManagerPolicy", c.TopologyManagerPolicy)
	r.unlessAmong([]string{"container", "pod"}, "topologyManagerScope", c.TopologyManagerScope)
	for _, name := range c.AllowedUnsafeSysctls {
		namespace, _, _ := sysctl.GetNamespace(name)
		r.when(namespace == sysctl.UnknownNamespace, "is a sysctl of the whole node and not of a pod", "allowedUnsafeSysctls: %s", name)
	}
}

func (r *refusals) inLimits(c *kubelet.KubeletConfiguration) {
	low, high := ptr.Deref(c.ImageGCLowThresholdPercent, 80), ptr.Deref(c.ImageGCHighThresholdPercent, 85)
	r.when(low < 0, "is below 0", "imageGCLowThresholdPercent: %d", low)
	r.when(high > 100, "is above 100", "imageGCHighThresholdPercent: %d", high)
	r.when(high <= low, fmt.Sprintf("is not above the imageGCLowThresholdPercent of %d", low), "imageGCHighThresholdPercent: %d", high)
	oldest, youngest := c.ImageMaximumGCAge.Duration, cmp.Or(c.ImageMinimumGCAge.Duration, 2*time.Minute)
	r.when(oldest != 0 && oldest <= youngest, "is not above the imageMinimumGCAge of "+youngest.String(), "imageMaximumGCAge: %s", oldest)
	if c.ContainerLogMaxSize != "" {
		r.unlessQuantity(-1, "containerLogMaxSize", c.ContainerLogMaxSize)
	}
	files := ptr.Deref(c.ContainerLogMaxFiles, 5)
	r.when(files < 2, "is below 2", "containerLogMaxFiles: %d", files)
	r.when(c.MaxPods < 0, "is below 0", "maxPods: %d", c.MaxPods)
	critical := c.ShutdownGracePeriodCriticalPods.Duration
	r.when(critical > c.ShutdownGracePeriod.Duration, "is longer than shutdownGracePeriod", "shutdownGracePeriodCriticalPods: %s", critical)
	pulls := ptr.Deref(c.MaxParallelImagePulls, 1)
	r.when(pulls < 1, "is below 1", "maxParallelImagePulls: %d", pulls)
	r.when(pulls > 1 && ptr.Deref(c.SerializeImagePulls, false), "cannot stand beside serializeImagePulls: true", "maxParallelImagePulls: %d", pulls)
}
