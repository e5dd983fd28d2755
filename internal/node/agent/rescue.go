//go:build linux

package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// vitalStartTime is how long the console waits for CRI-O and the kubelet.
const vitalStartTime = 3 * time.Minute

// ending is how far a rescue can go.
type ending int

const (
	// filesOnly leaves the annotations, since no kubeconfig reaches the API or nothing would hold the daemon.
	filesOnly ending = iota
	// whole leaves the daemon nothing to do.
	whole
	// byDaemon has the daemon apply the rest, with a drain and a reboot.
	byDaemon
	// held leaves the reboot to a workstation, which can check availability.
	held
)

func (c *console) rescue(r ondisk.Rescue) error {
	r.Disk = readDisk(r.Entries())
	var refusals []string
	for _, verdict := range r.Verdicts() {
		switch {
		case verdict.Problem == nil:
		case slices.Contains(c.skipped, verdict.Check):
			c.say("Skipped %s: %v", verdict.Check, verdict.Problem)
		case slices.Contains(ondisk.RescueSkippable, verdict.Check):
			refusals = append(refusals, fmt.Sprintf("%s: %v (--skip-check=%[1]s waives this)", verdict.Check, verdict.Problem))
		default:
			refusals = append(refusals, fmt.Sprintf("%s: %v", verdict.Check, verdict.Problem))
		}
	}
	if len(refusals) > 0 {
		return errors.New("refused, and nothing was changed\n  " + strings.Join(refusals, "\n  "))
	}
	node, whyFilesOnly := findNode(c.node)
	end := filesOnly
	if node != nil {
		end = endingOf(r, node.ready() && systemctl("is-active", "--quiet", ondisk.KubeletUnit) == nil)
		whyFilesOnly = errors.New("new ones would have the daemon reboot the node, and nothing here can check that the cluster can spare it")
	} else {
		whyFilesOnly = fmt.Errorf("no kubeconfig reaches the API: %w", whyFilesOnly)
	}
	if end == filesOnly {
		node = nil
	}
	c.showPlan(r, node, whyFilesOnly, end)
	if c.dryRun {
		c.say("Dry run: nothing was changed.")
		return nil
	}
	if credentials := r.Credentials(); len(credentials) > 0 && !slices.Contains(c.skipped, "credentials") && (c.yes || !c.agrees(ondisk.CredentialsWarning(credentials)+" Replace it?")) {
		return errors.New("nothing was changed: replacing " + strings.Join(credentials, ", ") + " needs its own confirmation, or --skip-check=credentials")
	}
	if !c.yes && !c.agrees("Go ahead?") {
		return errors.New("not confirmed, and nothing was changed; without a terminal, pass --yes")
	}
	return c.carryOutRescue(r, node, end)
}

// endingOf is for a node that reaches the API. Its credentials are too few for the
// availability check, so it reboots only a worker that is out of service already.
func endingOf(r ondisk.Rescue, serving bool) ending {
	switch {
	case r.Old != nil && ondisk.SameOS(r.Old, r.Target):
		return whole
	case r.Old != nil && !r.Target.ForControlPlane() && !serving && r.Update().Problem() == nil:
		return byDaemon
	case r.HoldsDaemon():
		return held
	}
	return filesOnly
}

func (c *console) showPlan(r ondisk.Rescue, node *ownNode, whyFilesOnly error, end ending) {
	if node != nil {
		c.say("  stop the kubelet and the daemon, and point node/%s at this config, using %s", node.Metadata.Name, node.Kubeconfig)
	}
	for _, line := range r.Request().Describe() {
		c.say("  %s", line)
	}
	if end == whole {
		c.showPending(r.Target)
	}
	c.say("  restart CRI-O and the kubelet")
	if credentials := r.Credentials(); len(credentials) > 0 {
		c.say("%s", ondisk.CredentialsWarning(credentials))
	}
	switch end {
	case filesOnly:
		c.say("The annotations stay as they are, since %v", whyFilesOnly)
		return
	case byDaemon:
		c.say("More than files differs, so the daemon will then drain and reboot the node, which is out of service already.")
	}
	c.say("Unless its pool is paused or has this config as its target, the operator will send the node back.")
}

