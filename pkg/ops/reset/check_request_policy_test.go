package reset

import "testing"

func TestCheckRequestPolicy(t *testing.T) {
	expect(t, "request-policy", func(*testing.T) *policyFacts { return &policyFacts{} }, []checkCase[*policyFacts]{
		{"4.17", nil, passes},
		{"4.16", func(f *policyFacts) { f.unsupported = true }, "before OpenShift 4.17"},
		{"waived", func(f *policyFacts) { f.waived = true }, "can have it drained"},
	})
}
