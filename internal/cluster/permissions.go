package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Permission is a verb on a resource.
type Permission = authorizationv1.ResourceAttributes

// Permissions lists verbs on a kind. A verb such as "create/exec" names a subresource.
func (k Kind) Permissions(namespace string, verbs ...string) []Permission {
	var permissions []Permission
	// Each patch starts from a read, and each watch from a list.
	for verb, first := range map[string]string{"patch": "get", "watch": "list"} {
		if slices.Contains(verbs, verb) && !slices.Contains(verbs, first) {
			verbs = append([]string{first}, verbs...)
		}
	}
	for _, verb := range verbs {
		verb, subresource, _ := strings.Cut(verb, "/")
		permissions = append(permissions, Permission{Verb: verb, Group: k.Group, Resource: k.Resource, Subresource: subresource, Namespace: namespace})
	}
	return permissions
}

// Authorize fails, naming each one, if the user lacks any of the permissions.
func (c *Cluster) Authorize(ctx context.Context, permissions []Permission) error {
	missing := make([]string, len(permissions))
	var group errgroup.Group
	for i, p := range permissions {
		group.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &p}}
			answer, err := c.Core.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err == nil && !answer.Status.Allowed {
				missing[i] = p.Verb + " " + strings.TrimSuffix(p.Resource+"/"+p.Subresource, "/")
				if p.Namespace != "" {
					missing[i] += " in " + p.Namespace
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("asking what you may do: %w", err)
	}
	slices.Sort(missing)
	missing = slices.DeleteFunc(slices.Compact(missing), func(m string) bool { return m == "" })
	if len(missing) > 0 {
		return fmt.Errorf("you may not %s; ask a cluster administrator for these rights, which %s prints", strings.Join(missing, ", "), c.Advice.MCO("roles"))
	}
	return nil
}

// User is who the API server takes us for, or "unknown" if it will not say.
func (c *Cluster) User(ctx context.Context) string {
	review, err := c.Core.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err == nil {
		return review.Status.UserInfo.Username
	}
	// Releases before 4.15 have only OpenShift's own way to ask.
	if self, err := Get[metav1.PartialObjectMetadata](ctx, c, kind("user.openshift.io", "v1", "users", "User"), "", "~"); err == nil {
		return self.Name
	}
	return "unknown"
}
