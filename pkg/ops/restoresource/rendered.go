package restoresource

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/restore"
)

var renderedCheck = preflight.Register(preflight.Check[struct{}]{
	Name:     "true-copy",
	Question: "Is there a true copy of each rendered config that was deleted with the source?",
	Commands: preflight.RestoreSource,
})

var forceFilesCheck = preflight.Register(preflight.Check[struct{}]{
	Name:      "force-files",
	Question:  "Can the nodes that need such a rendered config be searched for a force file, which would reboot them once it is back?",
	Commands:  preflight.RestoreSource,
	Skippable: preflight.Every,
})

// renderedOptions is for the restore of the rendered configs. The source follows, so nothing is lost.
func (d *driver) renderedOptions() restore.Options {
	options := restore.Options{Nodes: d.options.Nodes, Names: d.missing(), NoWait: true}
	options.Timeout, options.SkipChecks = d.options.Timeout, append(d.SkipsFor(preflight.Restore), preflight.LostSources.Name)
	if len(d.found.rendered) > 0 {
		// They came from JSON.
		list, _ := json.Marshal(d.found.rendered)
		options.FromFiles, options.Stdin = []string{manifest.Stdin}, bytes.NewReader(list)
	}
	return options
}

// checkRendered asks now what will not change with the hold. The other checks would judge updates that the hold prevents.
func (d *driver) checkRendered(ctx context.Context) {
	if d.result.Rendered = append(d.result.Rendered, d.missing()...); len(d.result.Rendered) == 0 {
		return
	}
	options := d.renderedOptions()
	options.DryRun = plan.DryRunClient
	options.Show = func(planned ops.Plan) {
		for _, check := range planned.Checks {
			for _, own := range []preflight.Check[struct{}]{renderedCheck, forceFilesCheck} {
				if check.Name == own.Name && check.Status == plan.Passed {
					own.Report(d, nil)
				} else if check.Name == own.Name {
					own.Report(d, errors.New(check.Message))
				}
			}
		}
	}
	if _, err := restore.Run(ctx, d.target, options); err != nil && !errors.As(err, new(*plan.RefusedError)) {
		renderedCheck.Report(d, err)
	}
}

// addRendered comes before the source, from which the operator would render the config again with no look at force files or waiting updates.
func (d *driver) addRendered() {
	if len(d.result.Rendered) == 0 {
		return
	}
	d.AddWrite("Take back the update of each node that was told to update, and could not begin", d.takeBack, cluster.Nodes.Permissions("", "patch"))
	d.Add(plan.Step{Description: "Restore " + mco.ListNames(d.result.Rendered) + ", after removing any force file", Repeats: true,
		Do: func(ctx context.Context) error {
			options := d.renderedOptions()
			options.Progress = func(line string) { d.Report("restore-rendered: " + line) }
			options.Confirm = func(planned ops.Plan) error {
				if more := mco.Filter(planned.Disrupts, func(name string) bool { return !slices.Contains(d.Disrupts, name) }); len(more) > 0 {
					return fmt.Errorf("that would update %s, which the plan did not say; to see why and agree to it, run %s",
						mco.ListNames(more), d.Advice().MCO("restore-rendered {name...}", d.result.Rendered...))
				}
				return nil
			}
			options.ConfirmRisk = d.options.ConfirmRisk
			if _, err := restore.Run(ctx, d.target, options); err != nil {
				// Its RefusedError must not pass for ours, which would say that nothing was changed.
				return retry.Permanent(errors.New(err.Error()))
			}
			return nil
		}}, cluster.Configs.Permissions("", "create"))
}

func (d *driver) takeBack(ctx context.Context, writer cluster.Writer) error {
	s, err := d.cluster.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, node := range s.Dependents(d.result.Rendered...) {
		if pool := s.PoolOf(node); pool != nil && pool.Spec.Paused && mayTakeBack(s, node) {
			if err := writer.Annotate(ctx, node, node.Has().Annotations()); err != nil {
				return err
			}
		}
	}
	return nil
}
