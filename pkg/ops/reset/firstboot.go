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

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// armLookInterval spaces out the looks for the error of a unit that could not arm Ignition.
const armLookInterval = 10 * time.Second

func (w *workflow) planFirstBoot() {
	w.Title += ", by a first boot"
	w.Risk("console", "If Ignition fails, "+w.node.Name+" fails every boot before SSH is up, and only its console can mend that. You need access to it.")
	w.Add(plan.Step{
		Description: "In one unit on the node: stop the kubelet and the daemon, write " + ondisk.IgnitionConfigPath +
			", point the annotations at the config, enable its units, remove stale files, create " + ondisk.FirstBootFlagPath + " and reboot",
		Do: w.inOldBoot(w.firstBoot),
	})
	w.addVerify()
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
	// The node's copy of a skipped path is newer than the config's.
	skipped := slices.DeleteFunc(entriesOf(target), func(e ondisk.Entry) bool { return !e.Skipped })
	return config.ForRerun(extra, func(path string) bool {
		return slices.ContainsFunc(skipped, func(e ondisk.Entry) bool { return e.Path == path })
	})
}

func annotationsOn(config, state string) map[string]string {
	return map[string]string{ondisk.CurrentConfigKey: config, ondisk.DesiredConfigKey: config, ondisk.StateKey: state}
}

func (w *workflow) firstBoot(ctx context.Context) error {
	if err := w.trigger(ctx); err != nil || w.record.rebooted(w.node) {
		return err
	}
	request, err := w.firstBootRequest(ctx)
	if err != nil {
		return err
	}
	// The unit may cut the connection before the answer is out. A request that has arrived does no harm a second time.
	send := func() (arrived bool, _ error) {
		if _, err := w.Nodes.Apply(ctx, w.node, request); errors.Is(err, node.ErrUnreachable) {
			w.Report("the node may be rebooting: " + err.Error())
			return false, nil
		} else if err != nil && !errors.Is(err, node.ErrRebooted) {
			return false, w.notArmed(ctx, err)
		}
		return true, nil
	}
	arrived, err := send()
	if err != nil {
		return err
	}
	lastLook := time.Now()
	return w.Cluster.UntilNodes(ctx, []string{w.node.Name}, func(nodes []mco.Node) (bool, error) {
		if node := nodes[0]; w.record.rebooted(node) || time.Since(lastLook) < armLookInterval {
			return w.record.rebooted(node), nil
		}
		reading, err := w.Nodes.Inspect(ctx, nodes[0], node.Query{Contents: []string{ondisk.FirstBootErrorPath}})
		switch lastLook = time.Now(); {
		case err != nil:
			return false, nil
		case len(reading.Contents[ondisk.FirstBootErrorPath]) > 0:
			return false, w.notArmed(ctx, errors.New(string(reading.Contents[ondisk.FirstBootErrorPath])))
		case !arrived:
			arrived, err = send()
		}
		return false, err
	})
}

func (w *workflow) firstBootRequest(ctx context.Context) (ondisk.Request, error) {
	s, err := w.survey(ctx)
	if err != nil {
		return ondisk.Request{}, err
	}
	document, err := firstBootConfig(w.target)
	request := s.rewrite()
	// Ignition writes the files. The units must be there before it, to be enabled, and it leaves the skipped paths out.
	request.Write = slices.DeleteFunc(request.Write, func(write ondisk.Write) bool {
		return !strings.HasPrefix(write.Path, ondisk.UnitDir+"/") && !ondisk.Skipped(write.Path)
	})
	request.Retire = slices.Sorted(maps.Keys(w.record.Leftovers))
	request.BootID, request.SaveAs, request.ForceFile, request.Reload = w.record.BootID, w.record.ID, ondisk.ForceRemove, false
	// Working keeps the node's slot until the daemon has validated the disk.
	request.FirstBoot = &ondisk.FirstBoot{Ignition: document, Node: w.node.Name, Annotations: annotationsOn(w.target.Name, ondisk.StateWorking)}
	request.FirstBoot.Annotations[ondisk.ReasonKey] = ""
	return request, err
}

// notArmed lets the drain be undone, if the node has put back what it changed.
func (w *workflow) notArmed(ctx context.Context, cause error) error {
	written := strings.Contains(cause.Error(), ondisk.PartlyWritten)
	return errors.Join(fmt.Errorf("the node could not be armed, and Ignition will not run: %w", cause), w.note(ctx, func(r *progress) { r.Triggered = r.PausedPool || written }))
}
