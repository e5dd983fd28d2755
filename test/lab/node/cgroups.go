//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// blockMajors is the kernel's BLKDEV_MAJOR_MAX.
	blockMajors = 512
)

// Cgroup is the same group in every hierarchy.
type Cgroup []Hierarchy

// Hierarchy is a group in one cgroup mount.
type Hierarchy struct {
	// Mount is the folder below /sys/fs/cgroup, or "" on a cgroup v2 host.
	Mount string
	// Controllers is the mount option of a v1 hierarchy, or "" for v2.
	Controllers string
	Path        string
}

// NewCgroup names a group for a lab, without making it. With v1 it lies below
// the caller's own, whose limits then apply. With v2 it lies at the root,
// because a group that holds processes cannot hand its controllers down.
func NewCgroup(name string) (Cgroup, error) {
	if _, err := os.Stat(cgroupRoot + "/cgroup.controllers"); err == nil {
		return Cgroup{{Path: filepath.Join(cgroupRoot, name)}}, nil
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var group Cgroup
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		h := Hierarchy{Mount: strings.TrimPrefix(fields[1], "name="), Controllers: fields[1]}
		if h.Controllers == "" {
			h.Mount = "unified"
		}
		parent := filepath.Join(cgroupRoot, h.Mount, fields[2])
		if _, err := os.Stat(parent); err == nil {
			h.Path = filepath.Join(parent, name)
			group = append(group, h)
		}
	}
	return group, nil
}

// Layout is "cgroup v2" or "hybrid cgroups".
func (c Cgroup) Layout() string {
	if len(c) == 1 && c[0].Mount == "" {
		return "cgroup v2"
	}
	return "hybrid cgroups"
}

func (c Cgroup) child(name string) Cgroup {
	child := slices.Clone(c)
	for i := range child {
		child[i].Path = filepath.Join(child[i].Path, name)
	}
	return child
}

// Create makes the group.
func (c Cgroup) Create() error {
	var problems []error
	for _, h := range c {
		parent := filepath.Dir(h.Path)
		inherit := func(file string) {
			value, err := os.ReadFile(filepath.Join(parent, file))
			problems = append(problems, err, os.WriteFile(filepath.Join(h.Path, file), value, 0))
		}
		problems = append(problems, os.MkdirAll(h.Path, 0o755))
		switch h.Mount {
		case "":
			problems = append(problems, delegateControllers(parent))
		case "cpuset":
			inherit("cpuset.cpus")
			inherit("cpuset.mems")
		}
	}
	return errors.Join(problems...)
}

// denyDisks keeps a machine from every block device but its own loop devices, where there is a v1 devices controller.
func (c Cgroup) denyDisks(ownLoops []int) error {
	denied := []string{"*:*"}
	if len(ownLoops) > 0 {
		// A denial cannot have exceptions, so the others are listed.
		denied = nil
		for number := range blockMajors {
			if number != loopMajor {
				denied = append(denied, fmt.Sprint(number, ":*"))
			}
			if !slices.Contains(ownLoops, number) {
				denied = append(denied, fmt.Sprint(loopMajor, ":", number))
			}
		}
	}
	for _, h := range c {
		if h.Mount != "devices" {
			continue
		}
		for _, device := range denied {
			// Not rwm: runc allows mknod, and every sandbox would fail.
			if err := os.WriteFile(filepath.Join(h.Path, "devices.deny"), []byte("b "+device+" rw"), 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// delegateControllers hands down the v2 controllers that a kubelet requires.
func delegateControllers(parent string) error {
	if err := os.WriteFile(filepath.Join(parent, "cgroup.subtree_control"), []byte("+cpu +cpuset +memory +pids"), 0); err != nil {
		return fmt.Errorf("real nodes need the cpu, cpuset, memory and pids controllers below %s; in a container, use the host's cgroup namespace: %w",
			parent, err)
	}
	return nil
}

// Remove deletes the group and all below it, once their processes have gone.
func (c Cgroup) Remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return kube.Until(ctx, func() error {
		var dirs []string
		for _, h := range c {
			_ = filepath.WalkDir(h.Path, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil
			})
		}
		for _, dir := range slices.Backward(dirs) {
			if err := unix.Rmdir(dir); err != nil {
				return fmt.Errorf("removing cgroup %s: %w", dir, err)
			}
		}
		return nil
	})
}

func (c Cgroup) join() error {
	for _, h := range c {
		if err := os.WriteFile(filepath.Join(h.Path, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	return nil
}

// mount shows the hierarchies again, rooted at the present cgroup namespace.
func (c Cgroup) mount(m *mounter) {
	if c[0].Mount != "" {
		m.mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755")
	}
	for _, h := range c {
		target := filepath.Join(cgroupRoot, h.Mount)
		switch {
		case h.Controllers == "":
			m.mount("cgroup2", target, "cgroup2", 0, "")
		case strings.HasPrefix(h.Controllers, "name="):
			m.mount("cgroup", target, "cgroup", 0, "none,"+h.Controllers)
		default:
			m.mount("cgroup", target, "cgroup", 0, h.Controllers)
		}
	}
}
