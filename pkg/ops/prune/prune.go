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

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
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
	// Builds also deletes the MachineOSBuilds that nothing needs, and so their images, which no backup holds.
	Builds bool
}

// Result is what was deleted, or would be.
type Result struct {
	Plan    ops.Plan `json:"plan"`
	Backup  string   `json:"backup"`  // The file that holds the deleted configs.
	Deleted []string `json:"deleted"` // The names of the deleted rendered configs.
	Kept    []Kept   `json:"kept"`    // The rendered configs that stay, and why.
	// DeletedBuilds and KeptBuilds are the same for MachineOSBuilds, with --builds.
	DeletedBuilds []string `json:"deletedBuilds,omitempty"`
	KeptBuilds    []Kept   `json:"keptBuilds,omitempty"`
}

// Kept is a rendered config that stays.
type Kept struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// workflow is the driver.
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
	w := &workflow{cluster: cluster.Of(target), result: Result{Deleted: []string{}}}
	if w.Plan, err = plan.New(preflight.Prune, w.cluster, options.ChangeOptions, "Prune rendered configs"); err != nil {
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
	f, err := w.read(ctx)
	if err != nil {
		return err
	}
	preflight.Run(ctx, w, f)
	if options.Builds {
		if f.builds, err = w.planBuilds(f, options); err != nil {
			return err
		}
	}
	var unused []metav1.ObjectMeta
	unused, w.result.Kept = f.decide(options, w.cluster.Now())
	for _, kept := range w.result.Kept {
		w.Notef("%s stays: %s.", kept.Name, kept.Reason)
	}
	for _, config := range unused {
		w.result.Deleted = append(w.result.Deleted, config.Name)
	}
	if len(unused) == 0 {
		if len(w.result.DeletedBuilds) > 0 {
			preflight.Run(ctx, w, preflight.Upgrade{Cluster: w.cluster})
		}
		return nil
	}
	w.NeedsConfirmation = true
	w.result.Backup = options.Backup
	if options.Backup == "" {
		if w.stateDir, err = stateDir(); err != nil {
			return fmt.Errorf("there is no folder for the backup (%w); name a file with --backup", err)
		}
		w.result.Backup = filepath.Join(w.stateDir, "pruned-"+w.cluster.Now().UTC().Format("20060102T150405.000Z")+".tar.gz")
	}
	w.saved = archive.ConfigVersions(w.result.Backup)
	reused := !slices.ContainsFunc(unused, func(config metav1.ObjectMeta) bool { return w.saved[config.Name] != archive.VersionOf(&config) })
	if !reused && options.Backup != "" {
		preflight.Run(ctx, w, backupFile(options.Backup))
	}
	preflight.Run(ctx, w, preflight.Upgrade{Cluster: w.cluster})
	w.Abandon = func(context.Context) string {
		return "Keep " + w.result.Backup + " if it was written, as it has the configs that are gone. Run the same command again to carry on"
	}
	if reused {
		w.Notef("The backup %s holds all that is to be deleted, as after an interrupted run.", w.result.Backup)
	} else {
		w.Add(plan.Step{Description: "Save the configs to delete in " + w.result.Backup, Do: w.backUp})
	}
	for _, config := range slices.Backward(unused) {
		w.AddWrite("Delete "+config.Name, func(ctx context.Context, writer cluster.Writer) error { return w.delete(ctx, writer, config) },
			cluster.Configs.Permissions("", "delete"))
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
	return contents.Write(w.result.Backup, w.cluster.Now())
}

func (w *workflow) delete(ctx context.Context, writer cluster.Writer, config metav1.ObjectMeta) error {
	if writer.DryRun() {
		return writer.Delete(ctx, cluster.Configs, &config)
	}
	f, err := w.read(ctx)
	if err != nil {
		return err
	}
	now, exists := f.Config(config.Name)
	reason := f.users()[config.Name]
	if reason == "" && exists && archive.VersionOf(&now) != w.saved[config.Name] {
		reason = "it has changed since the backup"
	}
	if reason == "" {
		return writer.Delete(ctx, cluster.Configs, &config)
	}
	w.Report(fmt.Sprintf("%s stays after all: %s", config.Name, reason))
	w.result.Kept = append(w.result.Kept, Kept{config.Name, reason})
	w.result.Deleted = slices.DeleteFunc(w.result.Deleted, func(name string) bool { return name == config.Name })
	return nil
}

func (w *workflow) read(ctx context.Context) (f facts, err error) {
	f.builds, f.buildsUnread = cluster.List[mco.OSBuild](ctx, w.cluster, cluster.OSBuilds, "")
	if f.buildsUnread != nil && !cluster.Absent(f.buildsUnread) {
		return f, f.buildsUnread
	}
	// The nodes come last, since they change fastest.
	f.Snapshot, err = w.cluster.Snapshot(ctx)
	switch {
	case err != nil:
		return f, err
	case f.RecordsUnread != nil && !cluster.Absent(f.RecordsUnread):
		return f, fmt.Errorf("reading what rollouts and resets need: %w", f.RecordsUnread)
	case !f.Captured.Nodes || !f.Captured.Pools || !f.Captured.Configs:
		return f, fmt.Errorf("this needs nodes, pools and configs; add the output of %s", w.Advice().Kube("get nodes,mcp,mc -o yaml"))
	}
	return f, nil
}

// stateDir is where backups go by default. They hold the pull secret, so the
// working directory, which may be a git checkout, will not do; nor will a cache, which may be emptied.
func stateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "oc-mco"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "oc-mco"), err
}

