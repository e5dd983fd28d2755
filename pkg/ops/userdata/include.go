package userdata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

func (w *workflow) readFragments() error {
	files, err := manifest.Load(w.Include, w.Stdin)
	if err != nil {
		return fmt.Errorf("--include: %w", err)
	}
	for _, object := range slices.Concat(files.Objects, files.Nameless) {
		fragment, err := w.fragmentOf(object)
		if err != nil {
			return fmt.Errorf("--include %s: %w", object.Where(""), err)
		}
		w.fragments = append(w.fragments, fragment)
	}
	return nil
}

// fragmentOf gives the same bytes however the file was laid out.
func (w *workflow) fragmentOf(object manifest.Object) ([]byte, error) {
	raw := object.JSON
	switch object.GroupKind {
	case manifest.Ignition:
	case manifest.Butane:
		return nil, fmt.Errorf("convert it first, with %s", advice.Local("butane FILE"))
	case cluster.Configs.GroupKind():
		config, err := cluster.Decode[mco.Config](object)
		if err != nil {
			return nil, err
		}
		if raw = config.Spec.Config.Raw; !equality.Semantic.DeepEqual(config.Spec, mcfgv1.MachineConfigSpec{Config: config.Spec.Config}) {
			return nil, fmt.Errorf("only spec.config can go in user-data; kernel arguments, extensions and the like need a pool, from %s", w.newPoolCommand())
		}
	default:
		return nil, fmt.Errorf("it holds a %s, and not an Ignition config or a MachineConfig", object.Kind)
	}
	config, err := ignition.Parse(raw)
	if err != nil {
		return nil, err
	} else if config.Version() < "3" {
		return nil, errors.New("it needs an ignition.version of 3.0.0 or later")
	} else if problems := config.Warnings(); len(problems) > 0 {
		return nil, fmt.Errorf("a first boot would pass over part of it: %s", problems[0])
	}
	var tree map[string]any
	if err := json.Unmarshal(raw, &tree); err != nil {
		return nil, err
	}
	storage, _ := tree["storage"].(map[string]any)
	files, _ := storage["files"].([]any)
	for _, entry := range files {
		file, _ := entry.(map[string]any)
		contents, _ := file["contents"].(map[string]any)
		// The operator would fill this in. Ignition does not, and fails a boot on a file that the OS has.
		if file["overwrite"] != nil || contents["source"] == nil {
			continue
		} else if object.GroupKind == manifest.Ignition {
			w.Warnf("%s does not set overwrite, so a first boot fails if the OS has that file.", file["path"])
		} else {
			file["overwrite"] = true
		}
	}
	return json.Marshal(tree)
}

func (w *workflow) newPoolCommand() advice.Command {
	return w.cluster.Advice.MCO("pool create NAME -f FILE --from-machineset {name}", w.MachineSet)
}

// checkFragments finds what would fail a first boot, or degrade the node after it.
func (w *workflow) checkFragments(ctx context.Context, set *machineSet) error {
	w.Warnf("What is included applies at first boot only. Running nodes never get it, and the operator neither checks nor updates it.")
	pointer, err := ignition.ParsePointer(w.result.UserData)
	if err != nil {
		return err
	}
	served, err := w.cluster.Config(ctx, w.snapshot, w.result.Config)
	var managed []ondisk.Entry
	if served != nil {
		managed, err = served.Entries()
	}
	if err != nil {
		return err
	}
	var overlaps, tooNew []error
	for _, fragment := range w.fragments {
		config, err := ignition.Parse(fragment)
		if err != nil {
			return err
		}
		release := machineapi.BootRelease(set.Unstructured)
		if reads, newest := machineapi.Reads(release, config.Version()); !reads {
			tooNew = append(tooNew, fmt.Errorf("the boot image of %s reads Ignition specs up to %s, and the fragment is in %s; lower its version", release, newest, config.Version()))
		} else if release == "" && config.Version() > pointer.Version() {
			tooNew = append(tooNew, fmt.Errorf("the boot image is only known to read Ignition spec %s, and the fragment is in %s; lower its version", pointer.Version(), config.Version()))
		}
		for _, path := range pathsOf(config) {
			if slices.ContainsFunc(managed, func(e ondisk.Entry) bool { return e.Path == path && (!e.EnablementOnly || e.Enabled != nil) }) {
				overlaps = append(overlaps, fmt.Errorf("%s belongs to pool/%s, so the node would be Degraded at once; use another path, or %s", path, w.Pool, w.newPoolCommand()))
			}
		}
	}
	if served == nil {
		overlaps = []error{fmt.Errorf("the pool's config is %w", cluster.ErrNotCaptured)}
	}
	w.Check("managed-paths", errors.Join(overlaps...))
	w.Check("boot-image", errors.Join(tooNew...))
	w.CheckConfigs(flawsOf(w.fragments))
	return nil
}

// flawsOf keeps to what Ignition fails on. The daemon, which can do less, never sees a fragment.
func flawsOf(fragments [][]byte) (failures, badCredentials []lint.Warning) {
	for _, fragment := range fragments {
		config := &mco.Config{}
		config.Spec.Config.Raw = fragment
		for _, failure := range lint.Failures(nil, config) {
			if slices.Contains([]string{"read-only-path", "unwritable-path", "undecodable-file"}, failure.ID) {
				failures = append(failures, failure)
			}
		}
		badCredentials = append(badCredentials, lint.BadCredentials(nil, config)...)
	}
	return failures, badCredentials
}

func pathsOf(config *ignition.Config) []string {
	paths := slices.Concat(config.Links(), config.Directories())
	for _, file := range config.Files() {
		paths = append(paths, file.Path)
	}
	for _, unit := range config.Units() {
		if unit.Contents != "" || unit.Mask != nil || unit.Enabled != nil {
			paths = append(paths, ondisk.UnitDir+"/"+unit.Name)
		}
		for _, dropin := range unit.Dropins {
			paths = append(paths, ondisk.UnitDir+"/"+unit.Name+".d/"+dropin.Name)
		}
	}
	return paths
}
