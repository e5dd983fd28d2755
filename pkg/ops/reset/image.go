package reset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// layered goes by the disk too, since the daemon does.
func (f *facts) layered() bool { return f.snapshot.Layered(f.pool.Name, f.node) || f.disk.image != "" }

// chooseImage names the layered image that goes with the target. It is "" for a node that has none and is to get none.
func chooseImage(f *facts) (string, error) {
	s, config, pool := f.snapshot, f.target.Name, f.snapshot.ImageOf(f.pool)
	built := s.ImagesOf(config)
	switch {
	case !f.layered() && f.toImage != "":
		return "", fmt.Errorf("pool/%s does not use image layering; drop --to-image", f.pool.Name)
	case !f.layered():
		return "", nil
	case !pool.Known:
		// Wrapped, a kind that the offline files lack would pass for a check that was not run.
		return "", fmt.Errorf("node/%s uses image layering, and the MachineOSConfigs and MachineOSBuilds could not be read (%v); offline, add the output of %s",
			f.node.Name, fmt.Sprint(s.LayeringUnread), s.Advice.Kube("get machineosconfigs,machineosbuilds -o yaml"))
	case pool.Config == nil:
		return "", leavesImageMode(f)
	case f.repeats() && f.earlier.Target == config && (f.toConfig != "" || f.pool.Spec.Paused):
		return f.earlier.Image, nil
	case f.toImage != "":
		if s.HasImage(f.toImage) && !slices.Contains(built, f.toImage) && f.node.Has() != (mco.System{Config: config, Image: f.toImage}) {
			return "", fmt.Errorf("that image was built for another config than %s; %s lists the builds", config, s.Advice.Kube("get machineosbuilds -o yaml"))
		}
		return f.toImage, nil
	case f.toConfig != Previous && !f.pool.Spec.Paused && config == f.pool.Spec.Configuration.Name && pool.Ready():
		return pool.Image, nil
	case config == f.node.Current() && f.node.Image() == "" && f.disk.image != "":
		return "", leavesImageMode(f)
	case config == f.node.Current() && (f.node.Image() == "" || mco.IsImage(f.node.Image())):
		return f.node.Image(), nil
	case config == f.pool.Spec.Configuration.Name && pool.Ready():
		return pool.Image, nil
	case len(built) == 1:
		return built[0], nil
	case len(built) > 1:
		return "", severalImages(s, config)
	}
	return "", fmt.Errorf("pool/%s uses image layering, and no image has been built for %s; the operator builds none while a node is Degraded, so run %s",
		f.pool.Name, config, s.Advice.MCO("reset node/{name} --to-config {name}", f.node.Name, f.node.Current()))
}

func leavesImageMode(f *facts) error {
	client := f.snapshot.Advice
	return fmt.Errorf("node/%s uses image layering and would go back to the stock OS, which runs its first boot again and is left to the operator. "+
		"To put edited files back, run %s. To replace a worker that a MachineSet owns, run %s", f.node.Name,
		client.MCO("drift node/{name} --repair", f.node.Name), client.MCO("reset node/{name} --mode=replace", f.node.Name))
}

func severalImages(s *mco.Snapshot, config string) error {
	return fmt.Errorf("%s has had several images; name one with --to-image. They are, oldest first:\n- %s", config, strings.Join(s.ImagesOf(config), "\n- "))
}
