package cluster

import (
	"context"
	"os/user"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// User is who the API server takes us for or, if it will not say, the local account.
func (c *Cluster) User(ctx context.Context) string {
	if review, err := c.Core.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err == nil {
		return review.Status.UserInfo.Username
	}
	// That came with 4.15.
	if self, err := Get[metav1.PartialObjectMetadata](ctx, c, kind("user.openshift.io", "v1", "users", "User"), "", "~"); err == nil {
		return self.Name
	}
	if local, err := user.Current(); err == nil {
		return local.Username + " (local account)"
	}
	return "unknown"
}
