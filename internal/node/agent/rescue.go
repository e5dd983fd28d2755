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
	// filesOnly leaves the annotations, since no kubeconfig reaches the API or the daemon would reboot the node.
	filesOnly ending = iota
	// complete leaves the daemon nothing to do.
	complete
	// daemonReboots has the daemon apply the rest, with a drain and a reboot.
	daemonReboots
	// needsReset leaves the reboot to a workstation, which can check availability.
	needsReset
)

// endingOf is for a node that reaches the API. Its credentials are too few for the
// availability check, so it reboots only a worker that is out of service already.
func endingOf(r ondisk.Rescue, serving bool) ending {
	switch {
	case r.Layered:
		// Only the cluster knows which image goes with the config.
		return filesOnly
	case r.Old != nil && ondisk.SameOS(r.Old, r.Target):
		return complete
	case r.Old != nil && !r.Target.ForControlPlane() && !serving && r.Update().Problem() == nil:
		return daemonReboots
	case r.HoldsDaemon():
		return needsReset
	}
	return filesOnly
}

// rescuePlan is what the console has decided to do.
type rescuePlan struct {
	ondisk.Rescue
	end ending
	// node is used unless the ending is filesOnly, and unreachable says why there is none.
	node        *ownNode
	unreachable error
}

func (c *console) rescue(r ondisk.Rescue) error {
	if err := c.check(r.Verdicts()); err != nil {
		return err
	}
	p := rescuePlan{Rescue: r}
	if p.node, p.unreachable = findNode(c.node, kubeconfigs); p.node != nil {
		p.end = endingOf(r, p.node.ready() && isActive(ondisk.KubeletUnit))
	}
	c.show(p)
	if c.dryRun {
		c.say("Dry run: nothing was changed.")
		return nil
	}
	credentials := r.Credentials()
	if len(credentials) > 0 && !slices.Contains(c.skipped, "credentials") && (c.yes || !c.confirm(ondisk.CredentialsWarning(credentials)+" Replace it?")) {
		return errors.New("nothing was changed: replacing " + strings.Join(credentials, ", ") + " needs its own confirmation, or --skip-check=credentials")
	}
	if !c.yes && !c.confirm("Go ahead?") {
		return errors.New("not confirmed, and nothing was changed; without a terminal, pass --yes")
	}
	return c.execute(p)
}

func (c *console) check(verdicts []ondisk.Verdict) error {
	var refusals []string
	for _, verdict := range verdicts {
		switch {
		case verdict.Problem == nil:
		case slices.Contains(c.skipped, verdict.Check):
			c.say("Skipped %s: %v", verdict.Check, verdict.Problem)
		case slices.Contains(ondisk.RescueSkippable, verdict.Check):
			refusals = append(refusals, fmt.Sprintf("%s: %v (--skip-check=%[1]s skips this check)", verdict.Check, verdict.Problem))
		default:
			refusals = append(refusals, fmt.Sprintf("%s: %v", verdict.Check, verdict.Problem))
		}
	}
	if len(refusals) > 0 {
		return errors.New("refused, and nothing was changed\n  " + strings.Join(refusals, "\n  "))
	}
	return nil
}

func (c *console) show(p rescuePlan) {
	if p.end != filesOnly {
		c.say("  stop the kubelet and the daemon, and point node/%s at this config, using %s", p.node.Metadata.Name, p.node.Kubeconfig)
	}
	for _, line := range p.Request().Describe() {
		c.say("  %s", line)
	}
	if p.end == complete {
		if pending, _ := stalePending(p.Target); pending.Config != "" {
			c.say("  make this the daemon's pending config in the journal, in place of %s", pending.Config)
		}
	}
	c.say("  restart CRI-O and the kubelet")
	if credentials := p.Credentials(); len(credentials) > 0 {
		c.say("%s", ondisk.CredentialsWarning(credentials))
	}
	if p.end == daemonReboots {
		c.say("The configs differ in more than files, so the daemon will then drain and reboot the node, which is out of service already.")
	}
	switch {
	case p.Layered:
		c.say("%s The annotations stay as they are, since they have to name a config together with its image.", ondisk.ImageStays)
	case p.unreachable != nil:
		c.say("The annotations stay as they are, since no kubeconfig reaches the API: %v", p.unreachable)
	case p.end == filesOnly:
		c.say("The annotations stay as they are. New ones would make the daemon reboot the node, and availability cannot be checked from here.")
	default:
		c.say("Unless its pool is paused or has this config as its target, the operator will send the node back.")
	}
}

