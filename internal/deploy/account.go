package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
)

// rightsDelay is ample for an API server to take up a new binding.
const rightsDelay = 15 * time.Second

// accountPart is one object of an account.
type accountPart struct {
	kind   cluster.Kind
	object interface {
		runtime.Object
		metav1.Object
	}
}

// PlanAccount adds the steps that make the workload's ServiceAccount, and returns all objects that it needs.
// The account has no rights until Grant.
func (w Workload) PlanAccount(ctx context.Context, p *plan.Plan, c *cluster.Cluster) (documents []json.RawMessage, err error) {
	namespace := cluster.NewNamespace(cluster.OwnNamespace)
	account := &corev1.ServiceAccount{TypeMeta: cluster.ServiceAccounts.TypeMeta(), ObjectMeta: inOwnNamespace(w.account())}
	for _, part := range append([]accountPart{{cluster.Namespaces, namespace}, {cluster.ServiceAccounts, account}}, w.rights()...) {
		document, err := cluster.Document(part.object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	if err := planNamespace(ctx, p, c); err != nil {
		return nil, err
	}
	if _, err = cluster.Get[metav1.PartialObjectMetadata](ctx, c, cluster.ServiceAccounts, account.Namespace, account.Name); cluster.Absent(err) {
		p.AddWrite("Create serviceaccount/"+account.Name, func(ctx context.Context, writer cluster.Writer) error {
			return Create(ctx, writer, cluster.ServiceAccounts, account)
		}, cluster.ServiceAccounts.Permissions(account.Namespace, "create"))
	} else if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	p.Warnf("While %s lasts, serviceaccount/%s is root on the nodes, and so is whoever may create pods in namespace %s.", w, account.Name, account.Namespace)
	return documents, nil
}

func planNamespace(ctx context.Context, p *plan.Plan, c *cluster.Cluster) error {
	found, err := cluster.Get[metav1.PartialObjectMetadata](ctx, c, cluster.Namespaces, "", cluster.OwnNamespace)
	switch {
	case cluster.Absent(err):
		p.AddWrite("Create namespace/"+cluster.OwnNamespace, func(ctx context.Context, writer cluster.Writer) error {
			return Create(ctx, writer, cluster.Namespaces, cluster.NewNamespace(cluster.OwnNamespace))
		}, cluster.Namespaces.Permissions("", "create"))
	case err != nil:
		return err
	case !cluster.MadeByUs(found):
		p.AddWrite("Let the pods of namespace/"+found.Name+" run on the control plane", func(ctx context.Context, writer cluster.Writer) error {
			now, err := cluster.Get[metav1.PartialObjectMetadata](ctx, c, cluster.Namespaces, "", found.Name)
			if err = errors.Join(err, c.VetOwnNamespace(ctx)); err != nil {
				return err
			}
			anyNode := cluster.Fields{cluster.NodeSelectorKey: ""}
			return writer.Patch(ctx, cluster.Namespaces, now, cluster.Fields{"metadata": cluster.Fields{"annotations": anyNode}})
		}, cluster.Namespaces.Permissions("", "patch"))
	}
	return nil
}

// Create succeeds if the object is there already.
func Create(ctx context.Context, writer cluster.Writer, kind cluster.Kind, object runtime.Object) error {
	document, err := cluster.Document(object)
	if err != nil {
		return err
	}
	// A dry run has not made the namespace.
	if err := writer.Create(ctx, kind, document); !apierrors.IsAlreadyExists(err) && (!writer.DryRun() || !apierrors.IsNotFound(err)) {
		return err
	}
	return nil
}

// rights starts with the ClusterRoleBinding, which owns the rest.
func (w Workload) rights() []accountPart {
	name, description := bindingName(w.Kind, w.Name), "What "+w.String()+" needs. It goes when that does."
	everywhere, own := rulesFor(w.Needs)
	if w.Kind == cluster.Jobs {
		everywhere = append(everywhere, monitoringRules...)
	}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: w.account(), Namespace: cluster.OwnNamespace}}
	return []accountPart{
		{cluster.ClusterRoleBindings, &rbacv1.ClusterRoleBinding{
			TypeMeta: cluster.ClusterRoleBindings.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: name, Labels: w.labels()},
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: cluster.ClusterRoles.Name, Name: name}, Subjects: subjects,
		}},
		{cluster.ClusterRoles, clusterRole(name, description, lookRules, nodeAccessRules, everywhere, allowNamed("delete", cluster.ClusterRoleBindings, name))},
		{cluster.Roles, role(cluster.OwnNamespace, name, description, ownLookRules, own)},
		{cluster.RoleBindings, &rbacv1.RoleBinding{
			TypeMeta: cluster.RoleBindings.TypeMeta(), ObjectMeta: inOwnNamespace(name),
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: cluster.Roles.Name, Name: name}, Subjects: subjects,
		}},
	}
}

