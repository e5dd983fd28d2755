package node

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

func TestOnlyTheRunningDaemonsLogCounts(t *testing.T) {
	const (
		running  = "7 /run/bin/machine-config-daemon start"
		done     = "now stderr F I0328 20:00:00.1 7 daemon.go:1] In desired state"
		updating = "now stderr F I0328 20:00:00.1 7 update.go:1] Adding SIGTERM protection"
	)
	type logs = map[string]string
	for name, k := range map[string]struct {
		looks []daemonLook
		want  ondisk.DaemonState
	}{
		"its log has outlived it":    {[]daemonLook{{"", logs{"pod/0.log": done}}}, ondisk.DaemonAbsent},
		"the last boot's had its ID": {[]daemonLook{{running, logs{"pod/0.log": done, "pod/1.log": ""}}}, ondisk.DaemonStarting},
		"its log was rotated":        {[]daemonLook{{running, logs{"pod/0.log.20260328-200000": done, "pod/0.log": ""}}}, ondisk.DaemonDone},
		"it has no log":              {[]daemonLook{{running, nil}}, ondisk.DaemonUnknown},
		"it is the first boot's":     {[]daemonLook{{"7 machine-config-daemon " + ondisk.FirstBootCommand, nil}}, ondisk.DaemonUpdating},
		"a deleted pod's is updating": {[]daemonLook{{running + "\n8 machine-config-daemon", logs{"old/0.log": updating, "new/0.log": ""}}},
			ondisk.DaemonUpdating},
		"an update ended in a reading":  {[]daemonLook{{running, logs{"pod/0.log": updating}}, {running, logs{"pod/0.log": done}}}, ondisk.DaemonUpdating},
		"an update began in a reading":  {[]daemonLook{{running, logs{"pod/0.log": done}}, {running, logs{"pod/0.log": updating}}}, ondisk.DaemonUpdating},
		"it has validated in a reading": {[]daemonLook{{running, logs{"pod/0.log": ""}}, {running, logs{"pod/0.log": done}}}, ondisk.DaemonDone},
	} {
		if got := daemonState(k.looks); got != k.want {
			t.Errorf("%s: got that it %s, want that it %s", name, got, k.want)
		}
	}
}

func TestADoneThatTheLogDoesNotBearOutHasAWayOut(t *testing.T) {
	const remedy = "oc delete pod -n openshift-machine-config-operator -l k8s-app=machine-config-daemon --field-selector spec.nodeName=a"
	for state, advised := range map[ondisk.DaemonState]bool{
		ondisk.DaemonFailed: true, ondisk.DaemonStarting: true, ondisk.DaemonUnknown: true, ondisk.DaemonAbsent: true,
		ondisk.DaemonDone: false, ondisk.DaemonDraining: false, ondisk.DaemonUpdating: false, ondisk.DaemonRebooting: false,
	} {
		err := logDisagrees(state, "a", advice.Client{})
		said := fmt.Sprint(err)
		if (err == nil) != (state == ondisk.DaemonDone) || (strings.Contains(said, remedy) && strings.Contains(said, "the Node says Done")) != advised {
			t.Errorf("it %s: got %s", state, said)
		}
	}
}

func TestARebootThatNeverComesHasAWayOut(t *testing.T) {
	if !errors.Is(ErrRebooting, ErrRebooted) || !strings.Contains(ErrRebooting.Error(), "sudo systemctl reboot") {
		t.Error("got", ErrRebooting)
	}
}