func (c *console) carryOutRescue(r ondisk.Rescue, node *ownNode, end ending) error {
	request := r.Request()
	if end == filesOnly || end == held {
		request = r.Marked()
	}
	request.SaveAs = ondisk.NewSavedID("reset", time.Now())
	if err := c.write(r, node, end, request); err != nil {
		return err
	}
	c.say("What was replaced is in %s. Waiting for CRI-O and the kubelet.", ondisk.SavedPath(request.SaveAs))
	if err := awaitVitalUnits(); err != nil {
		return err
	}
	c.say("CRI-O and the kubelet are running.")
	switch end {
	case filesOnly:
		hostname, _ := os.Hostname()
		c.say("From a workstation that reaches the API:\n  - %s", strings.Join(r.Remaining(advice.Client{}, cmp.Or(c.node, hostname)), "\n  - "))
	case whole:
		c.say("The daemon will report Done on %s, with no reboot. Other services keep what they have read until they restart.", r.Target.Name)
	case byDaemon:
		c.say("The daemon will now finish the move to %s.", r.Target.Name)
	case held:
		c.say("Finish with %s, which checks that the node can be spared and reboots it once.", advice.Client{}.MCO("reset node/{name}", node.Metadata.Name))
	}
	return nil
}

// write does all that must not meet an update of the daemon's.
func (c *console) write(r ondisk.Rescue, node *ownNode, end ending, request ondisk.Request) error {
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	hold, err := c.holdDaemon(request, requestPatience)
	if busy, isBusy := errors.AsType[busyError](err); isBusy && busy.state != ondisk.DaemonRebooting {
		c.say("Waiting, since %v. Ctrl-C leaves all as it is.", busy)
		hold, err = c.holdDaemon(request, updatePatience)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	defer hold.release()
	if err := c.checkConfig(request); err != nil {
		return fmt.Errorf("nothing was changed: %w; run the command again", err)
	}
	// A dropped session must not leave the kubelet stopped.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGPIPE, syscall.SIGTERM)
	defer signal.Reset()
	if node == nil {
		return c.applyHeld(request, &ondisk.Response{})
	}
	if err = hold.stopDaemon(); err != nil {
		err = fmt.Errorf("nothing was changed: %w", err)
	} else if err = c.aimAndApply(r, node, end, request); err == nil {
		return nil
	}
	return errors.Join(err, startKubelet())
}

// aimAndApply annotates first: a daemon that came back to the old desiredConfig would apply it again.
func (c *console) aimAndApply(r ondisk.Rescue, node *ownNode, end ending, request ondisk.Request) error {
	annotations := map[string]string{ondisk.DesiredConfigKey: r.Target.Name}
	switch end {
	case whole:
		annotations[ondisk.CurrentConfigKey] = r.Target.Name
		request.Write = append(request.Write, ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: r.Target.JSON})
	case byDaemon:
		request.Write, request.ForceFile = append(request.Write, r.Update().Prepare().Write...), ondisk.ForceCreate
	}
	before, err := node.annotate(annotations)
	if err != nil {
		return fmt.Errorf("no file was changed: %w", err)
	}
	undoPending := func() error { return nil }
	if end == whole {
		undoPending, err = movePending(r.Target)
	}
	var response ondisk.Response
	if err == nil {
		err = c.applyHeld(request, &response)
	}
	if err != nil && len(response.Changed) == 0 {
		// Or the daemon would set out on an update that the plan did not show.
		_, undoing := node.annotate(before)
		return errors.Join(err, undoing, undoPending())
	}
	return err
}

func awaitVitalUnits() error {
	for began := time.Now(); ; time.Sleep(500 * time.Millisecond) {
		jobs, _ := run("systemctl", append([]string{"list-jobs", "--no-legend"}, ondisk.VitalUnits...)...)
		states, _ := run("systemctl", append([]string{"is-active"}, ondisk.VitalUnits...)...)
		if !strings.Contains(jobs, ".service") && slices.Equal(slices.Compact(strings.Fields(states)), []string{"active"}) {
			return nil
		} else if time.Since(began) > vitalStartTime {
			return fmt.Errorf("CRI-O and the kubelet are not both running; see %s", ondisk.VitalLogs)
		}
	}
}
