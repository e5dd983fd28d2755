// Package userdata gives a pool the secret that its new machines boot from.
package userdata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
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
	Namespace string   `json:"namespace"` // The namespace of the secret.
	Secret    string   `json:"secret"`    // The name of the pool's user-data secret.
	// Source is the secret that was copied.
	Source string `json:"source"`
	URL    string `json:"url"` // Where a new machine asks for its config.
	// Config is the rendered config that a new machine would get.
	Config     string `json:"config"`
	MachineSet string `json:"machineSet,omitempty"` // The one that is made to use the secret, if any.
	// Changed lists the objects written, as KIND/NAME, and Backups where their old versions are.
	Changed []string `json:"changed"`
	Backups []string `json:"backups"`
	// Objects holds the changed objects, whole and in order.
	Objects []json.RawMessage `json:"-"`
	// UserData is the new pointer config, which may hold credentials.
	UserData []byte `json:"-"`
}

// workflow is the driver: it reads the facts, and adds the writes to the plan.
type workflow struct {
	*plan.Plan
	Options
	cluster *cluster.Cluster
	result  Result
}

// facts is what the checks judge. They are asked once the secret to copy has been read.
type facts struct {
	destination
	// set is nil without --machineset. It stays unstructured, so that every provider's fields survive.
	set    *unstructured.Unstructured
	wanted machineapi.SecretCopy
	// existing is the secret of that name, if any. If it differs, conflict says how.
	existing  *corev1.Secret
	conflict  string
	overwrite bool
	fragments []fragment
	// served is the config that a new machine gets. It is read only for fragments, and is nil if it is not known.
	served *mco.Config
}

// destination is the pool that the user-data asks for.
type destination struct {
	*mco.Snapshot
	pool string
}

var errChanged = errors.New("someone else has changed it since the plan was made")

// Run plans the change and, unless it is a dry run, carries it out.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	w := &workflow{Options: options, cluster: cluster.Of(target)}
	w.result = Result{Secret: options.secretName(), MachineSet: options.MachineSet, Changed: []string{}, Backups: []string{}}
	if len(validation.IsDNS1123Subdomain(options.Pool)) > 0 {
		return nil, fmt.Errorf("%q cannot be the name of a pool; %s lists them", options.Pool, w.cluster.Advice.Kube("get mcp"))
	} else if len(options.Include) > 0 && options.MachineSet == "" {
		return nil, errors.New("--include is for one MachineSet; name it with --machineset")
	}
	if w.Plan, err = plan.New(preflight.UserData, w.cluster, options.ChangeOptions, "Give pool/"+options.Pool+" its own user-data"); err != nil {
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

func (o Options) secretName() string {
	switch {
	case len(o.Include) == 0:
		return o.Pool + "-user-data"
	case o.MachineSet == o.Pool:
		return o.MachineSet + "-own-user-data"
	}
	return o.MachineSet + "-user-data"
}

func (w *workflow) build(ctx context.Context) (err error) {
	f := facts{destination: destination{pool: w.Pool}, overwrite: w.Overwrite}
	if f.fragments, err = w.readFragments(); err != nil {
		return err
	}
	if f.Snapshot, err = w.cluster.PoolSnapshot(ctx); err != nil {
		return err
	}
	preflight.Run(ctx, w, f.destination)
	if served, err := f.servedConfig(); err == nil {
		w.result.Config = served
		w.Notef("A new machine would get %s.", served)
		if target := f.Pool(w.Pool).Spec.Configuration.Name; served != target {
			w.Warnf("A new machine would get %s, not the pool's target %s: the config server serves that only once a node has updated to it.", served, target)
		}
	}
	if w.MachineSet != "" {
		if f.set, err = w.readMachineSet(ctx); err != nil {
			return err
		} else if !preflight.Run(ctx, w, preflight.MachineObjects{Sets: []*unstructured.Unstructured{f.set}}) {
			return nil
		}
	}
	if err := w.readSecrets(ctx, &f); err != nil {
		return err
	}
	if len(f.fragments) > 0 {
		w.Warnf("What is included applies at first boot only. Running nodes never get it, and the operator neither checks nor updates it.")
		preflight.Run(ctx, w, flawsOf(f.fragments))
		if f.served, err = w.cluster.Config(ctx, f.Snapshot, w.result.Config); err != nil {
			return err
		}
	}
	preflight.Run(ctx, w, f)
	if err := w.planSecret(ctx, f); err != nil {
		return err
	} else if f.set == nil {
		return w.warnOfEnrolled(ctx, f.Snapshot)
	}
	preflight.Run(ctx, w, preflight.Boot{Cluster: w.cluster, Snapshot: f.Snapshot, Set: f.set, Secret: w.result.Secret})
	return w.planMachineSet(ctx, f)
}

// changes records an object that the plan writes.
func (w *workflow) changes(kind cluster.Kind, name string, object json.RawMessage) {
	w.result.Changed = append(w.result.Changed, strings.ToLower(kind.Name)+"/"+name)
	w.result.Objects = append(w.result.Objects, object)
}

func (w *workflow) backUp(kind cluster.Kind, object metav1.Object) error {
	document, err := json.Marshal(object)
	w.result.Backups = append(w.result.Backups, w.AddBackup(kind, object.GetName(), document))
	return err
}
