// Package poolcreate makes a custom pool, with the configs, user-data and
// MachineSets that boot new machines straight into it.
package poolcreate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what to make.
type Options struct {
	ops.ChangeOptions
	Pool string
	// Files hold MachineConfigs, KubeletConfigs and ContainerRuntimeConfigs for this pool alone. These four are as in preview.Options.
	Files, Kustomizations []string
	Stdin                 io.Reader
	FilesDir              string
	// InstanceStorage is the folder at which to mount that many ephemeral Disks.
	InstanceStorage string
	Disks           int
	// FromMachineSets are copied. The fields after it apply to each copy.
	FromMachineSets []string
	Replicas        int
	Taints          []corev1.Taint
	InstanceType    string
	CPUs, MemoryMiB int64
}

// Result is what was made, or would be.
type Result struct {
	Plan ops.Plan `json:"plan"`
	Pool string   `json:"pool"`
	// Config is the rendered config that a new machine gets.
	Config      string   `json:"config"`
	MachineSets []string `json:"machineSets"` // The copies that are made for the pool.
	// Created lists the objects that were not there, as KIND/NAME.
	Created []string `json:"created"`
	// Objects holds all of them, whole and in order, with Argo CD sync waves.
	Objects []json.RawMessage `json:"-"`
	// UserData is the pointer config to boot from, which may hold credentials.
	UserData []byte `json:"-"`
}

// workflow is the driver: it reads the cluster, and adds what is missing to the plan.
type workflow struct {
	*plan.Plan
	Options
	cluster *cluster.Cluster
	result  Result
	// origins says where the objects that come from files do, by KIND/NAME.
	origins map[string]string
}

// Run changes nothing that exists. Run again, it makes what is missing.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	w := &workflow{Options: options, cluster: cluster.Of(target), result: Result{Pool: options.Pool, MachineSets: []string{}, Created: []string{}}}
	if w.Plan, err = plan.New(preflight.PoolCreate, w.cluster, options.ChangeOptions, "Create pool/"+options.Pool); err != nil {
		return nil, err
	}
	if err = w.build(ctx); err == nil {
		err = w.Execute(ctx)
	}
	if err != nil {
		return nil, err
	}
	w.result.Plan = w.Summary
	return &w.result, nil
}

func (o Options) size() machineapi.Size {
	return machineapi.Size{InstanceType: o.InstanceType, CPUs: o.CPUs, MemoryMiB: o.MemoryMiB}
}

func (o Options) validate() error {
	switch {
	case len(validation.IsDNS1123Label(o.Pool)) > 0:
		return fmt.Errorf("%q cannot be the name of a pool; use up to 63 lower-case letters, digits and -", o.Pool)
	case slices.Contains([]string{mco.WorkerPool, mco.MasterPool, mco.ArbiterPool, "control-plane"}, o.Pool):
		return fmt.Errorf("%s is one of the cluster's own roles; pick another name", o.Pool)
	case (o.InstanceStorage == "") != (o.Disks == 0) || o.Disks < 0:
		return errors.New("--instance-storage and --disks go together, and --disks is how many the instance type has")
	case o.Replicas < 0 || o.CPUs < 0 || o.MemoryMiB < 0:
		return errors.New("--replicas, --cpus and --memory cannot be negative")
	case len(o.FromMachineSets) == 0 && (o.Replicas > 0 || len(o.Taints) > 0 || o.size() != machineapi.Size{}):
		return errors.New("--replicas, --taint and the size are for the copy of a MachineSet; name one with --from-machineset")
	}
	return nil
}

