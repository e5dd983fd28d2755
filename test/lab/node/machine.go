//go:build linux

package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Gateway is the control plane's address on the lab's bridge.
const Gateway = "10.213.0.1"

var diskNames = []string{"disk", "var", "boot"}

// Machine is one node's hardware.
type Machine struct {
	Name string
	// Index decides the address.
	Index  int
	Dir    string
	OS     OS
	Cgroup Cgroup
	// Devices maps the links in its /dev to the numbers of loop devices.
	Devices map[string]int
}

// CreateNetwork makes the bridge, with no link out and no default route. The
// caller must be in the lab's own network and mount namespaces.
func CreateNetwork() error {
	return ip("link set lo up", "link add br0 address 02:00:00:00:00:01 type bridge", "addr add "+Gateway+"/24 dev br0",
		"addr add "+kube.APIService+"/15 dev br0", "link set br0 up")
}

func ip(commands ...string) error {
	for _, command := range commands {
		if output, err := exec.Command("ip", strings.Fields(command)...).CombinedOutput(); err != nil {
			return fmt.Errorf("ip %s: %w: %s", command, err, output)
		}
	}
	return nil
}

// Install gives the machine a network and disks, and arms Ignition with userData.
func (m *Machine) Install(userData, kubeconfig []byte) error {
	address, in := fmt.Sprintf("10.213.0.%d", 10+m.Index), "-n "+m.Name+" "
	if err := ip(
		"netns add "+m.Name, fmt.Sprintf("link add v%d master br0 up type veth peer name eth0 netns %s", m.Index, m.Name),
		in+"link add br-ex up address "+fmt.Sprintf("02:00:00:00:01:%02x", m.Index)+" type bridge", in+"link set eth0 master br-ex up",
		in+"addr add "+address+"/24 dev br-ex", in+"link set lo up",
	); err != nil {
		return err
	}
	// Never a host folder: remounting /boot read-only would act on the host's disk.
	disks := &mounter{root: m.Dir}
	for _, disk := range diskNames {
		disks.mount(m.Name+"-"+disk, disk, "tmpfs", 0, "mode=755,size=2g")
	}
	disks.do("var", func(path string) error { return exec.Command("cp", "-a", m.OS.Rootfs+"/var/.", path).Run() })
	for _, dir := range []string{"root", "disk/work", "var/usrlocal/bin", "var/home/core", "var/opt", "var/roothome"} {
		disks.do(dir, func(path string) error { return os.MkdirAll(path, 0o755) })
	}
	disks.do("var/home/core", func(path string) error { return os.Chown(path, 1000, 1000) })
	// Only on a true first boot does systemd apply the presets that Ignition writes.
	disks.write("disk/upper/etc/machine-id", "uninitialized\n")
	disks.write("disk/upper/etc/hostname", m.Name+"\n")
	disks.write("disk/upper/etc/hosts", "127.0.0.1 localhost\n"+address+" "+m.Name+"\n")
	disks.write("disk/upper/etc/kubernetes/kubelet-env", "NODE_IP="+address+"\n")
	disks.write("var/lib/kubelet/kubeconfig", string(kubeconfig))
	disks.write(ignitionConfig, string(userData))
	disks.write(firstBootFlag, "")
	return disks.err
}

// Run boots the machine, and again after each reboot. After anything else it
// stays down for as long as its folder holds a file named off. When ctx ends, it is destroyed.
func (m *Machine) Run(ctx context.Context) {
	defer func() {
		for _, disk := range diskNames {
			_ = unix.Unmount(filepath.Join(m.Dir, disk), unix.MNT_DETACH)
		}
	}()
	off := filepath.Join(m.Dir, "off")
	for ctx.Err() == nil {
		if err := m.bootOnce(ctx); err != nil {
			log.Printf("%s is down: %v", m.Name, errors.Join(err, os.WriteFile(off, nil, 0o644)))
		}
		// Tells PowerOff that the machine has stopped.
		_ = os.Remove(filepath.Join(m.Dir, "pid"))
		_ = kube.Until(ctx, func() error {
			if _, err := os.Stat(off); err == nil {
				return errors.New("still off")
			}
			return nil
		})
	}
}

// bootOnce returns nil if the machine asked for a reboot.
func (m *Machine) bootOnce(ctx context.Context) error {
	boot := *m
	boot.Cgroup = m.Cgroup.child(m.Name)
	description, err := json.Marshal(boot)
	if err != nil {
		return err
	}
	console, err := os.OpenFile(filepath.Join(m.Dir, "console.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer console.Close()
	if err := errors.Join(boot.Cgroup.Create(), boot.Cgroup.denyDisks(slices.Collect(maps.Values(m.Devices)))); err != nil {
		return err
	}
	// The namespace outlives a boot, and a network card's state does not.
	if err := ip("-n " + m.Name + " link set eth0 up"); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "boot", string(description))
	cmd.Stdout, cmd.Stderr = console, console
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC}
	if err := cmd.Start(); err != nil {
		return err
	}
	pidErr := os.WriteFile(filepath.Join(m.Dir, "pid"), []byte(strconv.Itoa(cmd.Process.Pid)), 0o644)
	// A reboot inside a PID namespace ends its first process with SIGHUP.
	if err = cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGHUP {
		err = nil
	}
	return errors.Join(err, pidErr, boot.Cgroup.Remove())
}