// rulesFor allows the writes among the permissions. The rules for looking have the reads, but for those of Secrets.
func rulesFor(permissions []cluster.Permission) (everywhere, own []rbacv1.PolicyRule) {
	for _, needed := range permissions {
		if slices.Contains(read, needed.Verb) && needed.Resource != cluster.Secrets.Resource {
			continue
		}
		rules, resource := &everywhere, path.Join(needed.Resource, needed.Subresource)
		if needed.Namespace == cluster.OwnNamespace {
			rules = &own
		}
		i := slices.IndexFunc(*rules, func(rule rbacv1.PolicyRule) bool { return rule.Resources[0] == resource })
		if i < 0 {
			*rules = append(*rules, rbacv1.PolicyRule{Verbs: []string{needed.Verb}, APIGroups: []string{needed.Group}, Resources: []string{resource}})
		} else if rule := &(*rules)[i]; !slices.Contains(rule.Verbs, needed.Verb) {
			rule.Verbs = append(rule.Verbs, needed.Verb)
		}
	}
	return everywhere, own
}

// GrantPermissions are what Grant, Vet and Revoke need. In effect they take a cluster administrator.
var GrantPermissions = slices.Concat(
	cluster.ClusterRoleBindings.Permissions("", "create", "patch", "delete"), cluster.ClusterRoles.Permissions("", "create", "patch", "bind", "escalate"),
	cluster.RoleBindings.Permissions(cluster.OwnNamespace, "create", "patch"),
	cluster.Roles.Permissions(cluster.OwnNamespace, "create", "patch", "bind", "escalate"),
	cluster.ServiceAccounts.Permissions(cluster.OwnNamespace, "impersonate"))

// Grant binds the account. An object of the whole cluster cannot have the workload for its owner, so the
// ClusterRoleBinding has the namespace, and is revoked when the workload ends.
func (w Workload) Grant(ctx context.Context, c *cluster.Cluster, writer cluster.Writer) error {
	if err := c.VetOwnNamespace(ctx); writer.DryRun() && apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	owner, err := cluster.Get[metav1.PartialObjectMetadata](ctx, c, cluster.Namespaces, "", cluster.OwnNamespace)
	if err != nil {
		return err
	}
	for _, part := range w.rights() {
		part.object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}})
		uid, err := writer.Apply(ctx, part.kind, part.object)
		if err != nil {
			return err
		} else if part.kind == cluster.ClusterRoleBindings {
			owner = &metav1.PartialObjectMetadata{TypeMeta: part.kind.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: part.object.GetName(), UID: uid}}
		}
	}
	return nil
}

// Vet follows Grant. It has the server admit the workload's writes as its account, which a webhook may deny what it allows the user.
func (w Workload) Vet(ctx context.Context, p *plan.Plan, c *cluster.Cluster, dryRun func(context.Context, *cluster.Cluster) error) error {
	if preflight.Permissions.Skipped(p) {
		return nil
	}
	account, err := c.AsAccount(w.account())
	if err != nil {
		return err
	}
	newBinding := retry.Policy{If: func(error) bool { return true }, Timeout: rightsDelay, MaxDelay: 100 * time.Millisecond}
	err = newBinding.Do(ctx, func(ctx context.Context) error { return account.Authorize(ctx, w.Needs) })
	if err == nil {
		err = p.Probe(ctx, account, w.Needs)
	}
	if err == nil {
		err = dryRun(ctx, account)
	}
	if err != nil {
		return fmt.Errorf("serviceaccount/%s could not do the work, so run it without --detach: %w", w.account(), err)
	}
	return nil
}
