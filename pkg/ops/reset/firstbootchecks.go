package reset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// maxRootGroups is where the initramfs starts to copy an XFS root into memory and make it anew.
const maxRootGroups = 400

var writable = regexp.MustCompile(`^/(etc|var|usr/local|home|opt|root|srv|mnt)(/|$)`)

// checkFirstBoot has no check that can be skipped: a failure in Ignition leaves a node without SSH.
func (w *workflow) checkFirstBoot(ctx context.Context) {
	refuse := func(check string, problems ...string) {
		var problem error
		if len(problems) > 0 {
			problem = errors.New(strings.Join(problems, "; ") + "; use the default mode, or --mode=replace")
		}
		w.Check(check, problem)
	}
	refuse("firstboot-node", w.nodeObstacles()...)
	refuse("firstboot-config", w.configObstacles()...)
	config, err := w.target.Ignition()
	if !w.disk.read || err != nil {
		w.Check("firstboot-disk", cmp.Or(err, plan.ErrNeedsNode))
		return
	}
	query := node.Query{Disks: true, OS: true, Contents: []string{ondisk.IgnitionResultPath}, Paths: withParents(placesOf(config))}
	reading, err := w.Nodes.Inspect(ctx, w.node, query)
	if err != nil {
		w.Check("firstboot-disk", err)
		return
	}
	obstacles := slices.Concat(diskObstacles(reading, w.disk.cmdline), pathObstacles(config, reading.Disk), layoutObstacles(reading.Layout(), placesOf(config), reading.Disk))
	changesOS := reading.OS().Image != w.target.Spec.OSImageURL || len(ondisk.MissingKernelArguments(w.target.Spec.KernelArguments, w.disk.cmdline)) > 0
	if changesOS && len(w.target.Spec.KernelArguments) > 0 && mco.ReleaseBefore(w.target.Release(), "4.16") {
		obstacles = append(obstacles, "its OS image or kernel arguments differ, for which the first-boot service before 4.16 appends every kernel argument a second time")
	}
	refuse("firstboot-disk", obstacles...)
	w.Check("registries", w.registryProblem(ctx, reading.OS().Image))
	if changesOS {
		w.Warnf("The OS image or kernel arguments will change, for which the first-boot service reboots the node a second time.")
	}
}

func (w *workflow) nodeObstacles() (obstacles []string) {
	if w.node.ControlPlane() || w.node.SingleReplica() {
		obstacles = append(obstacles, "a control-plane node, or a node of a single-node cluster, is never sent through a first boot")
	}
	if w.node.RHEL() {
		obstacles = append(obstacles, "a RHEL worker has no Ignition to run at boot")
	}
	if w.node.Status.NodeInfo.Architecture == "s390x" {
		obstacles = append(obstacles, "the boot loader of s390x does not look for "+ondisk.FirstBootFlagPath)
	}
	return obstacles
}

func (w *workflow) configObstacles() (obstacles []string) {
	if _, err := firstBootConfig(w.target); err != nil {
		obstacles = append(obstacles, "in "+w.target.Name+", "+err.Error())
	}
	if slices.Contains(restoredNames(w.restore), w.target.Name) {
		obstacles = append(obstacles, w.target.Name+" is missing, so first run "+w.Advice().MCO("restore-rendered {name}", w.target.Name).String())
	}
	if mco.ReleaseBefore(w.target.Release(), "4.15") {
		obstacles = append(obstacles, "before 4.15 the first-boot service appends the kernel arguments a second time, and reboots again")
	}
	old := cmp.Or(w.disk.old, w.target)
	for _, config := range slices.Compact([]*mco.Config{old, w.target}) {
		if len(config.Spec.Extensions) > 0 || cmp.Or(config.Spec.KernelType, "default") != "default" {
			obstacles = append(obstacles, config.Name+" has extensions or another kernel, which a first boot cannot install twice or remove")
		}
	}
	if dropped := ondisk.MissingKernelArguments(old.Spec.KernelArguments, strings.Join(w.target.Spec.KernelArguments, " ")); len(dropped) > 0 {
		obstacles = append(obstacles, fmt.Sprintf("a first boot would not remove the kernel arguments %q", dropped))
	}
	return obstacles
}

func diskObstacles(reading *node.Reading, cmdline string) (obstacles []string) {
	switch disks := reading.Disks(); {
	case disks.RootGroups < 0 || disks.BootLabels < 0:
		obstacles = append(obstacles, "the node's file systems could not be examined with findmnt, xfs_info and lsblk")
	case disks.RootGroups >= maxRootGroups:
		obstacles = append(obstacles, fmt.Sprintf("its XFS root has %d allocation groups, so a first boot would try to copy it into memory", disks.RootGroups))
	case disks.BootLabels != 1:
		obstacles = append(obstacles, fmt.Sprintf("%d file systems are labelled boot, and a first boot needs exactly one", disks.BootLabels))
	}
	if strings.Contains(" "+cmdline, " ignition.config.url=") {
		obstacles = append(obstacles, "the kernel argument ignition.config.url would win over our config")
	}
	if result, found := reading.Contents[ondisk.IgnitionResultPath]; found && json.Unmarshal(result, &struct{}{}) != nil {
		obstacles = append(obstacles, ondisk.IgnitionResultPath+" is damaged, on which Ignition fails")
	}
	return obstacles
}

func placesOf(config *ignition.Config) []string {
	paths := slices.Concat(config.Directories(), config.Links())
	entries, _ := ondisk.Expected(config)
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	return paths
}

func withParents(paths []string) []string {
	all := map[string]bool{}
	for _, name := range paths {
		for ; name != "/" && name != "."; name = path.Dir(name) {
			all[name] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

func pathObstacles(config *ignition.Config, disk ondisk.Disk) (obstacles []string) {
	places, directories := placesOf(config), config.Directories()
	for _, name := range withParents(places) {
		mode, isPlace := disk.Files[name].Mode, slices.Contains(places, name)
		switch isDirectory := slices.Contains(directories, name); {
		case isPlace && !writable.MatchString(name):
			obstacles = append(obstacles, name+" is on a part of the disk that Ignition cannot write")
		case !disk.Has(name):
		case isPlace && !isDirectory && mode.IsDir():
			obstacles = append(obstacles, name+" is a folder, which Ignition would delete with all that is in it")
		case (isDirectory && !mode.IsDir()) || (!isPlace && mode&(fs.ModeDir|fs.ModeSymlink) == 0):
			obstacles = append(obstacles, name+" is not a folder, on which Ignition fails")
		}
	}
	return obstacles
}

func (w *workflow) registryProblem(ctx context.Context, booted string) error {
	image, err := w.Cluster.DaemonImage(ctx, w.node.Name)
	if err != nil {
		return err
	}
	query := node.Query{Pulls: []string{image}}
	if booted != w.target.Spec.OSImageURL {
		query.Pulls = append(query.Pulls, w.target.Spec.OSImageURL)
	}
	reading, err := w.Nodes.Inspect(ctx, w.node, query)
	if err != nil {
		return err
	}
	for _, image := range query.Pulls {
		if problem := reading.PullErrors[image]; problem != "" {
			return fmt.Errorf("after a first boot the kubelet waits for a pull of %s, which the node cannot reach: %.300s; mend that, or use the default mode", image, problem)
		}
	}
	return nil
}
