//go:build unix

package harness

import (
	"path"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// optional lists the requests that a job does without, if it has to.
var optional = []string{"list namespaces", "get namespaces", "list leases", "list clusterrolebindings", "create events"}

// rightsWereCheckedFirst demands that each right that was used after the first change had been used or asked about before it,
// and that each kind of object that was written had been in a dry run.
func (p *Proxy) rightsWereCheckedFirst(t testing.TB) {
	t.Helper()
	known, rehearsed, changed := map[string]bool{}, map[string]bool{}, false
	for _, call := range p.Calls() {
		right := call.Verb + " " + call.Resource
		object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(call.Body, nil, nil)
		if call.DryRun() && !changed {
			rehearsed[call.Resource] = true
		} else if call.Writes() && !rehearsed[call.Resource] && !onARoute(call, object) && call.Resource != "events" {
			t.Errorf("a webhook that denies writes of %s would have shown too late", call.Resource)
			rehearsed[call.Resource] = true
		}
		switch review, isReview := object.(*authorizationv1.SelfSubjectAccessReview); {
		case isReview && !changed:
			asked := review.Spec.ResourceAttributes
			known[asked.Verb+" "+path.Join(asked.Resource, asked.Subresource)+" "+asked.Namespace] = true
		case onARoute(call, object) || strings.HasPrefix(call.Resource, "/") || strings.HasPrefix(call.Resource, "selfsubject") ||
			slices.Contains(optional, right):
		case !changed:
			known[right+" "+call.Namespace], changed = true, call.Writes()
		case !known[right+" "+call.Namespace] && !known[right+" "]:
			t.Errorf("a user who may not %s in %q would have found out too late", right, call.Namespace)
			known[right+" "+call.Namespace] = true
		}
	}
}

// onARoute reports a part of reaching a node. A route that is not allowed gives way to the next, and the checks have needed one.
func onARoute(call Call, object runtime.Object) bool {
	namespace, creates := object.(*corev1.Namespace)
	return call.Exec() || strings.HasPrefix(call.Namespace, "oc-mco-debug-") || strings.HasPrefix(call.Name, "oc-mco-debug-") ||
		(creates && namespace.GenerateName != "")
}