// build keeps the order that a first boot needs: configs, pool, render, user-data, MachineSets.
func (w *workflow) build(ctx context.Context) error {
	infrastructure, err := w.cluster.Infrastructure(ctx)
	if err != nil {
		return err
	}
	var sources []*unstructured.Unstructured
	for _, name := range w.FromMachineSets {
		set, err := w.cluster.MachineSet(ctx, name)
		if err != nil {
			return fmt.Errorf("%w; without --from-machineset, this makes the pool and prints the pointer config to boot from", err)
		}
		sources = append(sources, set)
	}
	// A copy would have the spec of its source.
	if len(sources) > 0 && !preflight.Run(ctx, w, preflight.MachineObjects{Sets: sources}) {
		return nil
	}
	f, err := w.planPool(ctx, sources)
	if err != nil {
		return err
	}
	var sets []*unstructured.Unstructured
	if len(sources) == 0 {
		err = w.planPointer(ctx, infrastructure)
	} else {
		sets, err = w.planSets(ctx, f.Snapshot, sources)
	}
	if err == nil {
		w.checkOnePool(ctx, f, sets)
	}
	return err
}

// checkOnePool asks about the copies and, for a pool that is new, about the MachineSets that exist.
func (w *workflow) checkOnePool(ctx context.Context, f facts, sets []*unstructured.Unstructured) {
	var unread error
	if !f.exists() {
		present, err := cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.MachineSets, cluster.MachineNamespace)
		sets = append(sets, present...)
		if errors.Is(err, cluster.ErrNotCaptured) || !cluster.Absent(err) {
			unread = err
		}
	}
	preflight.OnePool.Report(w, unread)
	pools := append(mco.Filter(f.Pools, func(pool *mco.Pool) bool { return pool.Name != w.Pool }), f.pool)
	slices.SortFunc(pools, func(a, b *mco.Pool) int { return strings.Compare(a.Name, b.Name) })
	for _, set := range sets {
		if mco.Selects(f.pool.Spec.NodeSelector, machineapi.ExpectedLabels(set)) {
			preflight.Run(ctx, w, preflight.Joining{Set: set, Pools: pools})
		}
	}
}

var waves = map[cluster.Kind]int{
	cluster.Configs: 0, cluster.Pools: 1, cluster.KubeletConfigs: 2, cluster.RuntimeConfigs: 2, cluster.Secrets: 2, cluster.MachineSets: 3,
}

// add plans to create an object, unless it is there. differs says how one of its name is not it, or "".
func add[T any](ctx context.Context, w *workflow, kind cluster.Kind, wanted any, differs func(existing *T) string) (created bool, err error) {
	object := &unstructured.Unstructured{}
	document, err := json.Marshal(wanted)
	if err == nil {
		err = object.UnmarshalJSON(document)
	}
	if err != nil {
		return false, err
	}
	name := strings.ToLower(kind.Name) + "/" + object.GetName()
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{"argocd.argoproj.io/sync-wave": strconv.Itoa(waves[kind])}))
	// The sync wave is only for what is printed.
	printed, err := cluster.WithoutServerFields(object).MarshalJSON()
	if err != nil {
		return false, err
	}
	w.result.Objects = append(w.result.Objects, printed)
	look := func(ctx context.Context) (found bool, err error) {
		existing, err := cluster.Get[T](ctx, w.cluster, kind, object.GetNamespace(), object.GetName())
		if cluster.Absent(err) {
			return false, nil
		} else if err == nil && differs(existing) != "" {
			err = fmt.Errorf("%s exists and %s, and this never overwrites; give the new one another name, or delete the old one if nothing uses it", name,
				differs(existing))
		}
		return true, err
	}
	if found, err := look(ctx); err != nil {
		return false, fmt.Errorf("nothing was changed: %w", err)
	} else if found {
		w.Notef("%s is there already.", name)
		return false, nil
	}
	w.result.Created = append(w.result.Created, name)
	w.AddWrite("Create "+name+w.origins[name], func(ctx context.Context, writer cluster.Writer) error {
		err := writer.Create(ctx, kind, document)
		if apierrors.IsAlreadyExists(err) {
			_, err = look(ctx)
		}
		return err
	}, kind.Permissions(object.GetNamespace(), "create"))
	return true, nil
}

func unless(same bool, difference string) string {
	if same {
		return ""
	}
	return difference
}
