package restore

import (
	"strings"
	"testing"
)

func TestTrueCopy(t *testing.T) {
	w := newWorld(t)
	nowhere := "rendered-worker-" + strings.Repeat("0", 32)
	w.says("check true-copy: passed", w.lost)
	w.says("true-copy: no copy of "+nowhere, nowhere)
	w.says("no pool records its sources", nowhere)
	w.says("Pass a backup with --from-file", nowhere)
	w.says("The others were found: `oc mco restore-rendered LOST`", nowhere, w.lost)
	w.says("The reset command moves a node on", "rendered-short")
}
