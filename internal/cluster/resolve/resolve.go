// Package resolve finds the MachineConfig that an argument means: a file, a
// name, or the config of a pool or node.
package resolve

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Finder opens the cluster only once an argument needs it.
type Finder struct {
	Open  func() (*cluster.Handle, error)
	Stdin io.Reader

	cluster  *cluster.Cluster
	snapshot *mco.Snapshot
}

// Found is a config and what to call it.
type Found struct {
	*mco.Config
	Label string
}

// Config finds one config. That of a pool is its target, and that of a node the one that it is on.
func (f *Finder) Config(ctx context.Context, argument string) (Found, error) {
	kind, name := Split(argument)
	if IsFile(argument) {
		return f.fromFile(argument)
	}
	if kind == Pool || kind == Node {
		current, target, err := f.Journey(ctx, argument)
		if err != nil {
			return Found{}, err
		}
		if kind == Node {
			return f.Named(ctx, current)
		}
		return f.Named(ctx, target)
	}
	if err := f.connect(ctx); err != nil {
		return Found{}, fmt.Errorf("%s is not a file, and as a MachineConfig it cannot be looked up: %w", argument, err)
	}
	name, err := f.complete(name)
	if err != nil {
		return Found{}, err
	}
	return f.Named(ctx, name)
}

// IsFile is true of what exists on disk, or looks like a path and no object's name.
func IsFile(argument string) bool {
	kind, _ := Split(argument)
	if info, err := os.Stat(argument); argument == manifest.Stdin || (err == nil && !info.IsDir() && kind == "") {
		return true
	}
	return kind == "" && (strings.ContainsAny(argument, `/\`) || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(argument)))
}

func (f *Finder) connect(ctx context.Context) error {
	if f.snapshot != nil {
		return nil
	}
	handle, err := f.Open()
	if err != nil {
		return err
	}
	f.cluster = cluster.Of(handle)
	snapshot, err := f.cluster.PoolSnapshot(ctx)
	if err == nil {
		f.snapshot = snapshot
	}
	return err
}

// PoolOf finds pool/NAME, or the pool of node/NAME and that node.
func (f *Finder) PoolOf(ctx context.Context, argument string) (pool *mco.Pool, node mco.Node, err error) {
	if err := f.connect(ctx); err != nil {
		return nil, node, err
	}
	kind, name := Split(argument)
	if kind != Node {
		pool, err = FindPool(f.snapshot, name)
		return pool, node, err
	}
	if node, err = f.cluster.Node(ctx, name); cluster.Absent(err) {
		return nil, node, NoSuchNode(f.cluster.Advice, name)
	} else if err != nil {
		return nil, node, err
	}
	return f.snapshot.PoolOf(node), node, nil
}

// Journey names the config that a pool or node is on, and the one that it is bound for.
func (f *Finder) Journey(ctx context.Context, argument string) (current, target string, err error) {
	pool, node, err := f.PoolOf(ctx, argument)
	switch {
	case err != nil:
		return "", "", err
	case node.Node == nil:
		current, target = pool.Status.Configuration.Name, pool.Spec.Configuration.Name
	case pool == nil || node.Desired() != node.Current():
		current, target = node.Current(), node.Desired()
	default:
		current, target = node.Current(), pool.Spec.Configuration.Name
	}
	if current == "" && target == "" || (node.Node != nil && current == "") {
		return "", "", fmt.Errorf("%s has no config yet; %s may say why", argument, f.cluster.Advice.MCO("doctor"))
	}
	return current, target, nil
}

// Named reads the config of exactly this name. A pool or node must have been looked up first.
func (f *Finder) Named(ctx context.Context, name string) (Found, error) {
	config, err := f.cluster.Config(ctx, f.snapshot, name)
	switch {
	case err != nil || config != nil:
		return Found{config, name}, err
	case name == "":
		return Found{}, fmt.Errorf("the pool has not finished any config yet; %s may say why", f.cluster.Advice.MCO("doctor"))
	case f.cluster.Offline():
		return Found{}, fmt.Errorf("machineconfig/%s is not in the offline files; add %s, or if it was deleted run %s",
			name, f.cluster.Advice.Kube("get mc -o yaml"), f.cluster.Advice.MCO("restore-rendered"))
	}
	return Found{}, fmt.Errorf("machineconfig/%s is missing; %s brings it back", name, f.cluster.Advice.MCO("restore-rendered"))
}

// Sources reads the configs that a pool selects.
func (f *Finder) Sources(ctx context.Context, pool *mco.Pool) ([]*mco.Config, error) {
	return f.cluster.ConfigsNamed(ctx, f.snapshot, f.snapshot.SourceNames(pool))
}

// complete accepts the start of a rendered config's name or of its hash, as status prints it.
func (f *Finder) complete(name string) (string, error) {
	if f.snapshot.HasConfig(name) {
		return name, nil
	}
	switch matches, err := ondisk.CompleteName(name, f.snapshot.ConfigNames()); {
	case err != nil:
		return "", err
	case slices.ContainsFunc(matches, f.snapshot.HasConfig):
		return mco.Filter(matches, f.snapshot.HasConfig)[0], nil
	case len(matches) > 0 && slices.Contains(f.snapshot.MissingConfigs(), matches[0]) && f.snapshot.Captured.Configs:
		return matches[0], nil
	case f.snapshot.Pool(name) != nil:
		return "", fmt.Errorf("there is no file or MachineConfig %[1]s; did you mean pool/%[1]s?", name)
	case !f.snapshot.Captured.Configs:
		return "", fmt.Errorf("%s is not a file, and MachineConfigs are %w; add %s", name, cluster.ErrNotCaptured, f.cluster.Advice.Kube("get mc -o yaml"))
	}
	return "", fmt.Errorf("there is no file or MachineConfig %s; %s lists them", name, f.cluster.Advice.Kube("get mc"))
}

// fromFile takes the one MachineConfig of a file, a node's copy of one, or a bare Ignition config.
func (f *Finder) fromFile(path string) (Found, error) {
	files, err := cluster.ConfigLoader(f.Stdin).Load([]string{path})
	if err != nil {
		return Found{}, err
	}
	var found []manifest.Object
	var names []string
	for _, object := range slices.Concat(files.Objects, files.Nameless) {
		if object.Kind == "" || object.Kind == cluster.Configs.Name || object.GroupKind == manifest.Ignition {
			found = append(found, object)
			names = append(names, object.Name)
		} else if object.GroupKind == manifest.Butane {
			return Found{}, fmt.Errorf("%s is a Butane file; convert it first, with %s", object.File, advice.Local("butane FILE"))
		}
	}
	switch {
	case len(found) == 0:
		return Found{}, fmt.Errorf("%s holds no MachineConfig", path)
	case len(found) > 1:
		return Found{}, fmt.Errorf("%[1]s holds %[2]d MachineConfigs (%[3]s); name one, with --offline %[1]s", path, len(found), mco.ListNames(names))
	}
	object, config := found[0], &mco.Config{}
	if object.GroupKind == manifest.Ignition {
		config.Name, config.Spec.Config.Raw = "ignition", object.JSON
	} else if config, err = cluster.Decode[mco.Config](object); err != nil {
		return Found{}, err
	}
	if _, err := config.Ignition(); err != nil {
		problem := mco.RenderProblems(config, "")[0]
		return Found{}, fmt.Errorf("%s: %s", object.Where(problem.Field), problem)
	}
	return Found{config, object.File}, nil
}
