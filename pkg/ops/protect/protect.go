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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// effectTimeout is ample for an API server to load a policy, and trialGap is how often it is asked.
const effectTimeout, trialGap = time.Minute, 250 * time.Millisecond

// Options says whether to Remove the policies.
type Options struct {
	ops.ChangeOptions
	Remove bool
}

// Result is what was done, or would be.
type Result struct {
	Plan      ops.Plan `json:"plan"`
	Protected bool     `json:"protected"` // False with --remove.
	// Changed lists the objects written or deleted, as KIND/NAME.
	Changed []string `json:"changed"`
	// Objects holds all the policies and bindings, in order.
	Objects []json.RawMessage `json:"-"`
}

// workflow is the driver.
type workflow struct {
	*plan.Plan
	cluster *cluster.Cluster
	remove  bool
	result  Result
}

// Run succeeds once a trial deletion, which stores nothing, gets the answer that it should.
func Run(ctx context.Context, target *ops.Cluster, options Options) (_ *Result, err error) {
	w := &workflow{cluster: cluster.Of(target), remove: options.Remove, result: Result{Protected: !options.Remove, Changed: []string{}}}
	title := "Protect rendered configs that are in use"
	if options.Remove {
		title = "Remove the protection of rendered configs"
	}
	if w.Plan, err = plan.New(preflight.Protect, w.cluster, options.ChangeOptions, title); err != nil {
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
	if apierrors.IsNotFound(err) || (w.Offline() && mco.ReleaseBefore(s.ReleaseOf(inUse.Name), "4.17")) {
		return fmt.Errorf("this cluster has no ValidatingAdmissionPolicy, which came with OpenShift 4.17; "+
			"until you upgrade, run %s regularly, so that a deleted config can be restored", w.Advice().MCO("backup mco-backup.tar.gz"))
	}
	wanted, layering := guards, w.cluster.Layering(ctx)
	if _, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, cluster.AdmissionPolicies, "", buildGuard.name); err == nil ||
		len(layering.OSConfigs) > 0 {
		// It goes first, so that the trial of the others speaks for it too.
		wanted = append([]guard{buildGuard}, guards...)
	} else if layering.LayeringUnread != nil && !cluster.Absent(layering.LayeringUnread) && !w.remove {
		w.Warnf("The MachineOSConfigs could not be read, so no build is protected: %v.", layering.LayeringUnread)
	}
	for _, g := range wanted {
		if err := errors.Join(w.planObject(ctx, cluster.AdmissionPolicies, g.policy()), w.planObject(ctx, cluster.AdmissionBindings, g.binding())); err != nil {
			return err
		}
	}
	if !w.remove && !w.Offline() {
		preflight.Run(ctx, w, s)
	}
	if found {
		verify := func(ctx context.Context) error { return w.verify(ctx, &inUse) }
		w.Add(plan.Step{Description: "Verify it, with a server dry run of deleting " + inUse.Name, Do: verify}, cluster.Configs.Permissions("", "delete"))
	}
	return nil
}

func (w *workflow) verify(ctx context.Context, inUse metav1.Object) error {
	trials := retry.Policy{If: func(error) bool { return true }, Timeout: effectTimeout, Delay: trialGap, MaxDelay: trialGap}
	return retry.Permanent(trials.Do(ctx, func(ctx context.Context) error {
		answer := w.cluster.DryRunWriter().Delete(ctx, cluster.Configs, inUse)
		switch {
		case !retry.Transient(answer) && deniedByGuard(answer) != w.remove:
			return nil
		case answer == nil:
			return errors.New("the API server does not act on the policies: it allowed the trial deletion")
		}
		return fmt.Errorf("the API server does not act on the change; its answer to the trial deletion was: %w", answer)
	}))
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

// decide says what to do about an object, for the plan and as an RBAC verb. Both are "" if it is as it should be.
func decide(existing, wanted *unstructured.Unstructured, remove bool) (action, verb string) {
	switch {
	case existing == nil && !remove:
		return "Create", "create"
	case existing != nil && remove:
		return "Delete", "delete"
	case existing != nil && !equality.Semantic.DeepDerivative(wanted.Object["spec"], existing.Object["spec"]):
		return "Update", "patch"
	}
	return "", ""
}

func (w *workflow) planObject(ctx context.Context, kind cluster.Kind, typed runtime.Object) error {
	wanted := &unstructured.Unstructured{}
	document, err := cluster.Document(typed)
	if err = errors.Join(err, wanted.UnmarshalJSON(document)); err != nil {
		return err
	}
	w.result.Objects = append(w.result.Objects, document)
	existing, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, kind, "", wanted.GetName())
	if err != nil && !cluster.Absent(err) {
		return err
	}
	action, verb := decide(existing, wanted, w.remove)
	if action == "" {
		return nil
	} else if existing != nil {
		preflight.Run(ctx, w, preflight.Edit{Kind: strings.ToLower(kind.Name), Object: existing, InSource: strings.ToLower(action) + " it"})
	}
	name := strings.ToLower(kind.Name) + "/" + wanted.GetName()
	writesItsPolicy := slices.Contains(w.result.Changed, strings.ToLower(cluster.AdmissionPolicies.Name)+"/"+wanted.GetName())
	w.NeedsConfirmation = w.remove
	w.result.Changed = append(w.result.Changed, name)
	w.AddWrite(action+" "+name, func(ctx context.Context, writer cluster.Writer) error {
		now, err := cluster.Get[unstructured.Unstructured](ctx, w.cluster, kind, "", wanted.GetName())
		switch {
		case cluster.Absent(err) && w.remove:
			return nil
		case writer.DryRun() && writesItsPolicy && !w.remove:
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
	}, kind.Permissions("", verb))
	return nil
}
