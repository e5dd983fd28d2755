//go:build unix

package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/test/fixtures"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// OwnNamespace is the plugin's namespace as the plugin makes it. Without the annotation, the bindings of As would make it untrusted.
const OwnNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: oc-mco, annotations: {openshift.io/node-selector: ""}}}`

// As binds a user to some of the shipped roles, such as "look", and returns the flag that runs a command as that user.
func (c Cluster) As(roles ...string) string {
	c.T.Helper()
	manifest, err := os.ReadFile(fixtures.Checkout("deploy", "roles.yaml"))
	Must(c.T, err)
	var list struct{ Items []json.RawMessage }
	Must(c.T, yaml.Unmarshal(manifest, &list))
	for _, role := range list.Items {
		Must(c.T, c.Apply(c.Ctx(), role))
	}
	user := strings.Join(roles, "-and-")
	for _, role := range roles {
		c.bind(user, "ClusterRole", "", role, ownRight[role])
		// The role for reaching nodes has no Role of its own.
		own := strings.Replace(role, "node-access", "look", 1)
		c.bind(user, "Role", "oc-mco", own, ownRight["Role "+own])
		c.bind(user, "Role", kube.OperatorNamespace, own,
			&authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods", Subresource: "log", Namespace: kube.OperatorNamespace})
		if role == "change" {
			c.bind(user, "Role", kube.MachineNamespace, role,
				&authorizationv1.ResourceAttributes{Verb: "list", Resource: "secrets", Namespace: kube.MachineNamespace})
		}
	}
	return " --as " + user + " "
}

func (c Cluster) bind(user, kind, namespace, role string, right *authorizationv1.ResourceAttributes) {
	c.T.Helper()
	Must(c.T, c.Apply(c.Ctx(), fmt.Appendf(nil,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: %[3]sBinding, metadata: {name: %[1]s-has-%[2]s, namespace: %[4]q},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[3]s, name: oc-mco-%[2]s}, subjects: [{kind: User, name: %[1]s}]}`, user, role, kind, namespace)))
	c.Eventually(func() error {
		review, err := c.Core.AuthorizationV1().SubjectAccessReviews().Create(c.Ctx(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: right},
		}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			err = errors.New("the server has yet to take up the role " + role)
		}
		return err
	})
}

// ownRight tells each role from those that it does not include.
var ownRight = map[string]*authorizationv1.ResourceAttributes{
	"look": {Verb: "list", Resource: "nodes"}, "change": {Verb: "patch", Resource: "nodes"}, "node-access": {Verb: "create", Resource: "pods"},
	"Role look": {Verb: "list", Resource: "configmaps", Namespace: "oc-mco"}, "Role change": {Verb: "create", Resource: "configmaps", Namespace: "oc-mco"},
}
