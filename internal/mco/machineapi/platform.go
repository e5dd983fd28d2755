package machineapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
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

const byID = "/dev/disk/by-id/"

var platforms = map[string]Platform{
	"AWSMachineProviderConfig": {"AWS", 16 << 10, []string{byID + "nvme-Amazon_EC2_NVMe_Instance_Storage_*"}, "instanceType"},
	// Azure's temporary disk comes formatted, so it is never taken.
	"AzureMachineProviderSpec":     {"Azure", 64<<10 - 1, []string{byID + "nvme-Microsoft_NVMe_Direct_Disk_*"}, "vmSize"},
	"GCPMachineProviderSpec":       {"GCP", 256 << 10, []string{byID + "google-local-nvme-ssd-*", byID + "google-local-ssd-*"}, "machineType"},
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

const shrinkAdvice = "put large files in a MachineConfig for a new pool, with pool create -f"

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

// resize sets the provider's own fields for the size.
func resize(set *unstructured.Unstructured, size Size) error {
	platform := PlatformOf(set)
	var problems []error
	write := func(field string, value any, given bool) {
		if given {
			problems = append(problems, unstructured.SetNestedField(set.Object, value, providerField(field)...))
		}
	}
	perSocket := func(field string) int64 {
		cores, _, _ := unstructured.NestedInt64(set.Object, providerField(field)...)
		return max(cores, 1)
	}
	hasCPUs, hasMemory := size.CPUs > 0, size.MemoryMiB > 0
	switch {
	case size.InstanceType != "" && platform.typeField == "":
		return fmt.Errorf("%s has no instance types; on vSphere and Nutanix use --cpus and --memory, and otherwise drop --instance-type", platform.Name)
	case platform.Name == "vSphere":
		write("numCPUs", size.CPUs, hasCPUs)
		write("numCoresPerSocket", size.CPUs, size.CPUs%perSocket("numCoresPerSocket") != 0)
		write("memoryMiB", size.MemoryMiB, hasMemory)
	case platform.Name == "Nutanix":
		// If the CPUs do not fill whole sockets, each gets its own.
		write("vcpusPerSocket", int64(1), size.CPUs%perSocket("vcpusPerSocket") != 0)
		write("vcpuSockets", size.CPUs/perSocket("vcpusPerSocket"), hasCPUs)
		write("memorySize", fmt.Sprint(size.MemoryMiB, "Mi"), hasMemory)
	case platform.Name == "PowerVS" && size.MemoryMiB%1024 != 0:
		return errors.New("PowerVS takes --memory in whole Gi")
	case platform.Name == "PowerVS":
		write("processors", size.CPUs, hasCPUs)
		write("memoryGiB", size.MemoryMiB>>10, hasMemory)
	case (hasCPUs || hasMemory) && platform.typeField != "":
		return fmt.Errorf("%s does not size machines by --cpus and --memory; use --instance-type", platform.Name)
	case hasCPUs || hasMemory:
		return fmt.Errorf("%s does not size machines by --cpus and --memory; drop those flags", platform.Name)
	}
	write(platform.typeField, size.InstanceType, size.InstanceType != "")
	return errors.Join(problems...)
}

// Zone is where a MachineSet makes its machines. It is "" where the platform has no zones.
func Zone(set *unstructured.Unstructured) string { return zoneAt(set.Object, providerPath...) }

// ZoneOf is Zone for one Machine, or for a MachineSet's template.
func ZoneOf(spec machinev1.MachineSpec) (string, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	return zoneAt(fields, "providerSpec", "value"), err
}

func zoneAt(object map[string]any, provider ...string) string {
	for _, field := range []string{"placement.availabilityZone", "zone", "availabilityZone"} {
		if zone, _, _ := unstructured.NestedString(object, slices.Concat(provider, strings.Split(field, "."))...); zone != "" {
			return zone
		}
	}
	return ""
}

// imageName matches rhcos-418-94-…, rhcos-4.12.3-… and, from 4.19, rhcos-9-6-…, which gives no minor.
var imageName = regexp.MustCompile(`rhcos-(?:4\.?(\d{1,2})|9[.-]\d+|10[.-]\d+)[.-]\d`)

// BootRelease reads the release of a MachineSet's boot image from the image's name, or is "".
func BootRelease(set *unstructured.Unstructured) string {
	provider, _, _ := unstructured.NestedFieldNoCopy(set.Object, providerPath...)
	text, _ := json.Marshal(provider)
	match := imageName.FindSubmatch(text)
	switch {
	case match == nil:
		return ""
	case len(match[1]) == 0:
		return "4.19"
	}
	return "4." + string(match[1])
}

// BootsPresentRelease reports a bare-metal MachineSet, whose hosts get the image of the cluster's own release.
func BootsPresentRelease(set *unstructured.Unstructured) bool {
	method, _, _ := unstructured.NestedString(set.Object, providerField("customDeploy", "method")...)
	return method == "install_coreos"
}

// bootSpecs gives the newest spec that the Ignition in a release's boot image reads.
var bootSpecs = []struct{ since, spec string }{{"4.19", "3.5"}, {"4.13", "3.4"}, {"4.9", "3.3"}, {"4.7", "3.2"}, {"4.6", "3.1"}, {"4.0", "2.3"}}

// Reads reports whether a release's boot image can read user-data of a spec,
// and the newest that it can. An unknown release reads anything.
func Reads(release, spec string) (reads bool, newest string) {
	parsed, err := version.ParseGeneric(release)
	if err != nil {
		return true, ""
	}
	for _, boot := range bootSpecs {
		if !parsed.LessThan(version.MustParseGeneric(boot.since)) {
			return strings.HasPrefix(spec, boot.spec[:2]) && spec[:min(len(spec), 3)] <= boot.spec, boot.spec
		}
	}
	return true, ""
}
