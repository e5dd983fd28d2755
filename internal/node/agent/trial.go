//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// judge applies the timer's rule, and removes the label of a trial whose time is up. The next look tries that again.
func judge(timer ondisk.Timer, look ondisk.Look) (ondisk.Clock, ondisk.TimerPhase) {
	if timer.Trial == 0 {
		return timer.Judge(look)
	}
	clock, phase, leave := timer.JudgeTrial(look)
	if leave {
		node, err := findNode("", kubeconfigs[:1])
		if err == nil {
			err = node.leaveTrial(map[string]string{})
		}
		if err != nil {
			log.Printf("the trial is over, and its label stays: %v", err)
		}
	}
	return clock, phase
}

// leaveTrial sets annotations in the same patch, or the trial's pool would send the node on again.
func (n *ownNode) leaveTrial(annotations map[string]string) error {
	patch, err := json.Marshal(map[string]map[string]any{"metadata": {"labels": map[string]any{ondisk.TrialKey: nil}, "annotations": annotations}})
	if err != nil {
		return err
	}
	return n.request(http.MethodPatch, patch)
}

// renewTrial gives a trial a new time, and keeps the saved files. It needs the lock, and reports false if the node has no trial's timer.
func (h host) renewTrial(length time.Duration) (bool, error) {
	timer, err := load[ondisk.Timer](h, ondisk.TimerPath)
	if err != nil || timer.Phase != ondisk.Armed || timer.Trial == 0 {
		return false, err
	}
	timer.Trial, timer.Clock.Age, timer.Clock.Tried = length, 0, time.Nanosecond
	return true, errors.Join(systemctl("stop", ondisk.TimerUnit), store(h, ondisk.TimerPath, timer), systemctl("start", ondisk.TimerUnit))
}