// facts is all that may need a rendered config.
type facts struct {
	*mco.Snapshot
	builds       []*mco.OSBuild
	buildsUnread error
}

// decide splits the rendered configs, newest first, into those to delete and those that stay.
func (f facts) decide(options Options, now time.Time) (unused []metav1.ObjectMeta, kept []Kept) {
	rendered := mco.Filter(f.Configs, func(config metav1.ObjectMeta) bool { return mco.RenderedFor(config.Name) != "" })
	slices.SortStableFunc(rendered, func(a, b metav1.ObjectMeta) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	users, spared := f.users(), map[string]int{}
	kept = []Kept{}
	for _, config := range rendered {
		switch pool := mco.RenderedFor(config.Name); {
		case users[config.Name] != "":
			kept = append(kept, Kept{config.Name, users[config.Name]})
		case spared[pool] < options.Keep:
			spared[pool]++
			kept = append(kept, Kept{config.Name, "it is among the newest of its pool"})
		case now.Sub(config.CreationTimestamp.Time) < options.OlderThan:
			kept = append(kept, Kept{config.Name, "it is newer than --older-than"})
		default:
			unused = append(unused, config)
		}
	}
	return unused, kept
}

// users says of each config that is needed what needs it.
func (f facts) users() map[string]string {
	users := map[string]string{}
	needs := func(reason string, configs ...string) {
		for _, name := range configs {
			users[name] = reason
		}
	}
	// The records are read as text, which works for every kind and format.
	for _, stored := range f.Records {
		needs("the record "+stored.Name+" needs it, to undo or carry on", mco.RenderedNamesIn(stored.JSON)...)
	}
	for _, build := range f.builds {
		needs("machineosbuild/"+build.Name+" refers to it", build.Spec.MachineConfig.Name)
	}
	needs("a pool selects it as a source", f.SourceNames(f.Pools...)...)
	for _, node := range f.Nodes {
		needs("node/"+node.Name+" names it", node.Current(), node.Desired())
		// The daemon goes by the config on its disk, which only its error names.
		needs("the daemon of node/"+node.Name+" names it", mco.RenderedNamesIn(node.Reason())...)
	}
	for _, pool := range f.Pools {
		needs("pool/"+pool.Name+" names it", pool.Spec.Configuration.Name, pool.Status.Configuration.Name)
	}
	return users
}
