package generated

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const (
	storagePath  = "/etc/containers/storage.conf"
	dropinPrefix = "/etc/crio/crio.conf.d/01-ctrcfg-"
	runtimeField = "spec.containerRuntimeConfig"
)

var runtimeController = controller{mco.KindRuntimeConfig, "containerruntime", generateRuntime}

func runtimeSettings(object *mco.Object) *mcfgv1.ContainerRuntimeConfiguration {
	return cmp.Or(mco.SpecOf[mcfgv1.ContainerRuntimeConfigSpec](object).ContainerRuntimeConfig, &mcfgv1.ContainerRuntimeConfiguration{})
}

// stores holds the paths of the additional stores.
type stores struct{ layers, images, artifacts []string }

func storesOf(wanted *mcfgv1.ContainerRuntimeConfiguration) (s stores) {
	for _, store := range wanted.AdditionalLayerStores {
		s.layers = append(s.layers, string(store.Path))
	}
	for _, store := range wanted.AdditionalImageStores {
		s.images = append(s.images, string(store.Path))
	}
	for _, store := range wanted.AdditionalArtifactStores {
		s.artifacts = append(s.artifacts, string(store.Path))
	}
	return s
}

func (s stores) all() []string { return slices.Concat(s.layers, s.images, s.artifacts) }

func generateRuntime(p *predictor, object *mco.Object, pool *mco.Pool) (made output, err error) {
	wanted := runtimeSettings(object)
	extra := storesOf(wanted)
	if len(extra.all()) > 0 && p.before("4.22") {
		extra = stores{}
		made.remarks = []remark{{"unknown-field", runtimeField, "additional stores came with 4.22, so this release drops them"}}
	} else if len(extra.all()) > 0 {
		made.guess = "additional stores are behind a feature gate, which is taken to be on"
	}
	if err := validateRuntime(wanted, extra); err != nil {
		return made, err
	}
	if size := wanted.OverlaySize; (size != nil && !size.IsZero()) || len(extra.layers)+len(extra.images) > 0 {
		contents, err := p.storageConf(pool.Name, wanted, extra)
		if err != nil {
			return made, err
		}
		made.files = []file{{storagePath, contents}}
		if p.before("4.20") {
			made.guess = "before 4.20 the operator spells storage.conf in other ways"
		}
	}
	dropin := func(field, key string, value any) {
		type table = map[string]any
		made.files = append(made.files, file{dropinPrefix + field, toTOML(table{"crio": table{"runtime": table{key: value}}})})
	}
	if wanted.LogLevel != "" {
		dropin("logLevel", "log_level", wanted.LogLevel)
	}
	if wanted.PidsLimit != nil {
		dropin("pidsLimit", "pids_limit", *wanted.PidsLimit)
	}
	if wanted.LogSizeMax != nil && wanted.LogSizeMax.Value() != 0 {
		dropin("logSizeMax", "log_size_max", wanted.LogSizeMax.Value())
	}
	if wanted.DefaultRuntime != "" {
		dropin("defaultRuntime", "default_runtime", string(wanted.DefaultRuntime))
	}
	if len(extra.artifacts) > 0 {
		dropin("additionalArtifactStores", "additional_artifact_stores", extra.artifacts)
	}
	return made, nil
}

var (
	logLevels = []string{"fatal", "panic", "error", "warn", "info", "debug", "trace"}
	storePath = regexp.MustCompile(`^(/[\w.-]+)+/?$`)
)

func validateRuntime(wanted *mcfgv1.ContainerRuntimeConfiguration, extra stores) error {
	const fewestPids, smallestLog = 20, 8192
	switch {
	case wanted.PidsLimit != nil && *wanted.PidsLimit != 0 && *wanted.PidsLimit < fewestPids:
		return rejectf(runtimeField+".pidsLimit", "it must be 0, or at least %d", fewestPids)
	case wanted.LogSizeMax != nil && wanted.LogSizeMax.Value() > 0 && wanted.LogSizeMax.Value() <= smallestLog:
		return rejectf(runtimeField+".logSizeMax", "it must be more than %d bytes", smallestLog)
	case wanted.OverlaySize != nil && wanted.OverlaySize.Value() < 0:
		return rejectf(runtimeField+".overlaySize", "it cannot be negative")
	case wanted.LogLevel != "" && !slices.Contains(logLevels, wanted.LogLevel):
		return rejectf(runtimeField+".logLevel", "it must be one of %s", strings.Join(logLevels, ", "))
	case !slices.Contains([]mcfgv1.ContainerRuntimeDefaultRuntime{"", "crun", "runc"}, wanted.DefaultRuntime):
		return rejectf(runtimeField+".defaultRuntime", "it must be crun or runc")
	}
	for _, path := range extra.all() {
		if !storePath.MatchString(path) {
			return rejectf(runtimeField, "the store %q must be an absolute path of letters, digits and ._-", path)
		}
	}
	return nil
}

// storageFile has the keys of the operator's template and those that it always writes, in its order.
type storageFile struct {
	Storage struct {
		Driver    string `toml:"driver"`
		RunRoot   string `toml:"runroot"`
		GraphRoot string `toml:"graphroot"`
		Options   struct {
			ImageStores []string          `toml:"additionalimagestores,omitempty"`
			LayerStores []string          `toml:"additionallayerstores,omitempty"`
			Size        string            `toml:"size,omitempty"`
			ForceMask   uint32            `toml:"force_mask"`
			MinUserns   uint32            `toml:"auto-userns-min-size"`
			MaxUserns   uint32            `toml:"auto-userns-max-size"`
			Overlay     overlayOptions    `toml:"overlay,omitempty"`
			PullOptions map[string]string `toml:"pull_options,omitempty"`
		} `toml:"options"`
	} `toml:"storage"`
}

type overlayOptions struct {
	MountOptions  string `toml:"mountopt,omitempty"`
	Size          string `toml:"size,omitempty"`
	SkipMountHome string `toml:"skip_mount_home,omitempty"`
}

func (p *predictor) storageConf(pool string, wanted *mcfgv1.ContainerRuntimeConfiguration, extra stores) ([]byte, error) {
	base, err := p.template("00-%s", pool, storagePath)
	if err != nil {
		return nil, err
	}
	var conf storageFile
	if err := mco.ReadTOML(base, &conf); err != nil {
		return nil, fmt.Errorf("the %s that the operator starts from does not parse: %w", storagePath, err)
	}
	options := &conf.Storage.Options
	if wanted.OverlaySize != nil && !wanted.OverlaySize.IsZero() {
		options.Size = wanted.OverlaySize.String()
	}
	if len(extra.images) > 0 {
		options.ImageStores = extra.images
	}
	if len(extra.layers) > 0 {
		options.LayerStores = nil
	}
	for _, path := range extra.layers {
		options.LayerStores = append(options.LayerStores, path+":ref")
	}
	return toTOML(conf), nil
}
