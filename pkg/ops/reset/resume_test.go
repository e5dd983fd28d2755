package reset

import (
	"errors"
	"fmt"
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestWhatARunTakesFromAnEarlierRecord(t *testing.T) {
	type traits = []clustertest.Trait
	rebooted := clustertest.Booted("boot-2")
	drained := clustertest.Annotated(ondisk.DesiredDrainKey, "drain-bad")
	rebooting := clustertest.Annotated(ondisk.PostConfigActionKey, ondisk.ActionRebooting)
	target := workerConfig(t, "old").Name
	begun := &state.Reset{Target: target, BootID: "boot-1", Cordon: state.ByNobody}
	triggered := &state.Reset{Target: target, BootID: "boot-1", Cordon: state.ByNobody, Triggered: true}
	otherFlags := &state.Reset{Target: target, ToConfig: target, BootID: "boot-1", Cordon: state.ByNobody, Triggered: true}
	for name, c := range map[string]struct {
		earlier           *state.Reset
		node              traits
		watches, resuming bool
		cordon            state.Owner
	}{
		"no record":                       {nil, nil, false, false, state.ByNobody},
		"an admin's cordon":               {nil, traits{clustertest.Cordoned}, false, false, state.ByAdmin},
		"the operator's cordon":           {nil, traits{clustertest.Cordoned, drained}, false, false, state.ByOperator},
		"killed in the drain":             {begun, traits{clustertest.Cordoned}, false, true, state.ByNobody},
		"another reboot in the drain":     {begun, traits{clustertest.Cordoned, rebooted}, false, false, state.ByNobody},
		"killed after the trigger":        {triggered, traits{clustertest.Cordoned}, false, true, state.ByNobody},
		"killed as the node reboots":      {triggered, traits{rebooting}, true, true, state.ByNobody},
		"killed while the node is down":   {triggered, traits{clustertest.NotReady}, true, true, state.ByNobody},
		"cordoned after the reboot":       {triggered, traits{clustertest.Cordoned, rebooted}, true, false, state.ByAdmin},
		"sent elsewhere after the reboot": {triggered, traits{rebooted, clustertest.UpdatingTo("other")}, false, false, state.ByNobody},
		"another command's cordon":        {otherFlags, traits{clustertest.Cordoned, rebooting}, false, false, state.ByNobody},
	} {
		f := healthy(t)
		f.earlier = c.earlier
		f.with(c.node...)
		f.disk.system.BootID = f.node.BootID()
		if got, resuming := startRecord(f); f.rebootStarted() != c.watches || resuming != c.resuming || got.Cordon != c.cordon {
			t.Errorf("%s: watches is %t and resuming %t, with %+v", name, f.rebootStarted(), resuming, got)
		}
	}
}

func TestTheBootThatTheAPIStillShowsIsNoReboot(t *testing.T) {
	f := healthy(t)
	f.disk.system.BootID = "boot-2"
	if got, _ := startRecord(f); got.BootID != "boot-2" || got.Rebooted(f.node) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAnInterruptedResetWaitsForANodeThatDoesNotAnswer(t *testing.T) {
	for _, err := range []error{fmt.Errorf("%w a", node.ErrUnreachable), errJustRebooted, errors.New("cannot reach, says a file")} {
		f := healthy(t)
		f.surveyErr = err
		fresh := f.unreachable()
		f.interrupted()
		if typed := errors.Is(err, node.ErrUnreachable) || errors.Is(err, errJustRebooted); fresh || f.unreachable() != typed {
			t.Errorf("%v: a new run waits: %t; a resumed one: %t", err, fresh, f.unreachable())
		}
	}
}
