// Package prune deletes rendered configs that nothing needs, after a backup.
package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/archive"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what to spare, besides all that is in use.
type Options struct {
	ops.ChangeOptions
	// Keep is how many of each pool's newest unused configs stay.
	Keep      int
	OlderThan time.Duration
	// Backup is the file that first receives the configs to delete. The default is in the user's state folder.
	Backup string
}

// Result is what was deleted, or would be.
type Result struct {
	Plan    ops.Plan `json:"plan"`
	Backup  string   `json:"backup"`
	Deleted []string `json:"deleted"`
	Kept    []Kept   `json:"kept"`
}

// Kept is a rendered config that stays.
type Kept struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type workflow struct {
	*plan.Plan
	cluster *cluster.Cluster
	// saved gives the version of each config that is in the backup.
	saved map[string]string
	// stateDir is set if the backup goes there.
	stateDir string
	result   Result
}

// Run checks each config again just before it deletes it.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	if options.Keep < 0 || options.OlderThan < 0 {
		return nil, errors.New("--keep and --older-than cannot be negative")
	}
	w := &workflow{cluster: cluster.Of(target), result: Result{Deleted: []string{}, Kept: []Kept{}}}
	if w.Plan, err = plan.New(w.cluster, options.ChangeOptions, "Prune rendered configs", "upgrade"); err != nil {
		return nil, err
	}
	if err = w.build(ctx, options); err == nil {
		err = w.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	w.result.Plan = w.Summary
	return &w.result, nil
}

