package userdata

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// fragment is an Ignition config of --include. raw has the same bytes however the file was laid out.
type fragment struct {
	*ignition.Config
	raw []byte
	// noOverwrite lists the files that fail a first boot if the OS has them already.
	noOverwrite []string
}

func (w *workflow) readFragments() (fragments []fragment, err error) {
	files, err := manifest.Load(w.Include, w.Stdin)
	if err != nil {
		return nil, fmt.Errorf("--include: %w", err)
	}
	for _, object := range slices.Concat(files.Objects, files.Nameless) {
		fragment, err := fragmentOf(object, newPoolCommand(w.Advice(), w.MachineSet))
		if err != nil {
			return nil, fmt.Errorf("--include %s: %w", object.Where(""), err)
		}
		for _, path := range fragment.noOverwrite {
			w.Warnf("%s does not set overwrite, so a first boot fails if the OS has that file.", path)
		}
		fragments = append(fragments, fragment)
	}
	return fragments, nil
}

func newPoolCommand(client advice.Client, set string) advice.Command {
	return client.MCO("pool create NAME -f FILE --from-machineset {name}", set)
}

func fragmentOf(object manifest.Object, newPool advice.Command) (f fragment, err error) {
	raw := object.JSON
	switch object.GroupKind {
	case manifest.Ignition:
	case manifest.Butane:
		return f, fmt.Errorf("convert it first, with %s", advice.Local("butane FILE"))
	case cluster.Configs.GroupKind():
		config, err := cluster.Decode[mco.Config](object)
		if err != nil {
			return f, err
		} else if !equality.Semantic.DeepEqual(config.Spec, mcfgv1.MachineConfigSpec{Config: config.Spec.Config}) {
			return f, fmt.Errorf("only spec.config can go in user-data; kernel arguments, extensions and the like need a pool, from %s", newPool)
		}
		raw = config.Spec.Config.Raw
	default:
		return f, fmt.Errorf("it holds a %s, and not an Ignition config or a MachineConfig", object.Kind)
	}
	if f.Config, err = ignition.Parse(raw); err != nil {
		return f, err
	} else if f.Version() < "3" {
		return f, errors.New("it needs an ignition.version of 3.0.0 or later")
	} else if problems := f.Warnings(); len(problems) > 0 {
		return f, fmt.Errorf("a first boot would ignore part of it: %s", problems[0])
	}
	var tree map[string]any
	if err := json.Unmarshal(raw, &tree); err != nil {
		return f, err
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
			f.noOverwrite = append(f.noOverwrite, fmt.Sprint(file["path"]))
		} else {
			file["overwrite"] = true
		}
	}
	f.raw, err = json.Marshal(tree)
	return f, err
}

// flawsOf keeps to what Ignition fails on. The daemon, which can do less, never sees a fragment.
func flawsOf(fragments []fragment) (flaws preflight.Configs) {
	for _, fragment := range fragments {
		config := &mco.Config{}
		config.Spec.Config.Raw = fragment.raw
		flaws.Add(nil, config)
	}
	flaws.Failures = slices.DeleteFunc(flaws.Failures, func(failure lint.Warning) bool {
		return !slices.Contains([]string{"read-only-path", "unwritable-path", "undecodable-file"}, failure.ID)
	})
	return flaws
}
