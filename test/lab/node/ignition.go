//go:build linux

package node

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/lab/daemon"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

const (
	firstBootFlag  = "/boot/ignition.firstboot"
	ignitionConfig = "/boot/ignition/config.ign"
)

// firstBoot runs Ignition if it is armed. After a failure the flag stays, and
// the node never reaches systemd.
func firstBoot() error {
	if _, err := os.Stat(firstBootFlag); err != nil {
		return nil
	}
	root := &mounter{root: "/"}
	root.mount("/", "/sysroot", "", unix.MS_BIND|unix.MS_REC, "")
	root.mount("", "/sysroot", "", unix.MS_SLAVE|unix.MS_REC, "")
	for _, stage := range []string{"fetch", "files"} {
		root.do("/sysroot", func(sysroot string) error { return ignite(stage, sysroot) })
	}
	root.do("/sysroot", func(path string) error { return unix.Unmount(path, unix.MNT_DETACH) })
	root.mount("", "/boot", "", unix.MS_BIND|unix.MS_REMOUNT, "")
	root.do(firstBootFlag, os.Remove)
	root.do("/boot/ignition", os.RemoveAll)
	root.mount("", "/boot", "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
	root.do(kube.EncapsulatedFile, deployEncapsulated)
	return root.err
}

// ignite uses the file platform: a cloud platform would look for a metadata service.
func ignite(stage, sysroot string) error {
	cmd := exec.Command("/usr/bin/ignition", "--platform=file", "--stage="+stage, "--root="+sysroot, "--log-to-stdout", "--fetch-timeout=60s")
	cmd.Env = []string{"IGNITION_CONFIG_FILE=" + ignitionConfig, "PATH=/usr/sbin:/usr/bin"}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("ignition %s: %w", stage, err)
	}
	return nil
}

// deployEncapsulated plays the first-boot service, without its extra reboot.
func deployEncapsulated(path string) error {
	config, err := daemon.ReadJSON[mco.Config](path)
	if config == nil {
		return err
	}
	deployment := daemon.Deployment{Image: config.Spec.OSImageURL, KernelArguments: ondisk.KernelArguments(config.Spec.KernelArguments...)}
	return errors.Join(daemon.WriteJSON(daemon.NextDeploymentFile, deployment), os.Rename(path, path+".bak"))
}