func (w *workflow) build(ctx context.Context, options Options) error {
	s, users, err := w.users(ctx)
	if err != nil {
		return err
	}
	rendered := slices.DeleteFunc(slices.Clone(s.Configs), func(config metav1.ObjectMeta) bool { return mco.RenderedFor(config.Name) == "" })
	slices.SortStableFunc(rendered, func(a, b metav1.ObjectMeta) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	unused := map[string]int{}
	var doomed []metav1.ObjectMeta
	for _, config := range rendered {
		reason, pool := users[config.Name], mco.RenderedFor(config.Name)
		if reason == "" {
			if unused[pool]++; unused[pool] <= options.Keep {
				reason = "it is among the newest of its pool"
			} else if w.cluster.Now().Sub(config.CreationTimestamp.Time) < options.OlderThan {
				reason = "it is too young"
			}
		}
		if reason != "" {
			w.result.Kept = append(w.result.Kept, Kept{config.Name, reason})
			w.Notef("%s stays: %s.", config.Name, reason)
		} else {
			doomed, w.result.Deleted = append(doomed, config), append(w.result.Deleted, config.Name)
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	w.NeedsConfirmation, w.result.Backup = true, options.Backup
	if options.Backup == "" {
		if w.stateDir, err = stateDir(); err != nil {
			return fmt.Errorf("there is no folder for the backup (%w); name a file with --backup", err)
		}
		w.result.Backup = filepath.Join(w.stateDir, "pruned-"+time.Now().UTC().Format("20060102T150405.000Z")+".tar.gz")
	}
	w.saved = archive.ConfigVersions(w.result.Backup)
	reused := !slices.ContainsFunc(doomed, func(config metav1.ObjectMeta) bool { return w.saved[config.Name] != archive.VersionOf(&config) })
	if !reused && options.Backup != "" {
		w.Check("backup-file", archive.CheckFree(w.result.Backup))
	}
	upgrading, err := w.cluster.Upgrading(ctx)
	if upgrading {
		err = errors.New("the cluster is upgrading; prune once that has finished")
	}
	w.Check("upgrade", err)
	w.Abandon = func(context.Context) string {
		return "Keep " + w.result.Backup + " if it was written, as it has the configs that are gone. Run the same command again to carry on"
	}
	if reused {
		w.Notef("The backup %s holds all that is to be deleted, as after an interrupted run.", w.result.Backup)
	} else {
		w.Add(plan.Step{Description: "Save the configs to delete in " + w.result.Backup, Do: w.backUp})
	}
	for _, config := range slices.Backward(doomed) {
		w.AddWrite("Delete "+config.Name, func(ctx context.Context, writer cluster.Writer) error { return w.delete(ctx, writer, config) }, cluster.Configs.Permissions("", "delete"))
	}
	return nil
}

func (w *workflow) backUp(ctx context.Context) error {
	contents, err := archive.CollectConfigs(ctx, w.cluster, w.result.Deleted)
	if err == nil && w.stateDir != "" {
		err = os.MkdirAll(w.stateDir, 0o700)
	}
	if err != nil {
		return err
	}
	for _, config := range contents.Objects[cluster.Configs] {
		w.saved[config.GetName()] = archive.VersionOf(config)
	}
	return contents.Write(w.result.Backup, time.Now())
}

func (w *workflow) delete(ctx context.Context, writer cluster.Writer, config metav1.ObjectMeta) error {
	if writer.DryRun() {
		return writer.Delete(ctx, cluster.Configs, &config)
	}
	s, users, err := w.users(ctx)
	if err != nil {
		return err
	}
	now, exists := s.Config(config.Name)
	reason := users[config.Name]
	if reason == "" && exists && archive.VersionOf(&now) != w.saved[config.Name] {
		reason = "it has changed since the backup"
	}
	if reason == "" {
		return writer.Delete(ctx, cluster.Configs, &config)
	}
	w.Report(fmt.Sprintf("%s stays after all: %s", config.Name, reason))
	w.result.Kept, w.result.Deleted = append(w.result.Kept, Kept{config.Name, reason}), slices.DeleteFunc(w.result.Deleted, func(name string) bool { return name == config.Name })
	return nil
}

// users says of each config that is needed what needs it.
func (w *workflow) users(ctx context.Context) (*mco.Snapshot, map[string]string, error) {
	records, err := w.cluster.Records(ctx)
	// The records are read as text, which works for every kind and format.
	users := map[string]string{}
	for _, record := range records {
		for _, name := range mco.RenderedNamesIn(record.JSON) {
			users[name] = "the record " + record.Name + " needs it, to undo or carry on"
		}
	}
	if errors.Is(err, cluster.ErrNotCaptured) {
		w.Check("records", fmt.Errorf("there are no records of rollouts and resets, which may need some of these configs: they are %w", cluster.ErrNotCaptured))
	} else if err != nil && !cluster.Absent(err) {
		return nil, nil, fmt.Errorf("reading what rollouts and resets need: %w", err)
	}
	builds, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.OSBuilds, "")
	if errors.Is(err, cluster.ErrNotCaptured) {
		w.Check("image-builds", fmt.Errorf("there are no MachineOSBuilds, which may need some of these configs: they are %w", cluster.ErrNotCaptured))
	} else if err != nil && !cluster.Absent(err) {
		return nil, nil, err
	}
	for _, build := range builds {
		name, _, _ := unstructured.NestedString(build.Object, "spec", "machineConfig", "name")
		users[name] = "machineosbuild/" + build.GetName() + " refers to it"
	}
	// The nodes come last, since they change fastest.
	s, err := w.cluster.Snapshot(ctx)
	if err != nil {
		return nil, nil, err
	} else if captured := s.Captured; !captured.Nodes || !captured.Pools || !captured.Configs {
		return nil, nil, fmt.Errorf("this needs nodes, pools and configs; add the output of %s", w.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	for _, name := range s.SourceNames(s.Pools...) {
		users[name] = "a pool selects it as a source"
	}
	for _, node := range s.Nodes {
		for _, name := range []string{node.Current(), node.Desired()} {
			users[name] = "node/" + node.Name + " names it"
		}
		// The daemon goes by the config on its disk, which only its error names.
		for _, name := range mco.RenderedNamesIn(node.Reason()) {
			users[name] = "the daemon of node/" + node.Name + " names it"
		}
	}
	for _, pool := range s.Pools {
		for _, name := range []string{pool.Spec.Configuration.Name, pool.Status.Configuration.Name} {
			users[name] = "pool/" + pool.Name + " names it"
		}
	}
	return s, users, nil
}
