package resolve

import (
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// fromFile takes the one MachineConfig of a file, a node's copy of one, or a bare Ignition config.
func (f *Finder) fromFile(path string) (Found, error) {
	files, err := cluster.ConfigLoader(f.Stdin).Load([]string{path})
	if err != nil {
		return Found{}, err
	}
	var found []manifest.Object
	var names []string
	for _, object := range slices.Concat(files.Objects, files.Nameless) {
		if object.Kind == "" || object.Kind == cluster.Configs.Name || object.GroupKind == manifest.Ignition {
			found = append(found, object)
			names = append(names, object.Name)
		} else if object.GroupKind == manifest.Butane {
			return Found{}, fmt.Errorf("%s is a Butane file; convert it first, with %s", object.File, advice.Local("butane FILE"))
		}
	}
	switch {
	case len(found) == 0:
		return Found{}, fmt.Errorf("%s holds no MachineConfig", path)
	case len(found) > 1:
		return Found{}, fmt.Errorf("%[1]s holds %[2]d MachineConfigs (%[3]s); name one, with --offline %[1]s", path, len(found), mco.ListNames(names))
	}
	object, config := found[0], &mco.Config{}
	if object.GroupKind == manifest.Ignition {
		config.Name, config.Spec.Config.Raw = "ignition", object.JSON
	} else if config, err = cluster.Decode[mco.Config](object); err != nil {
		return Found{}, err
	}
	if _, err := config.Ignition(); err != nil {
		problem := mco.RenderProblems(config, "")[0]
		return Found{}, fmt.Errorf("%s: %s", object.Where(problem.Field), problem)
	}
	return Found{config, object.File}, nil
}
