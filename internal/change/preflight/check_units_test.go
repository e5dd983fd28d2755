package preflight

import (
	"errors"
	"io/fs"
	"testing"

	"k8s.io/utils/ptr"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestUnits(t *testing.T) {
	const path = ondisk.UnitDir + "/a.service"
	target := []ondisk.Entry{{Path: path, Unit: "a.service", Enabled: ptr.To(true), EnablementOnly: true}}
	healthy, masked := ondisk.NewDisk(), ondisk.NewDisk()
	healthy.Units["a.service"] = "enabled"
	masked.Units["a.service"] = "masked"
	masked.Files[path] = ondisk.FileState{Mode: fs.ModeSymlink, Resolved: "/dev/null"}
	for _, test := range []struct {
		update UnitUpdate
		want   string
	}{
		{UnitUpdate{Update: ondisk.Update{Target: target, Disk: healthy}}, ""},
		{UnitUpdate{Update: ondisk.Update{Target: target, Disk: masked}}, "on worker-0, going to next: the daemon would fail"},
		{UnitUpdate{Update: ondisk.Update{Target: target, Disk: masked}, Forced: true}, ""},
		{UnitUpdate{Unread: errors.New("no route")}, "no route"},
	} {
		test.update.Node, test.update.To = "worker-0", "next"
		refuses(t, Repair, "units", []UnitUpdate{test.update}, test.want)
	}
}
