package cluster

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/oc-mco/oc-mco/internal/advice"
)

func TestDistrust(t *testing.T) {
	grant := func(kind, role string, subjects ...rbacv1.Subject) []rbacv1.RoleBinding {
		return []rbacv1.RoleBinding{{ObjectMeta: metav1.ObjectMeta{Name: "b"}, RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: subjects}}
	}
	account := func(namespace, name string) rbacv1.Subject {
		return rbacv1.Subject{Kind: "ServiceAccount", Namespace: namespace, Name: name}
	}
	user, ours := rbacv1.Subject{Kind: "User", Name: "dev"}, NewNamespace(OwnNamespace).Annotations
	for name, test := range map[string]struct {
		annotations map[string]string
		bindings    []rbacv1.RoleBinding
		// want is in the refusal, or "" for none.
		want string
	}{
		"made by an admin":                   {nil, grant("ClusterRole", "system:deployer", account("oc-mco", "deployer")), ""},
		"requested, whatever else it says":   {map[string]string{requesterKey: "dev", NodeSelectorKey: "", vouchedKey: "b"}, nil, `user "dev" requested`},
		"a template that names no requester": {nil, grant("ClusterRole", "admin", user), "delete namespace oc-mco"},
		"a user added to a default":          {ours, grant("ClusterRole", "system:deployer", account("", "deployer"), user), `user "dev"`},
		"another namespace's deployer":       {ours, grant("ClusterRole", "system:deployer", account("dev", "deployer")), `"dev/deployer"`},
		"a Role with a default's name":       {nil, grant("Role", "system:deployer", account("", "deployer")), "is not trusted"},
		"everyone": {ours, grant("ClusterRole", "edit", rbacv1.Subject{Kind: "Group", Name: "system:authenticated"}),
			"delete rolebindings -n oc-mco b"},
		"an own account":                  {ours, grant("ClusterRole", "edit", account("oc-mco", "pipeline")), ""},
		"an own account of a stranger's":  {nil, grant("ClusterRole", "edit", account("oc-mco", "pipeline")), "is not trusted"},
		"our role":                        {ours, grant("Role", ChangeRole, user), ""},
		"a stranger's Role with our name": {nil, grant("Role", ChangeRole, user), "is not trusted"},
		"vouched for":                     {map[string]string{vouchedKey: "a, b"}, grant("ClusterRole", "admin", user), ""},
		"another one vouched for":         {map[string]string{vouchedKey: "a"}, grant("ClusterRole", "admin", user), vouchedKey + "=a,b"},
	} {
		err := distrust(advice.Client{}, &metav1.ObjectMeta{Annotations: test.annotations}, test.bindings)
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestADrainSparesOnlyOurOwnPods(t *testing.T) {
	for _, test := range []struct {
		namespace, label string
		hostPID, spared  bool
	}{
		{OwnNamespace, UnattendedLabel, false, true},
		{"shop", UnattendedLabel, false, false},
		{DebugPrefix + "a", DebugLabel, true, true},
		{DebugPrefix + "a", DebugLabel, false, false},
		{"shop", DebugLabel, true, false},
	} {
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Labels: map[string]string{test.label: ""}},
			Spec: corev1.PodSpec{HostPID: test.hostPID}}
		if spared := spareOurs(pod) == drain.MakePodDeleteStatusSkip(); spared != test.spared {
			t.Errorf("%+v: spared is %v", test, spared)
		}
	}
}
