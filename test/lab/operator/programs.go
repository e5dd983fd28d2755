package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
)

// The operator's own programs, as its build names them.
const (
	DaemonProgram     = "machine-config-daemon"
	ControllerProgram = "machine-config-controller"
	ServerProgram     = "machine-config-server"
)

// The releases that the stand-in and the operator's own programs play. The second is that of openshift/api in go.mod.
const (
	standInRelease  = "4.21.0"
	ProgramsRelease = "5.0.0"
)

// Programs is a build of the operator.
type Programs struct {
	// Version is what the controller demands of the ControllerConfig's generated-by-version.
	Version string
}

// programCRDs are those that only the operator's own programs wait for. That of APIServer is left out,
// which keeps the template and kubelet config controllers from starting: their configs would not boot here.
var programCRDs = []string{
	"machineconfiguration/v1:0000_80_machine-config_01_pinnedimagesets",
	"machineconfiguration/v1:0000_80_machine-config_01_internalreleaseimages-SelfManagedHA",
	"machineconfiguration/v1:0000_80_machine-config_01_osimagestreams-SelfManagedHA",
	"config/v1:0000_10_config-operator_01_featuregates",
	"config/v1:0000_10_config-operator_01_clusterimagepolicies",
	"config/v1:0000_10_config-operator_01_imagepolicies",
	"config/v1:0000_10_config-operator_01_criocredentialproviderconfigs-SelfManagedHA",
	"config/v1:0000_10_config-operator_01_schedulers-SelfManagedHA-Default",
}

// ChooseRelease sets the versions of the stand-in, or of the programs in a folder.
func (c *Cluster) ChooseRelease(ctx context.Context, folder string) error {
	c.RenderDefaults = mco.RenderDefaults{
		Release: standInRelease, ControllerVersion: "lab",
		OSImage:         "registry.example.com/os@sha256:" + strings.Repeat("1", 64),
		ExtensionsImage: "registry.example.com/extensions@sha256:" + strings.Repeat("2", 64),
	}
	if folder == "" {
		return nil
	}
	// It prints "MachineConfigController VERSION-HASH".
	output, err := exec.CommandContext(ctx, filepath.Join(folder, ControllerProgram), "version").Output()
	if err != nil {
		return fmt.Errorf("%s version: %w", ControllerProgram, err)
	}
	_, stamp, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	dash := strings.LastIndex(stamp, "-")
	if dash < 0 || strings.Contains(stamp, "not-built-properly") {
		return fmt.Errorf("%s was built without its version and hash: it says %q", ControllerProgram, output)
	}
	c.Programs = &Programs{Version: stamp[:dash]}
	c.Release, c.ControllerVersion = ProgramsRelease, stamp[dash+1:]
	return nil
}

// featureGates is the default status of FeatureGate cluster, but for OSStreams, which needs a registry.
func featureGates(openshiftAPI, release string) (string, error) {
	path := filepath.Join(openshiftAPI, "payload-manifests/featuregates/featureGate-4-10-SelfManagedHA-Default.yaml")
	defaults, err := daemon.ReadJSON[configv1.FeatureGate](path)
	if defaults == nil {
		return "", errors.Join(errors.New("cannot read "+path), err)
	}
	gates, streams := &defaults.Status.FeatureGates[0], configv1.FeatureGateAttributes{Name: "OSStreams"}
	gates.Version = release
	gates.Enabled = slices.DeleteFunc(gates.Enabled, func(gate configv1.FeatureGateAttributes) bool { return gate == streams })
	gates.Disabled = append(gates.Disabled, streams)
	status, err := json.Marshal(defaults.Status)
	return string(status), err
}
