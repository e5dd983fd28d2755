// Package protect installs admission policies that refuse to delete a rendered config in use.
package protect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// effectTimeout is ample for an API server to load a policy.
const effectTimeout = time.Minute

// Options says whether to Remove the policies.
type Options struct {
	ops.ChangeOptions
	Remove bool
}

// Result is what was done, or would be.
type Result struct {
	Plan      ops.Plan `json:"plan"`
	Protected bool     `json:"protected"`
	// Changed lists objects as KIND/NAME.
	Changed []string `json:"changed"`
	// Objects holds all the policies and bindings, in order.
	Objects []json.RawMessage `json:"-"`
}

type workflow struct {
	*plan.Plan
	cluster *cluster.Cluster
	remove  bool
	result  Result
}

// Run succeeds once a trial deletion, which stores nothing, gets the answer that it should.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	w := &workflow{cluster: cluster.Of(target), remove: options.Remove, result: Result{Protected: !options.Remove, Changed: []string{}}}
	title := map[bool]string{false: "Protect rendered configs that are in use", true: "Remove the protection of rendered configs"}[options.Remove]
	if w.Plan, err = plan.New(w.cluster, options.ChangeOptions, title, "gitops"); err != nil {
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

func (w *workflow) build(ctx context.Context) error {
	s, err := w.cluster.PoolSnapshot(ctx)
	if err != nil {
		return err
	}
	_, err = cluster.List[unstructured.Unstructured](ctx, w.cluster, cluster.AdmissionPolicies, "")
	inUse, found := s.Config(targetOf(s))
	if apierrors.IsNotFound(err) || (w.cluster.Offline() && mco.ReleaseBefore((&mco.Config{ObjectMeta: inUse}).Release(), "4.17")) {
		return fmt.Errorf("this cluster has no ValidatingAdmissionPolicy, which came with OpenShift 4.17; until you upgrade, run %s regularly, so that a deleted config can be restored",
			w.Advice().MCO("backup mco-backup.tar.gz"))
	}
	for _, g := range guards {
		if err := errors.Join(w.planObject(ctx, cluster.AdmissionPolicies, g.policy()), w.planObject(ctx, cluster.AdmissionBindings, g.binding())); err != nil {
			return err
		}
	}
	if !found {
		if !w.remove && !w.cluster.Offline() {
			w.Check("verifiable", fmt.Errorf("no pool's rendered config exists, so nothing could show that the protection works; run %s first", w.Advice().MCO("doctor")))
		}
		return nil
	}
	w.Add(plan.Step{Description: "Verify it, with a server dry run of deleting " + inUse.Name, Do: func(ctx context.Context) error {
		var answer error
		if wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, effectTimeout, true, func(context.Context) (bool, error) {
			answer = w.cluster.DryRunWriter().Delete(ctx, cluster.Configs, &inUse)
			return !cluster.Transient(answer) && strings.Contains(fmt.Sprint(answer), refusal) != w.remove, nil
		}) != nil {
			return fmt.Errorf("the API server does not act on it; its answer to the trial was: %v", answer) //nolint:errorlint // It may be nil, and is not to be retried.
		}
		return nil
	}}, cluster.Configs.Permissions("", "delete"))
	return nil
}

func (w *workflow) writesPolicy(name string) bool {
	return slices.Contains(w.result.Changed, strings.ToLower(cluster.AdmissionPolicies.Name)+"/"+name)
}

// targetOf is a config to try a deletion on. That of one pool may have been deleted already.
func targetOf(s *mco.Snapshot) string {
	for _, pool := range s.Pools {
		if s.HasConfig(pool.Spec.Configuration.Name) {
			return pool.Spec.Configuration.Name
		}
	}
	return ""
}

func (w *workflow) planObject(ctx context.Context, kind cluster.Kind, typed runtime.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return err
	}
	wanted := cluster.WithoutServerFields(&unstructured.Unstructured{Object: fields})
	document, err := wanted.MarshalJSON()
	if w.result.Objects = append(w.result.Objects, document); err != nil {
		return err
	}
	existing, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, kind, "", wanted.GetName())
	if err != nil && !cluster.Absent(err) {
		return err
	}
	name, verb := strings.ToLower(kind.Name)+"/"+wanted.GetName(), "Create"
	switch {
	case existing == nil && w.remove, existing != nil && !w.remove && equality.Semantic.DeepDerivative(wanted.Object["spec"], existing.Object["spec"]):
		return nil
	case existing != nil:
		verb = map[bool]string{true: "Delete", false: "Update"}[w.remove]
		if err := plan.GitOps(strings.ToLower(kind.Name), existing, strings.ToLower(verb)+" it"); err != nil {
			w.Check("gitops", err)
		}
	}
	w.NeedsConfirmation, w.result.Changed = w.remove, append(w.result.Changed, name)
	w.AddWrite(verb+" "+name, func(ctx context.Context, writer cluster.Writer) error {
		now, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, kind, "", wanted.GetName())
		switch {
		case cluster.Absent(err) && w.remove:
			return nil
		case writer.DryRun() && kind == cluster.AdmissionBindings && !w.remove && w.writesPolicy(wanted.GetName()):
			// The server judges a binding by its policy, which a dry run has not made.
			return nil
		case cluster.Absent(err):
			return writer.Create(ctx, kind, document)
		case err != nil:
			return err
		case w.remove:
			return writer.Delete(ctx, kind, now)
		}
		return writer.Patch(ctx, kind, now, cluster.Fields{"spec": wanted.Object["spec"]})
	}, kind.Permissions("", strings.Replace(strings.ToLower(verb), "update", "patch", 1)))
	return nil
}
