//go:build unix

package pools

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func roleBinding(name, role, subject string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %q, namespace: oc-mco},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %q}, subjects: [%s]}
---
`, name, role, subject)
}

var openShiftsBindings = roleBinding("system:image-pullers", "system:image-puller", `{kind: Group, name: "system:serviceaccounts:oc-mco"}`) +
	roleBinding("system:image-builders", "system:image-builder", `{kind: ServiceAccount, name: builder, namespace: oc-mco}`) +
	roleBinding("system:deployers", "system:deployer", `{kind: ServiceAccount, name: deployer, namespace: oc-mco}`)

// isShunned demands that each command names the namespace, and reads and writes nothing in it.
func isShunned(c harness.Cluster, why string) (said string) {
	c.T.Helper()
	proxy := c.NewProxy(nil)
	c.Through(proxy, "doctor -o json").Fails(`"what": "namespace oc-mco"`)
	for _, line := range []string{
		"rollout history", "rollout undo --yes", "rollout start --yes -f " + configFile(c, "70-rollout-a"), "prune --keep 0 --yes",
		"reset --requested --watch --yes --detach --plugin-image localhost/oc-mco:dev", "pool add-node guest worker-1 --yes --skip-check permissions",
	} {
		said = c.Through(proxy, line).Fails("namespace oc-mco is not trusted", why).Said()
	}
	for _, call := range proxy.Calls() {
		if call.Writes() || (call.Namespace == "oc-mco" && call.String() != "list rolebindings oc-mco") {
			c.T.Errorf("it sent: %s", call)
		}
	}
	return said
}

// advised finds the command that has a word.
func advised(said, word string) string {
	return strings.Trim(regexp.MustCompile("`oc [^`]*"+word+"[^`]*`").FindString(said), "`")
}

func TestANamespaceThatOthersControlIsNeitherReadNorWritten(t *testing.T) {
	c := harness.Use(t, shared)
	c.NewPool("guest")
	c.Kubectl("delete namespace oc-mco --ignore-not-found").Succeeds()
	c.OC("mco rollout history").Succeeds()

	admin := roleBinding("admin", "admin", `{kind: User, name: developer}`)
	requested := `{apiVersion: v1, kind: Namespace, metadata: {name: oc-mco, annotations: {openshift.io/requester: developer}}}` + "\n---\n"
	harness.Must(t, c.Apply(c.Ctx(), []byte(requested+openShiftsBindings+admin)))
	c.Typed(advised(isShunned(c, `user "developer" requested`), "delete namespace")).Succeeds()

	// This is what the first release made, once OpenShift and its Pipelines operator have added theirs.
	ours := harness.OwnNamespace + "\n---\n"
	harness.Must(t, c.Apply(c.Ctx(), []byte(ours+openShiftsBindings+roleBinding("openshift-pipelines-edit", "edit", `{kind: ServiceAccount, name: pipeline}`))))
	c.OC("mco rollout history").Succeeds()

	c.Create(admin)
	c.Typed(advised(isShunned(c, `gives role "admin" to user "developer"`), "annotate")).Succeeds()
	c.OC("mco rollout history").Succeeds()
	c.Kubectl("annotate namespace oc-mco oc-mco/trusted-rolebindings-").Succeeds()
}

func TestTheRolesReachNoOtherNamespace(t *testing.T) {
	c := harness.Use(t, shared)
	for _, as := range []string{c.As("look"), c.As("change", "node-access")} {
		for _, right := range []string{"get configmaps", "list configmaps", "delete configmaps", "get secrets", "delete secrets", "update leases",
			"create jobs"} {
			c.Kubectl("auth can-i -n kube-system "+right+as).Exits(1, "no")
		}
	}
	c.Kubectl("delete rolebinding -n oc-mco look-has-look").Succeeds()
	c.Eventually(func() error {
		p := c.OC("mco rollout history --as look")
		if _ = p.Wait(); !strings.Contains(p.Said(), "needs a RoleBinding of its Role oc-mco-look") {
			return errors.New(p.Said())
		}
		return nil
	})
}
