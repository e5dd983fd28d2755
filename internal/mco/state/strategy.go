package state

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Strategy is how a rollout goes, once its order is settled.
type Strategy struct {
	// Batch and MaxUnavailable are a count, a percentage of a pool, or "".
	Batch          string          `json:"batch,omitempty"`
	MaxUnavailable string          `json:"maxUnavailable,omitempty"`
	Soak           metav1.Duration `json:"soak"`
	NodeTimeout    metav1.Duration `json:"nodeTimeout"`
	Manual         bool            `json:"manual,omitempty"`
	Windows        []string        `json:"windows,omitempty"`
	// Gates holds checksums. A command from the cluster must never be run, and may hold a secret.
	Gates         []string `json:"gates,omitempty"`
	UndoOnFailure bool     `json:"undoOnFailure,omitempty"`
}

// Validate names the flag that is wrong.
func (s Strategy) Validate() error {
	if s.Soak.Duration < 0 || s.NodeTimeout.Duration <= 0 {
		return errors.New("--soak cannot be negative, and --node-timeout must be more than 0")
	}
	_, err := ParseWindows(s.Windows)
	return errors.Join(checkAmount("--batch", s.Batch), checkAmount("--max-unavailable", s.MaxUnavailable), err)
}

func checkAmount(flag, amount string) error {
	digits, percent := strings.CutSuffix(amount, "%")
	if n, err := strconv.ParseUint(digits, 10, 31); amount != "" && (err != nil || n < 1 || (percent && n > 100)) {
		return fmt.Errorf("%s is %q; use a count from 1, or a percentage such as 10%%", flag, amount)
	}
	return nil
}

// scaled rounds down as the operator does, but not to nothing.
func scaled(amount string, of int) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(amount)), of, false)
	return max(n, 1)
}

// Closed says when the next window opens, or is "" while nodes may start.
func (s Strategy) Closed(now time.Time) string {
	windows, err := ParseWindows(s.Windows)
	if err != nil {
		return err.Error()
	} else if windows.Open(now) {
		return ""
	}
	return "outside the window, until " + windows.Next(now).Format("Mon 2 Jan 15:04 MST")
}

// FitsIn fails if no node could start and soak before the timeout.
func (s Strategy) FitsIn(timeout time.Duration, now time.Time) error {
	windows, err := ParseWindows(s.Windows)
	if err != nil {
		return err
	}
	var wait time.Duration
	if !windows.Open(now) {
		wait = windows.Next(now).Sub(now)
	}
	switch {
	case wait >= timeout:
		return fmt.Errorf("no window opens within the --timeout of %s: it is now %s; raise or drop --timeout", timeout, s.Closed(now))
	case s.Soak.Duration >= timeout-wait:
		return fmt.Errorf("the first node's soak of %s would outlast the --timeout of %s; raise or drop --timeout", s.Soak.Duration, timeout)
	}
	return nil
}
