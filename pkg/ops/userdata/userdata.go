// Package userdata gives a pool the secret that its new machines boot from.
package userdata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says which pool gets user-data.
type Options struct {
	ops.ChangeOptions
	Pool string
	// MachineSet, if set, is pointed at the secret and given the pool's node label.
	MachineSet string
	// FromSecret is the secret to copy. The default is the one that MachineSet
	// uses or, without one, the one that the worker pool uses.
	FromSecret string
	// Overwrite replaces a different secret of the same name, after saving it.
	Overwrite bool
	// Include lists files, or "-" for Stdin, of Ignition configs or MachineConfigs
	// to add for the MachineSet alone, whose secret is then named after it.
	Include []string
	Stdin   io.Reader
}

// Result is what was written, or would be.
type Result struct {
	Plan      ops.Plan `json:"plan"`
	Namespace string   `json:"namespace"`
	Secret    string   `json:"secret"`
	// Source is the secret that was copied.
	Source string `json:"source"`
	URL    string `json:"url"`
	// Config is the rendered config that a new machine would get.
	Config     string `json:"config"`
	MachineSet string `json:"machineSet,omitempty"`
	// Changed lists the objects written, as KIND/NAME, and Backups where their old versions are.
	Changed []string `json:"changed"`
	Backups []string `json:"backups"`
	// Objects holds the changed objects, whole and in order.
	Objects []json.RawMessage `json:"-"`
	// UserData is the new pointer config, which may hold credentials.
	UserData []byte `json:"-"`
}

type workflow struct {
	*plan.Plan
	Options
	cluster   *cluster.Cluster
	snapshot  *mco.Snapshot
	fragments [][]byte
	result    Result
}

// Run plans the change and, unless it is a dry run, carries it out.
func Run(ctx context.Context, target *ops.Cluster, options Options) (*Result, error) {
	w := &workflow{Options: options, cluster: cluster.Of(target)}
	w.result = Result{Secret: options.Pool + "-user-data", MachineSet: options.MachineSet, Changed: []string{}, Backups: []string{}}
	if len(validation.IsDNS1123Subdomain(options.Pool)) > 0 {
		return nil, fmt.Errorf("%q cannot be the name of a pool; %s lists them", options.Pool, w.cluster.Advice.Kube("get mcp"))
	}
	if len(options.Include) > 0 {
		if w.result.Secret = options.MachineSet + "-user-data"; options.MachineSet == "" {
			return nil, errors.New("--include is for one MachineSet; name it with --machineset")
		} else if options.MachineSet == options.Pool {
			w.result.Secret = options.MachineSet + "-own-user-data"
		}
	}
	skippable := append([]string{"gitops", "boot-image", "ca-rotation", machineapi.ManagedBootImagesCheck}, plan.ConfigChecks...)
	var err error
	if w.Plan, err = plan.New(w.cluster, options.ChangeOptions, "Give pool/"+options.Pool+" its own user-data", skippable...); err != nil {
		return nil, err
	}
	if err := w.readFragments(); err != nil {
		return nil, err
	}
	if w.snapshot, err = w.cluster.PoolSnapshot(ctx); err != nil {
		return nil, err
	}
	if err := w.build(ctx); err != nil {
		return nil, err
	}
	if err := w.Execute(ctx); err != nil {
		return nil, err
	}
	w.result.Plan = w.Summary
	return &w.result, nil
}

func (w *workflow) build(ctx context.Context) error {
	w.Check("pool-is-served", w.checkPool())
	var set *machineSet
	if w.MachineSet != "" {
		var err error
		if set, err = w.readMachineSet(ctx); err != nil {
			return err
		} else if !w.Check(machineapi.AuthorityCheck, machineapi.SetAuthority(set.Unstructured)) {
			return nil
		}
	}
	source, err := w.source(ctx, set)
	if err != nil {
		return err
	}
	if err := w.planSecret(ctx, source); err != nil {
		return err
	} else if set == nil {
		return w.warnOfEnrolled(ctx)
	}
	w.checkSecretFor(ctx, set)
	if len(w.fragments) > 0 {
		if err := w.checkFragments(ctx, set); err != nil {
			return err
		}
	}
	return w.planMachineSet(set)
}

// checkPool refuses what the config server would answer with a 500.
func (w *workflow) checkPool() error {
	const consequence = "a new machine would ask for its config forever"
	if !w.snapshot.Captured.Pools {
		return fmt.Errorf("pools are %w", cluster.ErrNotCaptured)
	}
	pool := w.snapshot.Pool(w.Pool)
	if pool == nil {
		var names []string
		for _, other := range w.snapshot.Pools {
			names = append(names, other.Name)
		}
		return fmt.Errorf("pool/%s does not exist, so %s; create it first (the pools are %s)", w.Pool, consequence, mco.ListNames(names))
	}
	served, target := mco.ServedConfig(pool), pool.Spec.Configuration.Name
	switch {
	case pool.DeletionTimestamp != nil:
		return fmt.Errorf("pool/%s is being deleted, so %s", w.Pool, consequence)
	case served == "":
		return fmt.Errorf("pool/%s has not rendered a config yet, so %s; wait, or see %s", w.Pool, consequence, w.cluster.Advice.Kube("describe mcp {name}", w.Pool))
	case w.snapshot.Captured.Configs && !w.snapshot.HasConfig(served):
		return fmt.Errorf("pool/%s is served %s, which is missing, so %s; run %s", w.Pool, served, consequence, w.cluster.Advice.MCO("restore-rendered"))
	case served != target:
		w.Warnf("A new machine would get %s, not the pool's target %s: the config server hands that out only once a node has updated to it.", served, target)
	}
	w.result.Config = served
	w.Notef("A new machine would get %s.", served)
	return nil
}

// changes records an object that the plan writes.
func (w *workflow) changes(kind cluster.Kind, name string, object json.RawMessage) {
	w.result.Changed = append(w.result.Changed, strings.ToLower(kind.Name)+"/"+name)
	w.result.Objects = append(w.result.Objects, object)
}

var errChanged = errors.New("it was changed by someone else since the plan was made")