func (c *console) execute(p rescuePlan) error {
	request := p.Request()
	if p.end == filesOnly || p.end == needsReset {
		request = p.Marked()
	}
	request.SaveAs = ondisk.NewSavedID("reset", time.Now())
	if err := c.write(p, request); err != nil {
		return err
	}
	c.say("The old files are in %s. Waiting for CRI-O and the kubelet.", ondisk.SavedPath(request.SaveAs))
	if err := awaitVitalUnits(); err != nil {
		return err
	}
	c.say("CRI-O and the kubelet are running.")
	switch p.end {
	case filesOnly:
		hostname, _ := os.Hostname()
		c.say("From a workstation that reaches the API:\n  - %s", strings.Join(p.Remaining(advice.Client{}, cmp.Or(c.node, hostname)), "\n  - "))
	case complete:
		c.say("The daemon will report Done on %s, with no reboot. Other services keep their old settings until they restart.", p.Target.Name)
	case daemonReboots:
		c.say("The daemon will now finish the move to %s.", p.Target.Name)
	case needsReset:
		c.say("Finish with %s, which checks availability and reboots the node once.", advice.Client{}.MCO("reset node/{name}", p.node.Metadata.Name))
	}
	return nil
}

// write does all that must not overlap an update.
func (c *console) write(p rescuePlan, request ondisk.Request) error {
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	hold, err := c.holdDaemon(request, requestWait)
	if busy, isBusy := errors.AsType[busyError](err); isBusy && busy.state != ondisk.DaemonRebooting {
		c.say("Waiting, since %v. Ctrl-C stops without a change.", busy)
		hold, err = c.holdDaemon(request, updateWait)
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
	if p.end == filesOnly {
		return c.applyHeld(request, &ondisk.Response{})
	}
	if err = hold.stopDaemon(); err != nil {
		err = fmt.Errorf("nothing was changed: %w", err)
	} else if err = c.annotateAndApply(p, request); err == nil {
		return nil
	}
	return errors.Join(err, startKubelet())
}

// annotateAndApply annotates first: a daemon that came back to the old desiredConfig would apply it again.
func (h host) annotateAndApply(p rescuePlan, request ondisk.Request) error {
	annotations := map[string]string{ondisk.DesiredConfigKey: p.Target.Name}
	switch p.end {
	case complete:
		annotations[ondisk.CurrentConfigKey] = p.Target.Name
		request.Write = append(request.Write, ondisk.Write{Path: ondisk.CurrentConfigPath, Mode: 0o644, Contents: p.Target.JSON})
	case daemonReboots:
		request.Write = append(request.Write, p.Update().Prepare().Write...)
		request.ForceFile = ondisk.ForceCreate
	}
	before, err := p.node.annotate(annotations)
	if err != nil {
		return fmt.Errorf("no file was changed: %w", err)
	}
	var oldPending pendingEntry
	if p.end == complete {
		oldPending, err = movePending(p.Target)
	}
	var response ondisk.Response
	if err == nil {
		err = h.applyHeld(request, &response)
	}
	if err != nil && len(response.Changed) == 0 {
		// Otherwise the daemon would start an update that the plan did not show.
		_, undoing := p.node.annotate(before)
		return errors.Join(err, undoing, oldPending.write())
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
