//go:build linux

// Package node runs real nodes in Linux namespaces: systemd as PID 1,
// containerd, the kubelet, sshd and Ignition, on a disk that outlives reboots.
// It guards the host against accidents, not against hostile code.
package node

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/oc-mco/oc-mco/hack/ociimage"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

//go:embed layer
var layerFiles embed.FS

// maskedUnits would touch the host's kernel or hardware, or wait for a console.
const maskedUnits = `containerd.service systemd-sysctl.service systemd-modules-load.service modprobe@.service
	systemd-binfmt.service proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount systemd-remount-fs.service
	systemd-random-seed.service systemd-pstore.service systemd-udevd.service systemd-timesyncd.service
	systemd-networkd.service systemd-firstboot.service systemd-repart.service getty.target console-getty.service
	getty-static.service sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount
	sys-fs-fuse-connections.mount dev-hugepages.mount systemd-journald-audit.socket timers.target
	e2scrub_reap.service kmod-static-nodes.service`

// intoVar is how RHCOS makes these writable.
var intoVar = map[string]string{"usr/local": "../var/usrlocal", "home": "var/home", "opt": "var/opt", "root": "var/roothome"}

// OS is the read-only part of every node: a Debian tree under the lab's layer.
type OS struct {
	Rootfs, Layer string
	// Programs maps paths on a node to the files that are mounted there.
	Programs map[string]string
}

// BuildLayer writes what makes the Debian tree look like RHCOS. The nodes
// import the given image archives at boot.
func (o OS) BuildLayer(images []string) error {
	static, err := fs.Sub(layerFiles, "layer")
	if err != nil {
		return err
	}
	problems := []error{os.CopyFS(o.Layer, static)}
	in := func(path string) string { return filepath.Join(o.Layer, path) }
	for _, dir := range []string{"etc/systemd/system", "usr/share/lab-images", "usr/etc", "usr/bin", "usr/libexec", "sysroot"} {
		problems = append(problems, os.MkdirAll(in(dir), 0o755))
	}
	for unit := range strings.FieldsSeq(maskedUnits) {
		problems = append(problems, os.Symlink("/dev/null", in("etc/systemd/system/"+unit)))
	}
	for link, target := range intoVar {
		problems = append(problems, os.Symlink(target, in(link)))
	}
	for _, script := range []string{"usr/bin/skopeo", "usr/bin/lsblk", "usr/bin/mdadm", "usr/bin/ostree", "usr/bin/podman", "usr/bin/rpm",
		"usr/bin/nmstatectl", "usr/libexec/cni/lab"} {
		problems = append(problems, os.Chmod(in(script), 0o755))
	}
	problems = append(problems, os.Symlink("lab", in("usr/libexec/cni/loopback")))
	for _, empty := range []string{"etc/resolv.conf", "etc/fstab"} {
		problems = append(problems, os.WriteFile(in(empty), nil, 0o644))
	}
	for mountPoint := range o.Programs {
		problems = append(problems, os.WriteFile(in(mountPoint), nil, 0o755))
	}
	for file, line := range map[string]string{
		"etc/passwd": "core:x:1000:1000::/var/home/core:/bin/bash", "etc/shadow": "core:*:20000::::::", "etc/group": "core:x:1000:",
	} {
		data, err := os.ReadFile(filepath.Join(o.Rootfs, file))
		problems = append(problems, err, os.WriteFile(in(file), append(data, line+"\n"...), 0o644))
	}
	for i, archive := range images {
		data, err := os.ReadFile(archive)
		problems = append(problems, err, os.WriteFile(in(fmt.Sprintf("usr/share/lab-images/extra-%d.tar", i)), data, 0o644))
	}
	return errors.Join(append(problems, o.writeToolsImage(in("usr/share/lab-images/tools.tar")))...)
}

// writeToolsImage packs busybox. The image also serves as the pause container.
func (o OS) writeToolsImage(archive string) error {
	busybox, err := os.ReadFile(filepath.Join(o.Rootfs, "bin/busybox"))
	if err != nil {
		return err
	}
	tools := ociimage.Image{Programs: map[string][]byte{runtime.GOARCH: busybox}, Path: "/bin/busybox", Command: []string{"/bin/sh", "-c", kube.Idle}}
	for _, name := range []string{"sh", "cat", "chroot", "sleep", "true", "ls"} {
		tools.Links = append(tools.Links, "/bin/"+name)
	}
	built, err := tools.Build()
	if err != nil {
		return err
	}
	return ociimage.Save(built, kube.ToolsImage, archive)
}
