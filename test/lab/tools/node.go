package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const nodePackages = "systemd,systemd-sysv,dbus,containerd,runc,openssh-server,sudo,iproute2,procps,mount,busybox-static,xfsprogs"

// debianPackages names the package that provides a program or file.
var debianPackages = map[string]string{
	"ip": "iproute2", "ssh": "openssh-client", "nsenter": "util-linux", "gcc": "gcc", "mmdebstrap": "mmdebstrap",
	"/usr/include/blkid/blkid.h":                     "libblkid-dev",
	"/usr/share/keyrings/debian-archive-keyring.gpg": "debian-archive-keyring",
}

// hostPackages installs what the host lacks, which is all that the lab ever
// changes outside its cache.
func (f fetcher) hostPackages(ctx context.Context, needs ...string) error {
	var missing []string
	for _, need := range needs {
		_, err := exec.LookPath(need)
		if filepath.IsAbs(need) {
			_, err = os.Stat(need)
		}
		if err != nil {
			missing = append(missing, debianPackages[need])
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("real nodes need these Debian packages or your system's equivalents: %s", strings.Join(missing, " "))
	}
	fmt.Fprintln(f.log, "lab: installing", strings.Join(missing, " "), "with apt-get")
	// One unreachable source fails the update, though the others may be enough.
	if _, err := run(ctx, "", nil, "apt-get", "update"); err != nil {
		fmt.Fprintln(f.log, "lab:", err)
	}
	_, err := run(ctx, "", []string{"DEBIAN_FRONTEND=noninteractive"},
		append([]string{"apt-get", "install", "--yes", "--no-install-recommends"}, missing...)...)
	return err
}

// ignition is built because SELinux relabelling can be turned off only at link time.
func (f fetcher) ignition(ctx context.Context) (string, error) {
	const program, version = "github.com/coreos/ignition/v2/internal", "v2.26.0"
	dir, err := f.once("ignition-"+version, "building Ignition", func(dir string) error {
		if err := f.hostPackages(ctx, "gcc", "/usr/include/blkid/blkid.h"); err != nil {
			return err
		}
		flags := fmt.Sprintf("-s -w -X %[1]s/version.Raw=%s -X %[1]s/distro.selinuxRelabel=false", program, version)
		return inWrapperModule(ctx, dir, []string{"CGO_ENABLED=1"},
			[]string{"get", "-tool", program + "@" + version}, []string{"build", "-ldflags", flags, "-o", "ignition", program})
	})
	return filepath.Join(dir, "ignition"), err
}

func (f fetcher) rootfs(ctx context.Context) (string, error) {
	sum := sha256.Sum256([]byte(nodePackages))
	dir, err := f.once(fmt.Sprintf("rootfs-%x", sum[:4]), "building the nodes' root file system", func(dir string) error {
		if err := f.hostPackages(ctx, "mmdebstrap", "/usr/share/keyrings/debian-archive-keyring.gpg"); err != nil {
			return err
		}
		// In its own mount namespace, an interrupted run leaves no mount behind.
		_, err := run(ctx, "", nil, "unshare", "--mount", "mmdebstrap", "--variant=essential", "--mode=root", "--include="+nodePackages, "bookworm",
			filepath.Join(dir, "root"))
		return err
	})
	return filepath.Join(dir, "root"), err
}
