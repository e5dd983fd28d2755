package reset

import (
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = preflight.Register(preflight.Check[*facts]{
	Name:      "will-boot",
	Question:  "Will CRI-O and the kubelet start after the reboot? One that is masked or disabled may still be running now.",
	Commands:  preflight.Reset | preflight.ResetHost,
	NeedsNode: true,
	Run: onDisk(func(f *facts) error {
		config, err := f.target.Ignition()
		if err != nil {
			return err
		}
		return ondisk.BootProblem(entriesOf(f.old), config, f.disk.vital)
	}),
})
