package reset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// armLookInterval spaces out the looks for the error of a unit that could not arm Ignition.
const armLookInterval = 10 * time.Second

// firstBootFacts is what only --mode=firstboot reads of the node.
type firstBootFacts struct {
	config  *ignition.Config
	reading *node.Reading
	err     error
	// changesOS is set if the OS image or the kernel arguments differ from the target's.
	changesOS bool
	// pullErrors gives the reason for each image that the first boot needs and the node cannot pull.
	pullErrors map[string]string
	pullErr    error
}

func (r *reader) readFirstBoot(ctx context.Context) {
	if r.mode != FirstBoot {
		return
	}
	b := &r.firstBoot
	b.config, b.err = r.target.Ignition()
	if b.err == nil {
		query := node.Query{Disks: true, OS: true, Contents: []string{ondisk.IgnitionResultPath}, Paths: withParents(placesOf(b.config))}
		b.reading, b.err = r.nodes.Inspect(ctx, r.node, query)
	}
	if b.err != nil {
		return
	}
	var images []string
	if b.reading.Facts.OS.Image != r.target.Spec.OSImageURL {
		images = append(images, r.target.Spec.OSImageURL)
	}
	b.changesOS = len(images) > 0 || len(ondisk.MissingKernelArguments(r.target.Spec.KernelArguments, r.disk.cmdline)) > 0
	b.pullErrors, b.pullErr = r.readPulls(ctx, images)
}

func (r *reader) readPulls(ctx context.Context, images []string) (map[string]string, error) {
	daemon, err := r.cluster.DaemonImage(ctx, r.node.Name)
	if err != nil {
		return nil, err
	}
	reading, err := r.nodes.Inspect(ctx, r.node, node.Query{Pulls: append(images, daemon)})
	if err != nil {
		return nil, err
	}
	return reading.PullErrors, nil
}

// refuseFirstBoot is for checks that cannot be skipped, since a failure in Ignition leaves a node without SSH.
func refuseFirstBoot(obstacles []string) error {
	if len(obstacles) == 0 {
		return nil
	}
	return errors.New(strings.Join(obstacles, "; ") + "; use the default mode, or --mode=replace")
}

// firstBootConfig adds what the config server would, less the bootstrap kubeconfig, which the node has.
func firstBootConfig(target *mco.Config) ([]byte, error) {
	config, err := target.Ignition()
	if err != nil {
		return nil, err
	}
	encapsulated := mcfgv1.MachineConfig{ObjectMeta: target.ObjectMeta, Spec: target.Spec}
	encapsulated.Spec.Config.Raw = fmt.Appendf(nil, `{"ignition":{"version":%q}}`, config.Version())
	extra := map[string][]byte{}
	var problems [3]error
	extra[ondisk.FirstBootConfigPath], problems[0] = json.Marshal(target)
	extra[ondisk.EncapsulatedPath], problems[1] = json.Marshal(encapsulated)
	extra[ondisk.InitialAnnotationsPath], problems[2] = json.Marshal(annotationsOn(target.Name, ondisk.StateDone))
	if err := errors.Join(problems[:]...); err != nil {
		return nil, err
	}
	entries := entriesOf(target)
	// The node's copy of a skipped path is newer than the config's.
	return config.ForRerun(extra, func(path string) bool {
		return slices.ContainsFunc(entries, func(e ondisk.Entry) bool { return e.Skipped && e.Path == path })
	})
}

func annotationsOn(config, state string) map[string]string {
	return map[string]string{ondisk.CurrentConfigKey: config, ondisk.DesiredConfigKey: config, ondisk.StateKey: state}
}

func firstBootRequest(f *facts, s survey) (ondisk.Request, error) {
	document, err := firstBootConfig(f.target)
	request := f.rewrite(s)
	// Ignition writes the files. The units must be there before it, to be enabled, and it leaves the skipped paths out.
	request.Write = slices.DeleteFunc(request.Write, func(write ondisk.Write) bool {
		return !strings.HasPrefix(write.Path, ondisk.UnitDir+"/") && !ondisk.Skipped(write.Path)
	})
	request.Retire = slices.Sorted(maps.Keys(f.record.Leftovers))
	request.ForceFile = ondisk.ForceRemove
	request.Reload = false
	// Working keeps the node's slot until the daemon has validated the disk.
	request.FirstBoot = &ondisk.FirstBoot{Ignition: document, Node: f.node.Name, Annotations: annotationsOn(f.target.Name, ondisk.StateWorking)}
	request.FirstBoot.Annotations[ondisk.ReasonKey] = ""
	return request, err
}

func (d *driver) armFirstBoot(ctx context.Context) error {
	if err := d.markTriggered(ctx); err != nil || d.record.Rebooted(d.node) {
		return err
	}
	s, err := d.readSurvey(ctx)
	if err != nil {
		return err
	}
	request, err := firstBootRequest(d.facts, s)
	if err != nil {
		return err
	}
	// The unit may cut the connection before the answer is out. A request that has arrived does no harm a second time.
	arrived := false
	send := func() error {
		err := unlessRebooted(d.apply(ctx, d.node, request))
		arrived = err == nil
		if errors.Is(err, node.ErrUnreachable) {
			d.Report("the node may be rebooting: " + err.Error())
		} else if err != nil {
			return d.notArmed(ctx, err)
		}
		return nil
	}
	if err := send(); err != nil {
		return err
	}
	lastLook := time.Now()
	return d.until(ctx, func(live mco.Node) (bool, error) {
		if d.record.Rebooted(live) || time.Since(lastLook) < armLookInterval {
			return d.record.Rebooted(live), nil
		}
		reading, err := d.nodes.Inspect(ctx, live, node.Query{Contents: []string{ondisk.FirstBootErrorPath}})
		lastLook = time.Now()
		switch {
		case err == nil && len(reading.Contents[ondisk.FirstBootErrorPath]) > 0:
			return false, d.notArmed(ctx, ondisk.ParseFirstBootFailure(reading.Contents[ondisk.FirstBootErrorPath]))
		case err == nil && !arrived:
			return false, send()
		}
		return false, nil
	})
}

// notArmed lets the drain be undone, if the node has put back what it changed.
func (d *driver) notArmed(ctx context.Context, cause error) error {
	failure, _ := errors.AsType[ondisk.FirstBootFailure](cause)
	err := d.note(ctx, func(r *state.Reset) { r.Triggered = r.PausedPool || failure.Written })
	return errors.Join(fmt.Errorf("the node could not be armed, and Ignition will not run: %w", cause), err)
}
