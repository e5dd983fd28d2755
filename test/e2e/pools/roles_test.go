//go:build unix

package pools

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

func TestTheLookingRoleIsEnoughToLookAndCanNeitherWriteNorExec(t *testing.T) {
	c := harness.Use(t, shared)
	t.Cleanup(c.ForgetRollouts)
	change := " -f " + harness.File(t, "change.yaml", lab.FileConfig("70-rollout-quiet", "worker", "/etc/nmstate/openshift/a.yml", "a"))
	c.OC("mco rollout start --yes --canary 0 --max-unavailable 100%" + change + c.As("change")).Succeeds()
	look := c.As("look")
	for _, line := range []string{"status", "preview --delete 70-rollout-quiet", "diff pool/worker", "show pool/worker", "blame pool/worker",
		"rollout status -w", "rollout history", "version"} {
		said := c.OC("mco " + line + look).Succeeds().Said()
		harness.Equal(t, line+" had to do without something", strings.Contains(said, "Not read"), false)
	}
	harness.Equal(t, "what doctor did without", fmt.Sprint(harness.Decode[doctor.Result](t, c.OC("mco doctor -o json"+look).Succeeds().Out()).Unread),
		"[{user-data secrets you may not read them}]")

	rules, err := c.Core.RbacV1().ClusterRoles().Get(c.Ctx(), "oc-mco-look", metav1.GetOptions{})
	harness.Must(t, err)
	for _, rule := range rules.Rules {
		// An exec over WebSocket is a get, of a subresource.
		reads := strings.HasPrefix("get list watch", strings.Join(rule.Verbs, " "))
		harness.Equal(t, fmt.Sprint(rule), fmt.Sprint(reads, strings.ContainsAny(fmt.Sprint(rule.Resources), "/*"),
			slices.Contains(rule.Resources, "secrets")), "true false false")
	}
	proxy := c.NewProxy(nil)
	for _, line := range []string{"pool pause worker", "pool create x", "rollout undo --yes", "rollout restart pool/worker --yes", "protect",
		"pool user-data worker", "reset node/worker-1 --yes"} {
		said := c.Through(proxy, line+look).Fails().Said()
		harness.Equal(t, line+" says which right is missing, in "+said, regexp.MustCompile(`may not \w+|cannot \w+ resource`).MatchString(said), true)
	}
	writes := slices.DeleteFunc(proxy.Calls(), func(call harness.Call) bool { return !call.Writes() || call.Resource == "namespaces" })
	harness.Equal(t, "writes that were tried", fmt.Sprint(writes), "[]")
	c.Kubectl("exec -n "+kube.OperatorNamespace+" ds/machine-config-daemon"+look+"-- true").Exits(1, "forbidden")
}

// TestChaos shows the same of the changes that take many steps.
func TestTheChangingRoleIsEnough(t *testing.T) {
	c := harness.Use(t, shared)
	c.Create(lab.MachineSet("spare", "worker-user-data", 0))
	deleteAfterwards(c, "own", "spare")
	as := c.As("change")
	for _, line := range []string{
		"pool create own", "pool user-data own --machineset spare --yes", "pool add-node own worker-1 --yes", "pool pause own", "pool unpause own --yes",
		"pool remove-node own worker-1 --yes",
		"protect", "protect --remove --yes", "backup " + filepath.Join(t.TempDir(), "backup.tar.gz"), "doctor pool/own",
	} {
		harness.Equal(t, line+" had to do without something", strings.Contains(c.OC("mco "+line+as).Succeeds().Said(), "Not read"), false)
	}
	c.Kubectl("auth can-i create pods --subresource exec -A"+as).Exits(1, "no")
}
