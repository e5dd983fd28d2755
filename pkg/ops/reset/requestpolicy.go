package reset

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

const requestPolicyName = "oc-mco-reset-requests"

// planRequestPolicy keeps nodes from making requests that nobody would look at. A Node does not say who annotated it,
// so only admission can tell. It returns the objects.
func planRequestPolicy(ctx context.Context, p *plan.Plan, c *cluster.Cluster) (documents []json.RawMessage, err error) {
	f := &policyFacts{waived: requestPolicyCheck.Skipped(p)}
	if !f.waived {
		_, err = c.Headers(ctx, cluster.AdmissionPolicies, "")
		f.unsupported = apierrors.IsNotFound(err)
	}
	if !preflight.Run(ctx, p, f) || f.waived {
		return nil, nil
	}
	for _, part := range []struct {
		kind   cluster.Kind
		object runtime.Object
	}{{cluster.AdmissionPolicies, requestPolicy()}, {cluster.AdmissionBindings, requestBinding()}} {
		document, err := cluster.Document(part.object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
		if _, err = cluster.Get[metav1.PartialObjectMetadata](ctx, c, part.kind, "", requestPolicyName); err == nil {
			continue
		} else if !cluster.Absent(err) {
			return nil, err
		}
		description := fmt.Sprintf("Create %s/%s, so that no node can ask for a reset", strings.ToLower(part.kind.Name), requestPolicyName)
		p.AddWrite(description, func(ctx context.Context, writer cluster.Writer) error {
			_, err := writer.Apply(ctx, part.kind, part.object)
			return err
		}, part.kind.Permissions("", "create", "patch"))
	}
	return documents, nil
}

// requestPolicy is for the two logins that every node holds. It fails open, since it sees each kubelet's heartbeat.
func requestPolicy() *admissionv1.ValidatingAdmissionPolicy {
	const asks = `.metadata.?annotations[?'` + RequestKey + `'].orValue('') == 'true'`
	const daemon = "system:serviceaccount:" + mco.Namespace + ":" + mco.DaemonName
	writes := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		// A write of the status can change annotations too.
		Rule: admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes", "nodes/status"}},
	}
	return &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: cluster.AdmissionPolicies.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: requestPolicyName},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Ignore),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: writes}}},
			MatchConditions: []admissionv1.MatchCondition{{
				Name: "from-a-node", Expression: `request.userInfo.username.startsWith('system:node:') || request.userInfo.username == '` + daemon + `'`,
			}},
			Validations: []admissionv1.Validation{{
				Expression: `!(object` + asks + `) || (oldObject != null && oldObject` + asks + `)`,
				Reason:     new(metav1.StatusReasonForbidden), Message: "a node may not ask for a reset",
			}},
		},
	}
}

func requestBinding() *admissionv1.ValidatingAdmissionPolicyBinding {
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: cluster.AdmissionBindings.TypeMeta(), ObjectMeta: metav1.ObjectMeta{Name: requestPolicyName},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: requestPolicyName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
}
