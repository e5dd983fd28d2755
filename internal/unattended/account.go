package unattended

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/plan"
)

// PlanAccount adds a step for each part of the workload's ServiceAccount that is absent, and returns all parts.
// What exists is left alone, since an admin may have narrowed it.
func (w Workload) PlanAccount(ctx context.Context, p *plan.Plan, c *cluster.Cluster) (documents []json.RawMessage, err error) {
	absent := false
	for _, part := range w.accountParts() {
		document, err := cluster.Document(part.object)
		if documents = append(documents, document); err != nil {
			return nil, err
		}
		_, err = cluster.Get[metav1.PartialObjectMetadata](ctx, c, part.kind, part.object.GetNamespace(), part.object.GetName())
		if err == nil {
			continue
		} else if !cluster.Absent(err) {
			return nil, err
		}
		absent = true
		p.AddWrite("Create "+strings.ToLower(part.kind.Name)+"/"+part.object.GetName(), func(ctx context.Context, writer cluster.Writer) error {
			// A dry run has not made the namespace.
			if err := writer.Create(ctx, part.kind, document); !apierrors.IsAlreadyExists(err) && (!writer.DryRun() || !apierrors.IsNotFound(err)) {
				return err
			}
			return nil
		}, part.kind.Permissions(part.object.GetNamespace(), "create"))
	}
	if absent {
		p.Warnf("serviceaccount/%s is root on the nodes, and so is whoever may create pods in namespace %s.", w.Account, cluster.OwnNamespace)
	}
	return documents, nil
}

type accountPart struct {
	kind   cluster.Kind
	object interface {
		runtime.Object
		metav1.Object
	}
}

func (w Workload) accountParts() []accountPart {
	parts := []accountPart{
		{cluster.Namespaces, cluster.NewNamespace(cluster.OwnNamespace)},
		{cluster.ServiceAccounts, &corev1.ServiceAccount{TypeMeta: cluster.ServiceAccounts.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: w.Account, Namespace: cluster.OwnNamespace}}},
	}
	for _, role := range Roles() {
		if role.Name == LookRole {
			continue
		}
		parts = append(parts, accountPart{cluster.ClusterRoles, role}, accountPart{cluster.ClusterRoleBindings, &rbacv1.ClusterRoleBinding{
			TypeMeta: cluster.ClusterRoleBindings.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: role.Name + "-for-" + w.Account},
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: cluster.ClusterRoles.Name, Name: role.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: w.Account, Namespace: cluster.OwnNamespace}},
		}})
	}
	return parts
}
