//go:build linux

package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/oc-mco/oc-mco/test/lab/daemon"
)

// Boot plays firmware and initramfs as PID 1 of a machine's new namespaces,
// then becomes systemd.
func Boot(description string) error {
	if os.Getpid() != 1 {
		return errors.New("boot is run by the lab, not by hand")
	}
	// Namespaces and capabilities belong to the thread that will exec.
	runtime.LockOSThread()
	var m Machine
	if err := json.Unmarshal([]byte(description), &m); err != nil {
		return err
	}
	for _, step := range []func() error{m.isolate, m.mountRoot, m.enterRoot, dropCapabilities, firstBoot, selectDeployment} {
		if err := step(); err != nil {
			return err
		}
	}
	return unix.Exec("/lib/systemd/systemd", []string{"/lib/systemd/systemd"}, []string{"container=lab"})
}

func (m *Machine) isolate() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := m.Cgroup.join(); err != nil {
		return err
	}
	network, err := os.Open("/run/netns/" + m.Name)
	if err != nil {
		return err
	}
	defer network.Close()
	return errors.Join(unix.Setns(int(network.Fd()), unix.CLONE_NEWNET), unix.Unshare(unix.CLONE_NEWCGROUP), unix.Sethostname([]byte(m.Name)))
}

func (m *Machine) mountRoot() error {
	root := &mounter{root: filepath.Join(m.Dir, "root")}
	root.mount("overlay", "/", "overlay", 0, fmt.Sprintf("lowerdir=%s:%s,upperdir=%[3]s/disk/upper,workdir=%[3]s/disk/work", m.OS.Layer, m.OS.Rootfs, m.Dir))
	root.bindReadOnly(root.root+"/usr", "/usr")
	root.bindReadOnly(m.OS.Rootfs+"/etc", "/usr/etc")
	for path, program := range m.OS.Programs {
		root.bindReadOnly(program, path)
	}
	root.bind(m.Dir+"/var", "/var")
	root.bindReadOnly(m.Dir+"/boot", "/boot")
	root.mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	root.mount("tmpfs", "/tmp", "tmpfs", 0, "")
	mountDev(root)
	m.addDevices(root)
	mountProc(root)
	root.mount("sysfs", "/sys", "sysfs", unix.MS_RDONLY, "")
	m.Cgroup.mount(root)
	return root.err
}

func mountDev(root *mounter) {
	root.mount("tmpfs", "/dev", "tmpfs", 0, "mode=755")
	// kmsg is a second null: journald would block on a FIFO.
	for name, number := range map[string][2]uint32{"null": {1, 3}, "kmsg": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9},
		"tty": {5, 0}} {
		root.do("/dev/"+name, func(path string) error {
			return errors.Join(unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))), os.Chmod(path, 0o666))
		})
	}
	root.mount("devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666,mode=620,gid=5")
	root.mount("tmpfs", "/dev/shm", "tmpfs", 0, "")
	root.do("/dev/ptmx", func(path string) error { return os.Symlink("pts/ptmx", path) })
}

const fakeProcDir = "/run/.proc/"

// mountProc lays plain files over what is the host's: the kubelet insists on
// these sysctl values, and each boot needs its own ID.
func mountProc(root *mounter) {
	root.mount("proc", "/proc", "proc", 0, "")
	root.bindReadOnly(root.root+"/proc/sys", "/proc/sys")
	for path, value := range map[string]string{
		"sys/kernel/random/boot_id": string(uuid.NewUUID()), "cmdline": "", "sysrq-trigger": "",
		"sys/vm/overcommit_memory": "1", "sys/vm/panic_on_oom": "0", "sys/kernel/panic": "10", "sys/kernel/panic_on_oops": "1",
		"sys/kernel/keys/root_maxkeys": "1000000", "sys/kernel/keys/root_maxbytes": "25000000",
	} {
		if _, err := os.Stat(root.root + "/proc/" + path); err == nil {
			root.write(fakeProcDir+path, value+"\n")
			root.bind(root.root+fakeProcDir+path, "/proc/"+path)
		}
	}
}

func (m *Machine) enterRoot() error {
	if err := os.Chdir(filepath.Join(m.Dir, "root")); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"), unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""))
}

// dropCapabilities keeps CAP_SYS_BOOT, which here only ends the namespace.
func dropCapabilities() error {
	for _, capability := range []uintptr{
		unix.CAP_SYS_MODULE, unix.CAP_SYS_TIME, unix.CAP_SYS_RAWIO, unix.CAP_SYSLOG,
		unix.CAP_WAKE_ALARM, unix.CAP_AUDIT_CONTROL, unix.CAP_AUDIT_READ, unix.CAP_MAC_ADMIN,
	} {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return err
		}
	}
	return nil
}

// selectDeployment plays the boot loader.
func selectDeployment() error {
	deployment, err := daemon.ReadJSON[daemon.Deployment](daemon.NextDeploymentFile)
	if deployment == nil {
		return errors.Join(errors.New("there is no deployment to boot"), err)
	}
	cmdline := strings.Join(append([]string{"ignition.platform.id=metal"}, deployment.KernelArguments...), " ") + "\n"
	return errors.Join(daemon.BootInto(*deployment), daemon.WriteJSON(daemon.BootedDeploymentFile, deployment),
		os.WriteFile(fakeProcDir+"cmdline", []byte(cmdline), 0o644))
}
