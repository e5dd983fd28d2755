package restore

import (
	"testing"
)

func TestForceFiles(t *testing.T) {
	w := newWorld(t)
	w.says("check force-files: passed")
	delete(w.disks, "b")
	w.says("force-files: a force file would reboot its node at once")
}
