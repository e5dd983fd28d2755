//go:build linux

package agent

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestTheConsoleShowsEachEndingAndRefusal(t *testing.T) {
	playSystemd(t, "")
	var out strings.Builder
	c := &console{out: &out, skipped: []string{"target-hash"}}
	node := &ownNode{Kubeconfig: kubeconfigs[0]}
	node.Metadata.Name = "worker-0"
	rescue := ondisk.Rescue{Target: &ondisk.Rendered{Name: "next", Entries: []ondisk.Entry{{Path: "/etc/a\x1b[2J"}}}}
	layered := ondisk.Rescue{Old: rescue.Target, Target: rescue.Target, Layered: true}
	if endingOf(layered, false) != filesOnly {
		t.Error("a layered node would be pointed at a config without its image")
	}
	for _, p := range []rescuePlan{
		{rescue, filesOnly, nil, errors.New("the node has no kubeconfig")},
		{rescue, filesOnly, node, nil},
		{rescue, complete, node, nil},
		{rescue, daemonReboots, node, nil},
		{layered, endingOf(layered, false), node, nil},
	} {
		c.show(p)
		fmt.Fprintln(&out)
	}
	why := errors.New("why")
	refusal := c.check([]ondisk.Verdict{
		{Check: "paths"}, {Check: "target-hash", Problem: why}, {Check: "old-config", Problem: why}, {Check: "will-boot", Problem: why},
	})
	fmt.Fprintln(&out, refusal)
	golden.Assert(t, "console", out.String())
}
