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

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// Options says what to make.
type Options struct {
	ops.ChangeOptions
	Pool string
	// Files hold MachineConfigs for this pool alone. The path "-" reads Stdin.
	Files []string
	Stdin io.Reader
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
	MachineSets []string `json:"machineSets"`
	// Created lists the objects that were not there, as KIND/NAME.
	Created []string `json:"created"`
	// Objects holds all of them, whole and in order, with Argo CD sync waves.
	Objects []json.RawMessage `json:"-"`
	// UserData is the pointer config to boot from, which may hold credentials.
	UserData []byte `json:"-"`
}

type workflow struct {
	*plan.Plan
	Options
	cluster  *cluster.Cluster
	snapshot *mco.Snapshot
	// sources names the pool's own configs.
	sources []string
	// copies are the MachineSets that it makes.
	copies []*unstructured.Unstructured
	result Result
}

// Run changes nothing that exists. Run again, it makes what is missing.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	w := &workflow{Options: options, cluster: cluster.Of(target), result: Result{Pool: options.Pool, MachineSets: []string{}, Created: []string{}}}
	skippable := append([]string{machineapi.ManagedBootImagesCheck}, plan.ConfigChecks...)
	if w.Plan, err = plan.New(w.cluster, options.ChangeOptions, "Create pool/"+options.Pool, skippable...); err != nil {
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
	sets, err := w.readSets(ctx)
	if err != nil || !w.checkAuthority(sets) {
		return err
	}
	if err := w.planPool(ctx, sets); err != nil {
		return err
	}
	if len(sets) == 0 {
		err = w.planPointer(ctx, infrastructure)
	} else {
		err = w.planSets(ctx, sets)
	}
	if err == nil {
		w.Check("one-pool", w.secondPools(ctx))
	}
	return err
}
