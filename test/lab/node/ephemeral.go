//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// ephemeralSize is just enough for XFS, and sparse.
	ephemeralSize = 512 << 20
	loopMajor     = 7
)

// AttachEphemeralDisks gives the machine loop devices, which the kernel frees when it is gone.
// The stand-in mdadm gets one more, over the data of the first disk, since a kernel may have no md driver.
func (m *Machine) AttachEphemeralDisks(ctx context.Context, count int) (err error) {
	m.Devices = map[string]int{}
	for i := range count {
		backing := filepath.Join(m.Dir, "disk", fmt.Sprint("ephemeral-", i))
		if err := errors.Join(os.WriteFile(backing, nil, 0o600), os.Truncate(backing, ephemeralSize)); err != nil {
			return err
		}
		if m.Devices[fmt.Sprint("/dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_LAB", i)], err = attachLoop(ctx, backing, 0); err == nil && i == 0 {
			m.Devices["/dev/lab/array"], err = attachLoop(ctx, backing, 1<<20)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func attachLoop(ctx context.Context, path string, offset uint64) (int, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return 0, err
	}
	defer control.Close()
	backing, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer backing.Close()
	for {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return 0, err
		}
		device, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return 0, err
		}
		err = unix.IoctlLoopConfigure(int(device.Fd()),
			&unix.LoopConfig{Fd: uint32(backing.Fd()), Info: unix.LoopInfo64{Offset: offset, Flags: unix.LO_FLAGS_AUTOCLEAR}})
		if err == nil {
			context.AfterFunc(ctx, func() { _ = device.Close() })
			return number, nil
		}
		// Another lab may have taken it first.
		if _ = device.Close(); !errors.Is(err, unix.EBUSY) {
			return 0, err
		}
	}
}

// addDevices plays udev, which makes several links to a disk.
func (m *Machine) addDevices(root *mounter) {
	for link, number := range m.Devices {
		device := fmt.Sprint("/dev/loop", number)
		root.do(device, func(path string) error {
			return unix.Mknod(path, unix.S_IFBLK|0o600, int(unix.Mkdev(loopMajor, uint32(number))))
		})
		root.do(link, func(path string) error {
			return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(device, path), os.Symlink(device, path+"_1"))
		})
	}
}
