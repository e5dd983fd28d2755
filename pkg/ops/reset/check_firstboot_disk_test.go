package reset

import (
	"io/fs"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

func TestCheckFirstBootDisk(t *testing.T) {
	expect(t, "firstboot-disk", firstBootable, cases{
		{"no list of mounts", nil, "mounts could not be listed"},
		{"not read", func(f *facts) { f.firstBoot.err = node.ErrUnreachable }, "cannot reach"},
		{"a large XFS root", func(f *facts) { f.firstBoot.reading.Facts.Disks.RootGroups = 400 }, "400 allocation groups"},
		{"two boot labels", func(f *facts) { f.firstBoot.reading.Facts.Disks.BootLabels = 2 }, "labelled boot"},
		{"a config URL", func(f *facts) { f.disk.cmdline = "ignition.config.url=x" }, "would win"},
		{"a damaged result", func(f *facts) { f.firstBoot.reading.Contents = map[string][]byte{ondisk.IgnitionResultPath: nil} }, "is damaged"},
		{"a folder for a file", func(f *facts) { f.firstBoot.reading.Files[chronyPath] = ondisk.FileState{Mode: fs.ModeDir} }, "would delete"},
		{"a file for a folder", func(f *facts) { f.firstBoot.reading.Files["/etc"] = ondisk.FileState{Mode: 0o644} }, "/etc is not a folder"},
		{"new kernel arguments on 4.15", func(f *facts) {
			f.target = rendered(t, "worker", "4.15.1", "old", `"kernelArguments":["nosmt"],`)
			f.firstBoot.changesOS = true
		}, "before 4.16"},
	})
}

func firstBootable(t *testing.T) *facts {
	f := healthy(t)
	f.mode = FirstBoot
	f.firstBoot.config, f.firstBoot.err = f.target.Ignition()
	f.firstBoot.reading = &node.Reading{Disk: ondisk.NewDisk()}
	f.firstBoot.reading.Facts.Disks.BootLabels = 1
	return f
}
