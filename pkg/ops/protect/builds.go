package protect

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// buildGuard keeps the image that an undo would go back to. The operator spares only those that a node names.
// It has the API server cache every ConfigMap, so only a cluster with a layered pool gets it.
var buildGuard = guard{
	"oc-mco-build-of-record", cluster.ConfigMaps, "the record ",
	`params.?data[?'` + cluster.RecordDataKey + `'].orValue('').contains(oldObject.status.digestedImagePushSpec)`,
}

// forBuilds also lets the garbage collector by, which takes the builds of a pool that leaves image mode.
func forBuilds(spec *admissionv1.ValidatingAdmissionPolicySpec) {
	spec.MatchConstraints.ResourceRules[0].Resources = []string{cluster.OSBuilds.Resource}
	spec.MatchConditions[0] = admissionv1.MatchCondition{Name: "built", Expression: `oldObject.?status.?digestedImagePushSpec.orValue('') != ''`}
	spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{
		Name:       "not-the-garbage-collector",
		Expression: `!(request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager'])`,
	})
}

func forRecords(params *admissionv1.ParamRef) {
	params.Namespace = cluster.OwnNamespace
	params.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: cluster.RecordKindKey, Operator: metav1.LabelSelectorOpExists}}
}
