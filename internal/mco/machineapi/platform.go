package machineapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Platform is what differs between providers.
type Platform struct {
	Name string
	// UserDataLimit is in bytes before any encoding, and 0 where only that of a Secret applies.
	UserDataLimit int
	// EphemeralDisks are patterns of the links to disks that a stop blanks.
	EphemeralDisks []string

	typeField string
}

var platforms = map[string]Platform{
	"AWSMachineProviderConfig": {"AWS", 16 << 10, []string{"/dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_*"}, "instanceType"},
	// Azure's temporary disk comes formatted, so it is never taken.
	"AzureMachineProviderSpec":     {"Azure", 64<<10 - 1, []string{"/dev/disk/by-id/nvme-Microsoft_NVMe_Direct_Disk_*"}, "vmSize"},
	"GCPMachineProviderSpec":       {"GCP", 256 << 10, []string{"/dev/disk/by-id/google-local-nvme-ssd-*", "/dev/disk/by-id/google-local-ssd-*"}, "machineType"},
	"OpenstackProviderSpec":        {"OpenStack", (64<<10 - 1) / 4 * 3, nil, "flavor"},
	"IBMCloudMachineProviderSpec":  {"IBM Cloud", 64_000, nil, "profile"},
	"PowerVSMachineProviderConfig": {"PowerVS", 63 << 10 / 4 * 3, nil, "systemType"},
	"NutanixMachineProviderConfig": {"Nutanix", 32 << 10 / 4 * 3, nil, ""},
	"BareMetalMachineProviderSpec": {"bare metal", 0, nil, ""},
	// In base64, it shares a VMX file of 1 MiB with the machine's other settings.
	"VSphereMachineProviderSpec": {"vSphere", 512 << 10, nil, ""},
}

func providerField(names ...string) []string { return slices.Concat(providerPath, names) }

// PlatformOf goes by the kind of a MachineSet's providerSpec.
func PlatformOf(set *unstructured.Unstructured) Platform {
	kind, _, _ := unstructured.NestedString(set.Object, providerField("kind")...)
	if platform, known := platforms[kind]; known {
		return platform
	}
	return Platform{Name: fmt.Sprintf("the platform %q", kind)}
}

// CheckUserData fails if the provider would refuse it for its size.
func (p Platform) CheckUserData(userData []byte) error {
	if p.UserDataLimit > 0 && len(userData) > p.UserDataLimit {
		return fmt.Errorf("the user-data would be %d bytes, and %s takes %d; %s", len(userData), p.Name, p.UserDataLimit, shrinkAdvice)
	}
	return nil
}

const shrinkAdvice = "put large files in a pool of their own, with -f of the pool create command"

// rotationRoom holds two more certificates, each of which is about 1.6 KiB as PEM in a data URL.
const rotationRoom = 4 << 10

// CheckRotationRoom fails if user-data that fits now might not once CA rotation has put the bundle of old and new CAs in it.
func (p Platform) CheckRotationRoom(userData []byte) error {
	if room := p.UserDataLimit - len(userData); p.UserDataLimit > 0 && room >= 0 && room < rotationRoom {
		return fmt.Errorf("the user-data would be %d bytes of the %d that %s takes, and CA rotation can add %d, after which no machine could be created; %s",
			len(userData), p.UserDataLimit, p.Name, rotationRoom, shrinkAdvice)
	}
	return nil
}

// AllEphemeralDisks is for machines whose platform is not known.
func AllEphemeralDisks() (patterns []string) {
	for _, platform := range platforms {
		patterns = append(patterns, platform.EphemeralDisks...)
	}
	slices.Sort(patterns)
	return patterns
}

// Size is how large a machine is. A field that is zero stays as it is.
type Size struct {
	InstanceType    string
	CPUs, MemoryMiB int64
}

func resize(set *unstructured.Unstructured, size Size) error {
	platform, fields := PlatformOf(set), map[string]any{}
	if size.InstanceType != "" && platform.typeField == "" {
		return fmt.Errorf("%s has no instance types; on vSphere and Nutanix use --cpus and --memory, and otherwise drop --instance-type", platform.Name)
	} else if size.InstanceType != "" {
		fields[platform.typeField] = size.InstanceType
	}
	perSocket := func(field string) int64 {
		cores, _, _ := unstructured.NestedInt64(set.Object, providerField(field)...)
		return max(cores, 1)
	}
	var cpus, memory map[string]any
	switch platform.Name {
	case "vSphere":
		if cpus, memory = (map[string]any{"numCPUs": size.CPUs}), (map[string]any{"memoryMiB": size.MemoryMiB}); size.CPUs%perSocket("numCoresPerSocket") != 0 {
			cpus["numCoresPerSocket"] = size.CPUs
		}
	case "Nutanix":
		cpus, memory = map[string]any{"vcpuSockets": size.CPUs / perSocket("vcpusPerSocket")}, map[string]any{"memorySize": fmt.Sprint(size.MemoryMiB, "Mi")}
		if size.CPUs%perSocket("vcpusPerSocket") != 0 {
			cpus = map[string]any{"vcpuSockets": size.CPUs, "vcpusPerSocket": int64(1)}
		}
	case "PowerVS":
		if cpus, memory = (map[string]any{"processors": size.CPUs}), (map[string]any{"memoryGiB": size.MemoryMiB >> 10}); size.MemoryMiB%1024 != 0 {
			return errors.New("PowerVS takes --memory in whole Gi")
		}
	default:
		if size.CPUs+size.MemoryMiB > 0 {
			return fmt.Errorf("%s does not size machines by --cpus and --memory%s", platform.Name, map[bool]string{true: "; use --instance-type"}[platform.typeField != ""])
		}
	}
	var err error
	for _, group := range []struct {
		given  bool
		fields map[string]any
	}{{true, fields}, {size.CPUs > 0, cpus}, {size.MemoryMiB > 0, memory}} {
		for name, value := range group.fields {
			if group.given {
				err = errors.Join(err, unstructured.SetNestedField(set.Object, value, providerField(name)...))
			}
		}
	}
	return err
}

// Zone is "" where the platform has none.
func Zone(set *unstructured.Unstructured) string {
	for _, field := range []string{"placement.availabilityZone", "zone", "availabilityZone"} {
		if zone, _, _ := unstructured.NestedString(set.Object, providerField(strings.Split(field, ".")...)...); zone != "" {
			return zone
		}
	}
	return ""
}
