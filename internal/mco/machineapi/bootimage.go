package machineapi

import (
	"encoding/json"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
)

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
