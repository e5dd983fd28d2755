package protect

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// guard is one policy. The API server evaluates it with each object of the kind as its params.
type guard struct {
	name   string
	params cluster.Kind
	// user is how a message spells the kind, and uses is true of an object that needs oldObject.
	user, uses string
}

var guards = []guard{
	{"oc-mco-rendered-config-on-node", cluster.Nodes, "node/",
		`has(params.metadata.annotations) && ['` + ondisk.CurrentConfigKey + `', '` + ondisk.DesiredConfigKey + `'].exists(key, ` +
			`key in params.metadata.annotations && params.metadata.annotations[key] == oldObject.metadata.name)`},
	// A pool that is deleted in the foreground waits for its configs to go.
	{"oc-mco-rendered-config-of-pool", cluster.Pools, "pool/",
		`!has(params.metadata.deletionTimestamp) && oldObject.metadata.name in ` +
			`[params.?spec.?configuration.?name.orValue(''), params.?status.?configuration.?name.orValue('')]`},
}

// deniedByGuard goes by the name of the policy, which the API server gives in a denial.
func deniedByGuard(answer error) bool {
	return apierrors.IsForbidden(answer) && slices.ContainsFunc(guards, func(g guard) bool { return strings.Contains(answer.Error(), g.name) })
}

func (g guard) header(kind cluster.Kind) (metav1.TypeMeta, metav1.ObjectMeta) {
	return metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Name},
		metav1.ObjectMeta{Name: g.name, Labels: map[string]string{"oc-mco/protect": ""}}
}

// policy fails open, and lets the operator and upgrades by. It does not let the garbage collector by, which is what deletes a pool's configs.
func (g guard) policy() *admissionv1.ValidatingAdmissionPolicy {
	deletions := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Delete},
		Rule:       admissionv1.Rule{APIGroups: []string{cluster.Configs.Group}, APIVersions: []string{"*"}, Resources: []string{cluster.Configs.Resource}},
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{Spec: admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy:    new(admissionv1.Ignore),
		ParamKind:        &admissionv1.ParamKind{APIVersion: g.params.GroupVersion().String(), Kind: g.params.Name},
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: deletions}}},
		MatchConditions: []admissionv1.MatchCondition{
			{Name: "rendered", Expression: `oldObject.metadata.name.startsWith('rendered-')`},
			{Name: "not-the-operator", Expression: `!['` + cluster.OperatorNamespace + `', 'openshift-cluster-version'].exists(owner, ` +
				`request.userInfo.username.startsWith('system:serviceaccount:' + owner + ':'))`},
		},
		Validations: []admissionv1.Validation{{
			Expression: "!(" + g.uses + ")", Reason: new(metav1.StatusReasonForbidden),
			MessageExpression: `oldObject.metadata.name + ' is in use by ` + g.user + `' + params.metadata.name + ` +
				`', which would break without it; the prune command of the mco plugin deletes the unused ones'`,
		}},
	}}
	if g == buildGuard {
		forBuilds(&policy.Spec)
	}
	policy.TypeMeta, policy.ObjectMeta = g.header(cluster.AdmissionPolicies)
	return policy
}

func (g guard) binding() *admissionv1.ValidatingAdmissionPolicyBinding {
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: g.name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		ParamRef: &admissionv1.ParamRef{Selector: &metav1.LabelSelector{}, ParameterNotFoundAction: new(admissionv1.AllowAction)},
	}}
	if g == buildGuard {
		forRecords(binding.Spec.ParamRef)
	}
	binding.TypeMeta, binding.ObjectMeta = g.header(cluster.AdmissionBindings)
	return binding
}
